package replica_test

import (
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/memdisk"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// A disk implements [replica.Disk] in memory.
type disk struct {
	memdisk.Disk // for snapshots

	saved   replica.Saved
	log     chain.Blocks
	commits map[uint64]*qc.Certificate
	final   map[qc.Hash]*chain.Batch
}

func newDisk() *disk {
	return &disk{commits: map[uint64]*qc.Certificate{}, final: map[qc.Hash]*chain.Batch{}}
}

func (d *disk) Save(writes []replica.Write) {
	s := &d.saved
	dropBlock := func(h qc.Hash) {
		s.Blocks = slices.DeleteFunc(s.Blocks, func(b *chain.Block) bool { return b.Hash == h })
	}
	dropBatch := func(h qc.Hash) {
		s.Batches = slices.DeleteFunc(s.Batches, func(b *chain.Batch) bool { return b.Digest == h })
	}
	for _, w := range writes {
		switch w := w.(type) {
		case *consensus.State:
			s.State = w
		case *chain.Block:
			s.Blocks = append(s.Blocks, w)
		case *chain.Batch:
			if held, _ := d.Batch(w.Digest); held == nil {
				s.Batches = append(s.Batches, w)
			}
		case replica.Finalise:
			for _, b := range w.Blocks {
				dropBlock(b.Hash)
				for _, h := range b.Batches {
					d.final[h], _ = d.Batch(h)
					dropBatch(h)
				}
			}
			d.log = append(d.log, w.Blocks...)
			s.Height = uint64(len(d.log))
			d.commits[s.Height] = w.Commit
		case replica.DropBlock:
			dropBlock(qc.Hash(w))
		case replica.DropBatch:
			dropBatch(qc.Hash(w))
		case *equivocation.Evidence:
			s.Evidence = append(s.Evidence, w)
		case *equivocation.Fork:
			s.Fork = w
		}
	}
}

func (d *disk) Saved() (replica.Saved, error) {
	saved := d.saved
	saved.Blocks, saved.Batches = slices.Clone(saved.Blocks), slices.Clone(saved.Batches)
	return saved, nil
}

func (d *disk) Final(height uint64) (*chain.Block, *qc.Certificate, error) {
	if height == 0 || height > d.saved.Height {
		return nil, nil, nil
	}
	return d.log[height-1], d.commits[height], nil
}

func (d *disk) Batch(digest qc.Hash) (*chain.Batch, error) {
	if b := d.final[digest]; b != nil {
		return b, nil
	}
	for _, b := range d.saved.Batches {
		if b.Digest == digest {
			return b, nil
		}
	}
	return nil, nil
}
