package chain

import (
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// History is the append-only Merkle tree whose root validators attest. It has one
// leaf for each height, over the block's hash, its time and a tree of its outcomes.
type History struct{ tree tree }

// A Record is one height of the history, with all that proving its outcomes takes.
type Record struct {
	Block    *Block
	Outcomes []Outcome
	tree     tree
}

// Append adds the next block and the outcomes of its requests.
func (h *History) Append(block *Block, outcomes []Outcome) *Record {
	record := &Record{Block: block, Outcomes: outcomes}
	var scratch []byte
	for i := range outcomes {
		scratch = outcomes[i].append(scratch[:0])
		record.tree.add(scratch)
	}
	h.tree.add(record.entry().leaf())
	return record
}

// Height returns the height of the last block appended.
func (h *History) Height() uint64 { return uint64(h.tree.size) }

// Statement returns what a validator attests at this height.
func (h *History) Statement() qc.Statement {
	return qc.Statement{Kind: qc.Attestation, Height: h.Height(), Hash: h.tree.root(h.tree.size)}
}

// Prove returns the receipt of a record's outcome number index, under a
// certificate that attests the record's height or a later one.
func (h *History) Prove(set *qc.Set, record *Record, index int, attested *qc.Certificate) (*Receipt, error) {
	height := record.Block.Height
	if attested.Height < height || attested.Height > h.Height() || h.tree.root(int64(attested.Height)) != attested.Hash {
		return nil, fmt.Errorf("the attestation of height %d does not cover this validator's height %d", attested.Height, height)
	}
	return &Receipt{
		Version: Version, Cluster: set.Cluster,
		Outcome: record.Outcomes[index], Index: uint64(index), OutcomePath: record.tree.path(record.tree.size, int64(index)),
		Entry: record.entry(), HistoryPath: h.tree.path(int64(attested.Height), int64(height-1)),
		Attestation: Attestation{
			Epoch: attested.Epoch, Height: attested.Height, Root: attested.Hash,
			Signers: Hex(attested.Signers), Signature: attested.Signature,
		},
	}, nil
}

// An Entry is what the history says of one height.
type Entry struct {
	Height uint64  `json:"height"`
	Block  qc.Hash `json:"block"`
	// Time is the block's, in nanoseconds since 1970.
	Time int64 `json:"time,string"`
	// Outcomes is the root of a Merkle tree over the block's Count outcomes.
	Outcomes qc.Hash `json:"outcomes"`
	Count    uint64  `json:"count"`
}

func (r *Record) entry() Entry {
	return Entry{r.Block.Height, r.Block.Hash, r.Block.Time, r.tree.root(r.tree.size), uint64(r.tree.size)}
}

func (e Entry) leaf() []byte { return e.append([]byte{tagHeight, Version}) }

func (e Entry) append(b []byte) []byte {
	b = wire.AppendUint(wire.AppendUint(wire.AppendUint(b, e.Height), uint64(e.Time)), e.Count)
	return append(append(b, e.Block[:]...), e.Outcomes[:]...)
}

func (e *Entry) read(r *wire.Reader) {
	e.Height, e.Time, e.Count = r.Uint(), readTime(r), r.Uint()
	r.Fill(e.Block[:])
	r.Fill(e.Outcomes[:])
}

// tree is an RFC 6962 Merkle tree in memory.
type tree struct {
	hashes []tlog.Hash
	size   int64
}

// ReadHashes implements [tlog.HashReader]. It never fails, so nor do tlog's
// functions for a size and an index within the tree.
func (t *tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = t.hashes[index]
	}
	return hashes, nil
}

func (t *tree) add(leaf []byte) {
	hashes, _ := tlog.StoredHashes(t.size, leaf, t)
	t.hashes = append(t.hashes, hashes...)
	t.size++
}

func (t *tree) root(size int64) qc.Hash {
	root, _ := tlog.TreeHash(size, t)
	return qc.Hash(root)
}

func (t *tree) path(size, index int64) Hashes {
	proof, _ := tlog.ProveRecord(size, index, t)
	path := make(Hashes, len(proof))
	for i, hash := range proof {
		path[i] = qc.Hash(hash)
	}
	return path
}

// included reports whether path leads from leaf number index to the root of a tree of that size.
func included(leaf []byte, index uint64, path Hashes, size uint64, root qc.Hash) bool {
	const largestTree = 1 << 60 // beyond it tlog's arithmetic overflows
	if index >= size || size > largestTree {
		return false
	}
	proof := make(tlog.RecordProof, len(path))
	for i, hash := range path {
		proof[i] = tlog.Hash(hash)
	}
	return tlog.CheckRecord(proof, int64(size), tlog.Hash(root), int64(index), tlog.RecordHash(leaf)) == nil
}
