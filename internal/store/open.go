package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/qc"
)

// DataFolder is the folder, in a validator's own, that holds all its state but the mark.
const DataFolder = "data"

const (
	// draftPrefix starts the name of whatever is not complete yet, or is being deleted.
	draftPrefix = journal.DraftPrefix
	// firstTransaction is the number of the one that creates the data. A mark also holds the number before, and 0 means unused.
	firstTransaction = 2
)

// Open opens the state in a validator's folder, and first creates it if there is none. If the
// state may lack something that the key has signed, it is marked as lost: see [Store.LostBecause].
// Its errors include [ErrLocked], [ErrDamaged], [ErrIdentity] and [ErrVersion].
func Open(dir string, cluster qc.Hash) (*Store, error) {
	return openWith(dir, cluster, journal.SegmentBytes)
}

func openWith(dir string, cluster qc.Hash, segmentBytes int64) (*Store, error) {
	folder, markPath := filepath.Join(dir, DataFolder), filepath.Join(dir, MarkFile)
	if _, err := os.Stat(filepath.Join(folder, journal.AnchorName)); errors.Is(err, fs.ErrNotExist) {
		m, err := readMark(markPath)
		if err == nil {
			err = create(folder, cluster, m.firstHead(cluster), nil)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, inFile(folder, fmt.Errorf("cannot create it: %w", err))
		}
	}
	s, err := load(folder, false)
	if err != nil {
		return nil, err
	}
	if err := s.start(cluster, markPath, segmentBytes); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenReadOnly opens the state of a validator that is stopped, whatever its cluster.
// It changes no file, and does not look at the mark.
func OpenReadOnly(dir string) (*Store, error) { return load(filepath.Join(dir, DataFolder), true) }

// CheckFree returns an error, which wraps [ErrLocked], only if a validator is running on the data in this folder.
func CheckFree(dir string) error {
	folder := filepath.Join(dir, DataFolder)
	return inFile(folder, journal.CheckFree(folder))
}

// create gives a folder data with this head, and with a first epoch unless that is nil.
func create(folder string, cluster qc.Hash, h *head, first *chain.Handover) error {
	h.Transaction = firstTransaction
	w := &writer{next: h}
	w.put(identityKey, encodeIdentity(version, cluster))
	if first != nil {
		if err := w.addEpoch(first); err != nil {
			return err
		}
	}
	records, _ := w.finish()
	return journal.Create(folder, records)
}

func (s *Store) start(cluster qc.Hash, markPath string, segmentBytes int64) error {
	if err := s.belongsTo(cluster); err != nil {
		return err
	}
	// A process that was killed may have left the folder's name in the kernel's cache only.
	folder := s.files.folder
	if err := errors.Join(removeDrafts(folder), s.journal.Resume(segmentBytes), durable.Sync(filepath.Dir(folder))); err != nil {
		return s.explain(err)
	}
	if err := s.meetMark(markPath); err != nil {
		return err
	}
	s.files.tidy(s.last.Load().snapshots())
	return nil
}

// load opens data that exists, and writes nothing.
func load(folder string, readOnly bool) (*Store, error) {
	j, err := journal.Open(folder, !readOnly)
	if err != nil {
		return nil, inFile(folder, err)
	}
	s := &Store{readOnly: readOnly, journal: j, files: files{folder: folder}, named: map[qc.Hash]uint64{}}
	identity, err := j.Get(identityKey)
	if err == nil {
		s.cluster, err = decodeIdentity(identity)
	}
	if err == nil {
		err = cmp.Or(s.takeStock(), s.files.scan())
	}
	if err != nil {
		return nil, errors.Join(s.explain(err), j.Close())
	}
	return s, nil
}

// takeStock leaves the journal with the records that the head calls for, and fails unless it has them all.
func (s *Store) takeStock() error {
	h := new(head)
	if err := s.records().need(headKey, h); err != nil {
		return err
	}
	s.last.Store(h)
	needed := map[journal.Key]bool{identityKey: true, headKey: true}
	for number := range h.Epochs {
		needed[epochKey(number)] = true
	}
	for number := range h.Evidence {
		needed[evidenceKey(number)] = true
	}
	for _, digest := range h.Batches {
		needed[batchKey(digest)] = true
	}
	for height := h.Pruned + 1; height <= h.Height; height++ {
		var entry final
		if err := s.records().need(finalKey(height), &entry); err != nil {
			return err
		}
		needed[finalKey(height)] = true
		for _, digest := range entry.Block.Batches {
			s.named[digest], needed[batchKey(digest)] = height, true
		}
	}
	for key := range needed {
		if !s.journal.Has(key) {
			return missing(key)
		}
	}
	s.journal.Forget(slices.DeleteFunc(s.journal.Keys(), func(key journal.Key) bool { return needed[key] }))
	return nil
}

// removeDrafts removes what interrupted work has left in a folder.
func removeDrafts(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			_ = os.RemoveAll(filepath.Join(folder, entry.Name())) // one that stays does no harm
		}
	}
	return err
}
