package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// Seed gives a validator's folder its data for a cluster that is recovered from another: the first
// epoch, and a kept snapshot of state at that epoch's start. If there is data, the error wraps [fs.ErrExist].
//
// It starts a new mark, and the data is not lost, if the mark shows that the key was never used in this cluster.
func Seed(dir string, first *chain.Handover, state io.WriterTo) error {
	cluster, start := first.Next.ID, first.Next.Start
	if start.Height == 0 {
		return errors.New("a recovered cluster cannot start at height 0")
	}
	return assemble(dir, func(scratch string) ([]string, error) {
		f := &files{folder: scratch}
		d, manifest, err := f.cut(start.Height, state)
		if err != nil {
			return nil, err
		}
		defer d.discard()
		if digest := manifest.Digest(); start.State != (qc.Hash{}) && digest != start.State {
			return nil, fmt.Errorf("the state is snapshot %s, and the cluster file names %s", digest.Short(), start.State.Short())
		}
		if err := d.finish(manifest); err != nil {
			return nil, err
		}
		kept, err := f.install(d, manifest)
		if err != nil {
			return nil, err
		}
		m, err := readMark(filepath.Join(dir, MarkFile))
		if err != nil {
			return nil, err
		}
		h := &head{ID: newID(), Lost: m.doubtSeed(cluster), Height: start.Height, Newer: &kept, Pruned: start.Height}
		if err = create(scratch, cluster, h, first); err == nil && h.Lost == "" {
			err = replaceMark(dir, m.then(h.ID, cluster, 0))
		}
		return []string{filepath.Join(scratch, journal.AnchorName), f.path(kept)}, err
	})
}

func replaceMark(dir string, s slot) error {
	return durable.Replace(filepath.Join(dir, MarkFile), s.both(), 0o600)
}

// Import gives a validator's folder the files of a [Store.Copy], which fill passes to add under their base names.
// It checks them all first, and marks the data as lost. If there is data, the error wraps [fs.ErrExist].
func Import(dir string, cluster qc.Hash, fill func(add func(name string, content io.Reader) error) error) (saved replica.Saved, err error) {
	err = assemble(dir, func(scratch string) (paths []string, err error) {
		err = fill(func(name string, content io.Reader) error {
			err := fs.ErrExist
			if holdsState(name) {
				err = writeFile(filepath.Join(scratch, name), content)
			}
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("a validator's data has no place for %.100q", name)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		s, err := load(scratch, false)
		if err != nil {
			return nil, err
		}
		saved, err = s.adopt(cluster)
		if err := errors.Join(err, s.Close()); err != nil {
			return nil, err
		}
		return s.paths()
	})
	return saved, err
}

// writeFile makes a new, durable file.
func writeFile(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (s *Store) adopt(cluster qc.Hash) (replica.Saved, error) {
	if s.cluster != cluster {
		return replica.Saved{}, fmt.Errorf("%w: it belongs to another cluster, %s and not %s", ErrIdentity, s.cluster.Short(), cluster.Short())
	}
	err := s.verify()
	if err == nil {
		err = s.journal.Resume(journal.SegmentBytes)
	}
	if err == nil {
		err = s.lose("the data was restored from a backup")
	}
	if err != nil {
		return replica.Saved{}, err
	}
	return s.Saved()
}

// assemble gives dir its data, all or nothing. build makes the files in a scratch folder, and returns them with the journal's anchor first.
func assemble(dir string, build func(scratch string) (paths []string, err error)) error {
	folder := filepath.Join(dir, DataFolder)
	if _, missing := os.Lstat(folder); missing != nil {
		defer func() { _ = os.Remove(folder) }() // succeeds only if nothing came of it
	}
	// The scratch folder is inside the data folder, which may be a file system of its own.
	if err := errors.Join(durable.MakeFolder(folder), removeLeftovers(folder)); err != nil {
		return err
	}
	// Even a snapshot is in the way: one of other data would pass for a candidate, or be deleted.
	if there, err := stateFiles(folder); len(there) > 0 {
		return inTheWay(there[0])
	} else if err := errors.Join(err, removeDrafts(folder)); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(folder, incomingPrefix)
	if err != nil {
		return err
	}
	defer func() { // or else the next start does it
		if removeLeftovers(folder) == nil {
			_ = os.RemoveAll(scratch)
		}
	}()
	paths, err := build(scratch)
	if err != nil {
		return err
	}
	// The names in scratch must outlast a crash, since they tell which files are leftovers.
	if err := errors.Join(durable.Sync(scratch), durable.Sync(folder)); err != nil {
		return err
	}
	if err := linkInto(folder, paths[1:]); err != nil {
		return err
	}
	return linkInto(folder, paths[:1])
}

func inTheWay(path string) error {
	return fmt.Errorf("%q: %w: stop the validator and move its data folder aside, since data is never overwritten", path, fs.ErrExist)
}
