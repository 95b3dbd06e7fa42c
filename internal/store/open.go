package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/qc"
)

// DataFolder is the folder, in a validator's own, that holds all its state but the mark.
const DataFolder = "data"

// firstTransaction is the number of the one that creates the data. A mark also holds the number before, and 0 means unused.
const firstTransaction = 2

// Open opens the state in a validator's folder, and first creates it if there is none. If the
// state may lack something that the key has signed, it is marked as lost: see [Store.LostBecause].
// Its errors include [ErrLocked], [ErrDamaged], [ErrIdentity] and [ErrVersion].
func Open(dir string, cluster qc.Hash) (*Store, error) {
	return openWith(dir, cluster, journal.SegmentBytes)
}

func openWith(dir string, cluster qc.Hash, segmentBytes int64) (*Store, error) {
	folder, markPath := filepath.Join(dir, DataFolder), filepath.Join(dir, MarkFile)
	if hasNoData(folder) {
		m, err := readMark(markPath)
		if err = cmp.Or(err, removeLeftovers(folder)); err == nil {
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
// It trusts no count or field: the data may come from another member's backup.
func (s *Store) takeStock() error {
	h := new(head)
	if err := s.records().need(headKey, h); err != nil {
		return err
	}
	s.last.Store(h)
	if err := s.readLog(h); err != nil {
		return err
	}
	needed := map[journal.Key]bool{identityKey: true, headKey: true}
	for _, digest := range slices.AppendSeq(slices.Clone(h.Batches), maps.Keys(s.named)) {
		if needed[batchKey(digest)] = true; !s.journal.Has(batchKey(digest)) {
			return missing(batchKey(digest))
		}
	}
	for _, series := range []struct {
		key          func(uint64) journal.Key
		first, count uint64
	}{{epochKey, 0, h.Epochs}, {evidenceKey, 0, h.Evidence}, {finalKey, h.Pruned + 1, h.Height - h.Pruned}} {
		for i := range series.count {
			key := series.key(series.first + i)
			if needed[key] = true; !s.journal.Has(key) {
				return missing(key)
			}
		}
	}
	s.journal.Forget(slices.DeleteFunc(s.journal.Keys(), func(key journal.Key) bool { return needed[key] }))
	return nil
}

// readLog checks the entries of the log, and fills [Store.named].
func (s *Store) readLog(h *head) error {
	if h.Pruned > h.Height {
		return damaged("the log ends at height %d, and is pruned up to %d", h.Height, h.Pruned)
	}
	for i := range h.Height - h.Pruned {
		var entry final
		height := h.Pruned + 1 + i
		if err := s.records().need(finalKey(height), &entry); err != nil {
			return err
		}
		if entry.Block == nil || entry.Block.Height != height {
			return damaged("%s is not in its record", describe(finalKey(height)))
		}
		for _, digest := range entry.Block.Batches {
			before, size := binary.Uvarint(entry.Before)
			if size <= 0 || max(before, h.Pruned) != max(s.named[digest], h.Pruned) {
				return damaged("%s disagrees with the log before it", describe(finalKey(height)))
			}
			entry.Before, s.named[digest] = entry.Before[size:], height
		}
	}
	return nil
}
