package sim

import (
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/qc"
)

// misserved returns what a liar sends one who is catching up in place of m, or nil for nothing.
func (w *world) misserved(h *host, to int, m message.Message) message.Message {
	switch m.(type) {
	case *message.Chunk, *snapshot.Manifest, *chain.Handover, *message.Witness, *message.Archived, *message.Blocks:
		if !w.plays(h, misserve) {
			return m
		}
	default:
		return m
	}
	if w.oneIn(4) {
		return nil
	}
	switch m := m.(type) {
	case *message.Chunk:
		return w.falseChunk(h, *m)
	case *snapshot.Manifest:
		chunks := slices.Clone(m.Chunks)
		chunks[w.IntN(len(chunks))] = w.anyHash()
		return &snapshot.Manifest{Height: m.Height, Chunks: chunks}
	case *chain.Handover:
		return w.falseHandover(h, w.numbered(m.Next.Epoch-1), m)
	case *message.Witness:
		framed := w.signAs(h, qc.Statement{Kind: qc.Vote, View: h.replica.Status().View + 5})
		framed.Signer = to
		return &message.Witness{Epoch: m.Epoch, Ask: m.Ask, View: pick[uint64](w.dice, 1, 1<<62), Last: pick(w.dice, nil, framed)}
	case *message.Archived:
		return &message.Archived{Batch: chain.NewBatch(clusterID, h.session.Key, m.Origin, m.Sealed+1, m.Requests)}
	case *message.Blocks:
		blocks := slices.Clone(m.Blocks)
		i := w.IntN(len(blocks))
		other := *blocks[i]
		other.Time++
		blocks[i] = other.Seal()
		return &message.Blocks{Commit: m.Commit, Blocks: blocks}
	}
	return m
}

// falseChunk returns another chunk in a chunk's place, or the chunk with one bit flipped.
func (w *world) falseChunk(h *host, chunk message.Chunk) *message.Chunk {
	if other := must(h.disk.Chunk(chunk.Digest, chunk.Index+1)); other != nil {
		chunk.Data = other
	} else {
		chunk.Data = slices.Clone(chunk.Data)
		chunk.Data[w.IntN(len(chunk.Data))] ^= 1
	}
	return &chunk
}

// falseHandover leads from an epoch to one that nobody agreed to, under the true handover's signature or the liar's alone.
func (w *world) falseHandover(h *host, from *epoch, genuine *chain.Handover) *chain.Handover {
	next := *from.file
	next.Epoch, next.Validators, next.Followers = next.Epoch+1, []chain.Validator{identityOf(h.id, 0).card}, nil
	next.Start = chain.Start{Height: uint64(len(w.log.blocks)) + 5, Block: w.anyHash(), Addresses: next.Addresses()}
	if genuine != nil && w.oneIn(2) {
		return &chain.Handover{Next: &next, Signers: genuine.Signers, Signature: genuine.Signature}
	}
	signature := from.keys[max(0, from.numbers[h.id])].SignShare(from.set.Message(next.Closing()))
	return &chain.Handover{Next: &next, Signers: chain.Hex(qc.NewBitmap(from.size(), from.validators()...)), Signature: signature}
}

// handoversFrom returns a host's answer to the scout of one in an epoch.
func (w *world) handoversFrom(h *host, after *epoch) []*chain.Handover {
	if w.plays(h, misserve) {
		return []*chain.Handover{w.falseHandover(h, after, nil)}
	}
	return h.session.Lineage.After(after.file.Epoch)
}

// lure offers a snapshot that nobody has, or an end to the epoch.
func (w *world) lure(h *host) message.Message {
	height := uint64(len(w.log.blocks)) + pick[uint64](w.dice, 0, 20, 1<<50)
	if w.oneIn(3) {
		return w.falseHandover(h, h.epoch, nil)
	}
	return w.signAs(h, qc.Statement{Kind: pick(w.dice, qc.Snapshot, qc.Snapshot, qc.Closing), Height: height, Hash: w.anyHash()})
}
