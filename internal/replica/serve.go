package replica

import (
	"cmp"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

// An answer ends once it has reached these sizes, so that one small request buys a bounded amount of work.
const (
	answerBytes = 16 << 20
	rangeBlocks = 128
	// MaxRangeBlocks is the most blocks in one message.
	MaxRangeBlocks = message.MaxBlocks
)

// A Query is a peer's fetch. The driver answers it off the voting loop, and may drop it under load.
type Query struct {
	From  int
	fetch message.Message
	held  []*chain.Batch // what was asked for and is in memory
}

func (r *Replica) onFetch(from int, fetch message.Message) {
	query := Query{From: from, fetch: fetch}
	switch m := fetch.(type) {
	case *message.FetchBlock:
		if b := cmp.Or(r.tree.Block(m.Hash), r.proposed(m.Hash)); b != nil {
			r.sendEarly(from, &message.Blocks{Blocks: chain.Blocks{b}})
			return
		}
	case *message.FetchBatches:
		rest := &message.FetchBatches{Closed: m.Closed}
		for _, digest := range m.Batches {
			if entry := r.pool.held[digest]; entry != nil {
				query.held = append(query.held, entry.Batch)
			} else {
				rest.Batches = append(rest.Batches, digest)
			}
		}
		query.fetch = rest
	}
	r.fx.Serve = append(r.fx.Serve, query)
}

// Answer returns the messages to send back, in order. An error is the disk's.
func (q Query) Answer(disk Disk) ([]message.Message, error) {
	a := answer{disk: disk}
	switch m := q.fetch.(type) {
	case *message.FetchBatches:
		a.closed = m.Closed
		for _, batch := range q.held {
			a.add(batch)
		}
		err := a.load(m.Batches)
		return a.messages, err
	case *message.FetchClosed:
		return a.loadClosed(m.From, m.To)
	case *message.FetchSnapshot:
		return a.loadSnapshot(m.Digest, m.Index)
	case *message.FetchBlock:
		b, _, err := disk.Final(m.Height)
		if b == nil || b.Hash != m.Hash {
			return nil, err
		}
		return []message.Message{&message.Blocks{Blocks: chain.Blocks{b}}}, nil
	case *message.FetchRange:
		return a.loadRange(m.From)
	}
	return nil, nil
}

type answer struct {
	disk     Disk
	messages []message.Message
	bytes    int
	closed   bool // the batches are of a closed epoch
}

func (a *answer) full() bool { return a.bytes >= answerBytes }

func (a *answer) add(batch *chain.Batch) {
	if batch == nil || a.full() {
		return
	}
	var m message.Message = batch
	if a.closed {
		m = &message.Archived{Batch: batch}
	}
	a.messages, a.bytes = append(a.messages, m), a.bytes+batch.Size()
}

func (a *answer) load(digests []qc.Hash) error {
	for i := 0; i < len(digests) && !a.full(); i++ {
		batch, err := a.disk.Batch(digests[i])
		if err != nil {
			return err
		}
		a.add(batch)
	}
	return nil
}

func (a *answer) loadClosed(from, to uint64) ([]message.Message, error) {
	if from == 0 || from > to || to-from >= MaxRangeBlocks {
		return nil, nil
	}
	reply := new(message.Blocks)
	for height := to; height >= from; height-- {
		b, _, err := a.disk.Final(height)
		if b == nil {
			return nil, err
		}
		reply.Blocks = append(reply.Blocks, b)
	}
	return []message.Message{reply}, nil
}

func (a *answer) loadSnapshot(digest qc.Hash, index int) ([]message.Message, error) {
	if index == message.ManifestIndex {
		manifest, err := a.disk.Manifest(digest)
		if manifest == nil {
			return nil, err
		}
		return []message.Message{manifest}, nil
	}
	data, err := a.disk.Chunk(digest, index)
	if data == nil {
		return nil, err
	}
	return []message.Message{&message.Chunk{Digest: digest, Index: index, Data: data}}, nil
}

// loadRange reads on to a block that has a commit certificate of its own, since nothing else convinces the peer.
func (a *answer) loadRange(from uint64) ([]message.Message, error) {
	reply := new(message.Blocks)
	for height := from; reply.Commit == nil || len(reply.Blocks) < rangeBlocks && !a.full(); height++ {
		b, commit, err := a.disk.Final(height)
		if b == nil && err == nil {
			break
		}
		if err != nil {
			return nil, err
		}
		if err := a.load(b.Batches); err != nil {
			return nil, err
		}
		reply.Commit, reply.Blocks = commit, append(reply.Blocks, b)
		reply.Blocks = reply.Blocks[max(0, len(reply.Blocks)-MaxRangeBlocks):]
	}
	if reply.Commit == nil {
		return nil, nil
	}
	slices.Reverse(reply.Blocks)
	return append([]message.Message{reply}, a.messages...), nil
}
