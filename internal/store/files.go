package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// maxCandidates is how many snapshots may wait for a write to keep them.
const maxCandidates = 2

var errClosed = errors.New("the store is not open")

// files is the snapshots in a data folder.
type files struct {
	folder string
	// working counts the calls that write drafts, and deleting the files that are on their way out.
	working, deleting sync.WaitGroup

	mu     sync.Mutex
	held   []*heldFile // highest first
	closed bool
}

type heldFile struct {
	replica.Snapshot
	contents *contents // nil until it is read
}

func snapshotName(s replica.Snapshot) string {
	return fmt.Sprintf("snapshot-%d-%x", s.Height, s.Digest[:])
}

func parseSnapshotName(name string) (s replica.Snapshot, ok bool) {
	height, digest, _ := strings.Cut(strings.TrimPrefix(name, "snapshot-"), "-")
	s.Height, _ = strconv.ParseUint(height, 10, 64)
	return s, s.Digest.UnmarshalText([]byte(digest)) == nil && snapshotName(s) == name
}

func (f *files) path(s replica.Snapshot) string { return filepath.Join(f.folder, snapshotName(s)) }

func (f *files) scan() error {
	entries, err := os.ReadDir(f.folder)
	for _, entry := range entries {
		if s, ok := parseSnapshotName(entry.Name()); ok {
			f.add(&heldFile{Snapshot: s})
		}
	}
	return err
}

func (f *files) add(file *heldFile) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.held = append(slices.DeleteFunc(f.held, func(h *heldFile) bool { return h.is(file.Snapshot) }), file)
	slices.SortFunc(f.held, func(a, b *heldFile) int {
		return cmp.Or(cmp.Compare(b.Height, a.Height), bytes.Compare(b.Digest[:], a.Digest[:]))
	})
}

func (h *heldFile) is(s replica.Snapshot) bool { return h.Height == s.Height && h.Digest == s.Digest }

func (f *files) has(s replica.Snapshot) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(f.held, func(h *heldFile) bool { return h.is(s) })
}

// tidy deletes the files that are neither durably kept nor candidates. The caller holds [Store.writing].
func (f *files) tidy(kept []replica.Snapshot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	candidates := 0
	f.held = slices.DeleteFunc(f.held, func(h *heldFile) bool {
		if slices.ContainsFunc(kept, h.is) {
			return false
		}
		if candidates++; candidates <= maxCandidates && (len(kept) == 0 || h.Height >= kept[len(kept)-1].Height) {
			return false
		}
		// Renaming is quick, and deleting a large file is not. The next start removes whatever stays.
		doomed := filepath.Join(f.folder, draftPrefix+newID().Short())
		if os.Rename(f.path(h.Snapshot), doomed) == nil {
			f.deleting.Go(func() { _ = os.Remove(doomed) })
		}
		return true
	})
}

// open returns the file of a snapshot, which stays readable if it is deleted, or nil.
func (f *files) open(digest qc.Hash) (*stateReader, error) {
	file, held, err := f.openHeld(digest)
	if file == nil {
		return nil, err
	}
	f.mu.Lock()
	c := held.contents
	f.mu.Unlock()
	if c == nil {
		info, err := file.Stat()
		if err == nil {
			c, err = readContents(file, info.Size(), held.Snapshot)
		}
		if err != nil {
			return nil, inFile(file.Name(), errors.Join(err, file.Close()))
		}
		f.mu.Lock()
		held.contents = c
		f.mu.Unlock()
	}
	return &stateReader{file: file, contents: c}, nil
}

func (f *files) openHeld(digest qc.Hash) (*os.File, *heldFile, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, nil, errClosed
	}
	i := slices.IndexFunc(f.held, func(h *heldFile) bool { return h.Digest == digest })
	if i < 0 {
		return nil, nil, nil
	}
	file, err := os.Open(f.path(f.held[i].Snapshot))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	return file, f.held[i], err
}

// work runs a call that close waits for. It should give up once alive fails.
func (f *files) work(call func() error) error {
	f.mu.Lock()
	if f.closed {
		f.mu.Unlock()
		return errClosed
	}
	f.working.Add(1)
	f.mu.Unlock()
	defer f.working.Done()
	return call()
}

func (f *files) alive() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return errClosed
	}
	return nil
}

func (f *files) close() {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	f.working.Wait()
}
