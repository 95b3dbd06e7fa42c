package chain

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// ErrPruned is wrapped by the refusal to prove a height that is more than [Limits.ReissueBlocks] old.
var ErrPruned = errors.New("older than the history that is kept")

// pruneStep is how many heights are forgotten at a time. Snapshots depend on it.
const pruneStep = 1024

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
	record := &Record{Block: block, Outcomes: outcomes, tree: newTree(len(outcomes))}
	hasher := newOutcomeHasher()
	for i := range outcomes {
		record.tree.addHash(hasher.leaf(&outcomes[i]))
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

// Prune forgets old heights, but keeps at least the last keep. Roots do not change, nor do the proofs of what is kept.
func (h *History) Prune(keep int) {
	if base := (h.tree.size - int64(max(keep, 1))) &^ (pruneStep - 1); base > h.tree.base {
		h.tree.forget(base)
	}
}

// Prove returns the receipt of a record's outcome number index, under a
// certificate that attests the record's height or a later one.
func (h *History) Prove(set *qc.Set, record *Record, index int, attested *qc.Certificate) (*Receipt, error) {
	path := record.tree.path(record.tree.size, int64(index))
	return h.attest(set, Receipt{Outcome: record.Outcomes[index], Index: uint64(index), OutcomePath: path, Entry: record.entry()}, attested)
}

// A Renewal is a receipt whose outcome is known to be in the block that it names.
type Renewal struct{ old Receipt }

// Renewal does the part of reissuing that needs no history. It hashes the whole outcome, so it is best done under no lock.
func (r *Receipt) Renewal() (Renewal, error) {
	if r.Entry.Height == 0 || !included(r.Outcome.append(nil), r.Index, r.OutcomePath, r.Entry.Count, r.Entry.Outcomes) {
		return Renewal{}, fmt.Errorf("receipt %w: its outcome is not in its block", qc.ErrInvalid)
	}
	return Renewal{*r}, nil
}

// Reissue returns a receipt of the same outcome under a certificate that attests its height or a later
// one. What counts is that the outcome is in this history: the old attestation is not looked at.
func (h *History) Reissue(set *qc.Set, renewal Renewal, attested *qc.Certificate) (*Receipt, error) {
	return h.attest(set, renewal.old, attested)
}

// attest completes a receipt that leads from an outcome to its entry.
func (h *History) attest(set *qc.Set, r Receipt, attested *qc.Certificate) (*Receipt, error) {
	height := r.Entry.Height
	switch {
	case height <= uint64(h.tree.base):
		return nil, fmt.Errorf("height %d is %w, which starts at %d: check the receipt with the cluster file of its own epoch", height, ErrPruned, h.tree.base+1)
	case attested.Height < height || attested.Height > h.Height() || h.tree.root(int64(attested.Height)) != attested.Hash:
		return nil, fmt.Errorf("the attestation of height %d does not cover this validator's height %d", attested.Height, height)
	case h.tree.node(0, int64(height-1)) != tlog.RecordHash(r.Entry.leaf()):
		return nil, fmt.Errorf("receipt %w: its block is not in this cluster's history", qc.ErrInvalid)
	}
	r.Version, r.Cluster = Version, set.Cluster
	r.HistoryPath = h.tree.path(int64(attested.Height), int64(height-1))
	r.Attestation = Attestation{
		Epoch: attested.Epoch, Height: attested.Height, Root: attested.Hash,
		Signers: Hex(attested.Signers), Signature: attested.Signature,
	}
	return &r, nil
}

// Size is about the bytes of a snapshot.
func (h *History) Size() int64 { return (h.tree.size - h.tree.base) * tlog.HashSize }

// Snapshot captures the history, to be written while it goes on: the leaves
// that are kept, and the roots of the complete subtrees before them.
func (h *History) Snapshot() io.WriterTo {
	t := &h.tree
	head := wire.AppendUint(wire.AppendUint([]byte{Version}, uint64(t.base/pruneStep)), uint64(t.size-t.base))
	t.peaks(t.base, func(_ int, peak tlog.Hash) { head = append(head, peak[:]...) })
	var leaves []tlog.Hash
	if t.size > 0 {
		leaves = t.levels[0]
	}
	return wire.Records(func(w *wire.RecordWriter) {
		w.End(append(w.Begin(), head...))
		for run := range slices.Chunk(leaves, pruneStep) {
			b := w.Begin()
			for i := range run {
				b = append(b, run[i][:]...)
			}
			w.End(b)
		}
	})
}

// Restore reads a snapshot, and no byte beyond it, into an empty history.
func (h *History) Restore(snapshot io.Reader) error {
	t, in := &h.tree, wire.NewRecordReader(snapshot)
	var left uint64
	in.Next(func(r *wire.Reader) {
		r.Version(Version)
		steps := r.Uint()
		if left = r.Uint(); steps >= largestTree/pruneStep/2 || steps > 0 && left == 0 {
			r.Failf("%d heights are kept after %d steps", left, steps)
			return
		}
		t.base = int64(steps) * pruneStep
		t.size, t.levels = t.base, make([][]tlog.Hash, bits.Len64(uint64(t.base)))
		for level := range t.levels {
			if t.base>>level&1 == 1 {
				t.levels[level] = make([]tlog.Hash, 1)
				r.Fill(t.levels[level][0][:])
			}
		}
	})
	for left > 0 && in.Err() == nil {
		in.Next(func(r *wire.Reader) {
			for run := min(left, pruneStep); run > 0 && r.Err() == nil; run, left = run-1, left-1 {
				var leaf tlog.Hash
				r.Fill(leaf[:])
				t.addHash(leaf)
			}
		})
	}
	if err := in.Err(); err != nil {
		return fmt.Errorf("history: %w", err)
	}
	return nil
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
