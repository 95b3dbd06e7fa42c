package chain

import (
	"crypto/sha256"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A Block orders batches, which it names by digest. It is immutable once sealed.
//
// It holds its parent's hash and view but not the parent's QC, so its hash is the
// same whichever quorum certified the parent.
type Block struct {
	Epoch      uint64
	View       uint64
	Height     uint64
	Parent     qc.Hash
	ParentView uint64
	Leader     int
	// Time is in nanoseconds since 1970.
	Time    int64
	Batches Hashes
	// Hash covers all of the above.
	Hash qc.Hash
}

// Genesis returns the block that the epoch's first block extends. It stands in for the last block
// of the epoch before, which its hash, the epoch's digest, covers. It is never sent or stored.
func (c *Cluster) Genesis() *Block {
	return &Block{Epoch: c.Epoch, Height: c.Start.Height, Time: c.Start.Time, Hash: c.Digest()}
}

// Seal returns b with its hash set.
func (b Block) Seal() *Block {
	b.Hash = sha256.Sum256(b.append(nil))
	return &b
}

// Statement returns what a proposal, vote or commit vote for b signs.
func (b *Block) Statement(kind qc.Kind) qc.Statement {
	return qc.Statement{Kind: kind, Epoch: b.Epoch, View: b.View, Height: b.Height, Hash: b.Hash}
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (b *Block) MarshalBinary() ([]byte, error) { return b.append(nil), nil }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (b *Block) UnmarshalBinary(data []byte) error {
	b.Hash = sha256.Sum256(data)
	return wire.Decode("block", data, func(r *wire.Reader) {
		readHeader(r, tagBlock)
		b.Epoch, b.View, b.Height, b.ParentView = r.Uint(), r.Uint(), r.Uint(), r.Uint()
		b.Leader, b.Time = r.Int(qc.MaxValidators-1), readTime(r)
		r.Fill(b.Parent[:])
		b.Batches.read(r)
	})
}

func (b *Block) append(dst []byte) []byte {
	dst = append(dst, tagBlock, Version)
	for _, v := range [...]uint64{b.Epoch, b.View, b.Height, b.ParentView, uint64(b.Leader), uint64(b.Time)} {
		dst = wire.AppendUint(dst, v)
	}
	return b.Batches.append(append(dst, b.Parent[:]...))
}

// Blocks is a list of blocks with a binary encoding.
type Blocks []*Block

// MarshalBinary implements [encoding.BinaryMarshaler].
func (list Blocks) MarshalBinary() ([]byte, error) {
	b := wire.AppendInt(nil, len(list))
	for _, block := range list {
		b = wire.AppendBytes(b, block.append(nil))
	}
	return b, nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (list *Blocks) UnmarshalBinary(data []byte) error {
	const smallestBlock = 40
	return wire.Decode("list of blocks", data, func(r *wire.Reader) {
		*list = make(Blocks, r.Count(len(data), smallestBlock))
		for i := range *list {
			(*list)[i] = new(Block)
			if err := (*list)[i].UnmarshalBinary(r.Bytes()); err != nil {
				r.Failf("%v", err)
				return
			}
		}
	})
}
