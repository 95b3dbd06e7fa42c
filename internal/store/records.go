package store

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

const hashSize = len(qc.Hash{})

var identityKey, headKey = journal.Key{Kind: 'a'}, journal.Key{Kind: 'z'}

func batchKey(digest qc.Hash) journal.Key   { return journal.Key{Kind: 'b', ID: digest} }
func evidenceKey(number uint64) journal.Key { return numbered('e', number) }
func epochKey(number uint64) journal.Key    { return numbered('h', number) }
func finalKey(height uint64) journal.Key    { return numbered('l', height) }

func numbered(kind byte, number uint64) journal.Key {
	key := journal.Key{Kind: kind}
	binary.BigEndian.PutUint64(key.ID[:], number)
	return key
}

func describe(key journal.Key) string {
	number := binary.BigEndian.Uint64(key.ID[:])
	switch key {
	case headKey:
		return "the safety record"
	case evidenceKey(number):
		return fmt.Sprint("piece of evidence ", number)
	case epochKey(number):
		return fmt.Sprint("handover ", number)
	case finalKey(number):
		return fmt.Sprint("the block of height ", number)
	}
	return "batch " + qc.Hash(key.ID).Short()
}

// head is rewritten by every transaction, and is there from the first.
type head struct {
	// Transaction wrote this head.
	Transaction uint64
	// ID ties the data to a mark. It changes whenever Open finds that the two disagree.
	ID qc.Hash
	// Lost is why State may lack something that was signed, or empty.
	Lost     string
	State    *consensus.State // nil says that nothing was signed
	Height   uint64
	Blocks   chain.Blocks
	Batches  digests
	Evidence uint64 // how many pieces
	Fork     *equivocation.Fork
	Epochs   uint64 // how many handovers
	Epoch    uint64 // that the last of them starts
	// Older and Newer are the kept snapshots. Newer is the first to be set.
	Older, Newer *replica.Snapshot
	// Pruned is the height up to which there is no log.
	Pruned uint64
}

func (h *head) snapshots() (kept []replica.Snapshot) {
	for _, s := range []*replica.Snapshot{h.Older, h.Newer} {
		if s != nil {
			kept = append(kept, *s)
		}
	}
	return kept
}

// digests is a list without the limit of [chain.Hashes]: the batches of several blocks may be open.
type digests []qc.Hash

// MarshalBinary implements [encoding.BinaryMarshaler].
func (list digests) MarshalBinary() ([]byte, error) {
	b := make([]byte, 0, len(list)*hashSize)
	for i := range list {
		b = append(b, list[i][:]...)
	}
	return b, nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (list *digests) UnmarshalBinary(data []byte) error {
	if len(data)%hashSize != 0 {
		return fmt.Errorf("a list of digests cannot have %d bytes", len(data))
	}
	for digest := range slices.Chunk(data, hashSize) {
		*list = append(*list, qc.Hash(digest))
	}
	return nil
}

// final is an entry of the log.
type final struct {
	Block  *chain.Block
	Commit *qc.Certificate
	// Before has a varint for each of the block's batches: the height that last named it before, or 0.
	Before []byte
}
