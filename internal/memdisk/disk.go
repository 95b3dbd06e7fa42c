package memdisk

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// A Disk holds what outlasts a crash. The zero value is empty. It is not safe for concurrent use.
type Disk struct {
	saved replica.Saved
	// log ends at saved.Height.
	log []entry
	// final holds the batches that log names.
	final map[qc.Hash]named
	files []*file // lowest first
	// written holds the height of every snapshot that ever had a file.
	written map[qc.Hash]uint64
	draft   *file
}

var _ replica.Disk = (*Disk)(nil)

type entry struct {
	block   *chain.Block
	commit  *qc.Certificate
	batches []*chain.Batch
}

type named struct {
	batch *chain.Batch
	times int
}

// Clone returns a disk with the same content, which later writes to either do not share.
// As after a restart, it lacks the chunks that were put and not sealed.
func (d *Disk) Clone() *Disk {
	return &Disk{
		saved: cloneSaved(d.saved), log: slices.Clone(d.log), final: maps.Clone(d.final),
		files: slices.Clone(d.files), written: maps.Clone(d.written),
	}
}

func cloneSaved(s replica.Saved) replica.Saved {
	s.Blocks, s.Batches, s.Snapshots = slices.Clone(s.Blocks), slices.Clone(s.Batches), slices.Clone(s.Snapshots)
	s.Evidence, s.Epochs = slices.Clip(s.Evidence), slices.Clip(s.Epochs) // these only grow
	return s
}

// Saved returns all but the log. Open blocks come by height, and all else in the order of writing.
func (d *Disk) Saved() (replica.Saved, error) {
	saved := cloneSaved(d.saved)
	saved.Oldest = d.pruned() + 1
	slices.SortStableFunc(saved.Blocks, func(a, b *chain.Block) int { return cmp.Compare(a.Height, b.Height) })
	return saved, nil
}

// Final implements [replica.Disk].
func (d *Disk) Final(height uint64) (*chain.Block, *qc.Certificate, error) {
	if height <= d.pruned() || height > d.saved.Height {
		return nil, nil, nil
	}
	e := d.log[height-d.pruned()-1]
	return e.block, e.commit, nil
}

// Batch implements [replica.Disk].
func (d *Disk) Batch(digest qc.Hash) (*chain.Batch, error) { return d.batch(digest), nil }

func (d *Disk) pruned() uint64 { return d.saved.Height - uint64(len(d.log)) }

func (d *Disk) batch(digest qc.Hash) *chain.Batch {
	if i := d.openBatch(digest); i >= 0 {
		return d.saved.Batches[i]
	}
	return d.final[digest].batch
}

func (d *Disk) openBatch(digest qc.Hash) int {
	return slices.IndexFunc(d.saved.Batches, func(b *chain.Batch) bool { return b.Digest == digest })
}

// count notes that entries have joined the log, if by is 1, or left it, if it is -1.
func (d *Disk) count(by int, entries ...entry) {
	if d.final == nil {
		d.final = map[qc.Hash]named{}
	}
	for _, e := range entries {
		for _, batch := range e.batches {
			held := d.final[batch.Digest]
			if by > 0 {
				held.batch = batch // with the latest signature
			}
			if held.times += by; held.times > 0 {
				d.final[batch.Digest] = held
			} else {
				delete(d.final, batch.Digest)
			}
		}
	}
}
