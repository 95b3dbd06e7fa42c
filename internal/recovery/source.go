package recovery

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/qc"
)

// A Source is a stopped member's data, open for reading. The member cannot start meanwhile.
type Source struct {
	// Notes are what an operator should know of the data, and of the state that was chosen.
	Notes []string

	folder   *home.Validator
	machines ledger.Config
	disk     *store.Store
	saved    replica.Saved
	sets     map[uint64]*qc.Set
	// bases are where a replay can start, lowest first. The zero snapshot is genesis.
	bases []replica.Snapshot
}

// Open opens the data of the cluster that the folder's file names, even if an earlier recovery has set it aside.
func Open(folder *home.Validator, machines ledger.Config) (*Source, error) {
	disk, err := openData(folder)
	if err != nil {
		return nil, err
	}
	s := &Source{folder: folder, machines: machines, disk: disk, sets: map[uint64]*qc.Set{}}
	if err := s.load(); err != nil {
		return nil, errors.Join(err, disk.Close())
	}
	return s, nil
}

func openData(folder *home.Validator) (*store.Store, error) {
	want := folder.Cluster.ID
	disk, err := store.OpenReadOnly(folder.Dir)
	switch {
	case errors.Is(err, store.ErrLocked):
		return nil, fmt.Errorf("the data is %w: stop the validator first", store.ErrLocked)
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%q has no data: restore a backup, or join the cluster that another member has recovered", folder.Dir)
	case err != nil:
		return nil, err
	case disk.Cluster() == want:
		return disk, nil
	default:
		err = errors.Join(fmt.Errorf("the data is of cluster %s, and the folder's cluster file of %s: put back the file that goes with the data",
			disk.Cluster().Short(), want.Short()), disk.Close())
	}
	if aside := store.Aside(folder.Dir, want); aside != "" {
		return store.OpenReadOnly(aside)
	}
	return nil, err
}

// Close releases the data.
func (s *Source) Close() error { return s.disk.Close() }

func (s *Source) load() (err error) {
	if s.saved, err = s.disk.Saved(); err != nil {
		return err
	}
	if s.saved.Oldest <= 1 && s.saved.Epochs.At(0) != nil {
		s.bases = append(s.bases, replica.Snapshot{})
	}
	s.bases = append(s.bases, s.saved.Snapshots...)
	if len(s.bases) == 0 || s.saved.Height == 0 {
		return errors.New("the data holds no final block: move it aside and restore a backup, or join the cluster that another member has recovered")
	}
	return s.checkEpochs()
}

// checkEpochs verifies each handover, and holds the epochs against the cluster file.
func (s *Source) checkEpochs() error {
	file := s.folder.Cluster
	own := s.saved.Epochs.Epoch(file.Epoch)
	if own != nil && own.Digest() != file.Digest() {
		return unsound("its epoch %d is not that of the cluster file", file.Epoch)
	}
	for i, h := range s.saved.Epochs {
		switch epoch := h.Next.Epoch; {
		case len(h.Signature) > 0:
			set, err := s.set(epoch - 1)
			if err != nil {
				return err
			}
			if err := h.Verify(set); err != nil {
				return unsound("%w", err)
			}
		case epoch > file.Epoch || own == nil && i == 0:
			s.note("no handover leads from the cluster file to the data's epoch %d, which is taken on trust: compare digests with the others", epoch)
		}
	}
	return nil
}

func (s *Source) set(epoch uint64) (set *qc.Set, err error) {
	if s.sets[epoch] == nil {
		cluster := s.saved.Epochs.Epoch(epoch)
		if cluster == nil {
			return nil, unsound("it lacks epoch %d", epoch)
		}
		s.sets[epoch], err = cluster.Set()
	}
	return s.sets[epoch], err
}

// certifies checks that a certificate is a quorum's signature of a statement.
func (s *Source) certifies(c *qc.Certificate, want qc.Statement) error {
	set, err := s.set(want.Epoch)
	if err != nil {
		return err
	}
	if c.Statement != want {
		return unsound("the %v certificate of height %d is for something else", want.Kind, want.Height)
	}
	if err := set.Verify(c, want.Kind); err != nil {
		return unsound("its %w", err)
	}
	return nil
}

// closedBy returns the epoch that the data knows to start after a block, or nil.
func (s *Source) closedBy(block *chain.Block) *chain.Cluster {
	if next := s.saved.Epochs.Epoch(block.Epoch + 1); next != nil && next.Start.Height == block.Height {
		return next
	}
	return nil
}

func (s *Source) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, text) {
		s.Notes = append(s.Notes, text)
	}
}

func unsound(format string, args ...any) error {
	return fmt.Errorf("the data is not sound: %w; recover from another member's data, or from a backup", fmt.Errorf(format, args...))
}
