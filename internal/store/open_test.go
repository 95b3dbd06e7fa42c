package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/qc"
)

func TestCreatesPrivateFolderAndFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	top := filepath.Join(t.TempDir(), "a")
	s := open(t, top)
	for path, want := range map[string]fs.FileMode{top: 0o700, s.files.folder: 0o700, s.segments(t)[0]: 0o600, s.tail(t): 0o600, filepath.Join(top, MarkFile): 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", path, got, want)
		}
	}
}

func TestLocked(t *testing.T) {
	s := fresh(t)
	_, err := Open(s.dir(), cluster)
	wantError(t, err, ErrLocked, "stop that one")
	must(t, s.Close())
	open(t, s.dir())
}

func TestFirstStartsRace(t *testing.T) {
	dir := newFolder(t)
	var stores [4]*Store
	var starts sync.WaitGroup
	for i := range stores {
		starts.Go(func() {
			var err error
			if stores[i], err = Open(dir, cluster); err != nil && !errors.Is(err, ErrLocked) {
				t.Error(err)
			}
		})
	}
	starts.Wait()
	opened := 0
	for _, s := range stores {
		if s != nil {
			opened++
			must(t, s.Close())
		}
	}
	if opened > 1 {
		t.Fatalf("the file was open %d times at once", opened)
	}
	wantLost(t, open(t, dir), "")
}

func TestRefusesAnotherCluster(t *testing.T) {
	s := fresh(t)
	must(t, s.Close())
	_, err := Open(s.dir(), qc.Hash{9})
	wantError(t, err, ErrIdentity, "another cluster")
	wantLost(t, open(t, s.dir()), "")
}

func TestRefusesNewerVersion(t *testing.T) {
	s := fresh(t)
	must(t, s.update(func(w *writer) error { w.put(identityKey, encodeIdentity(version+1, cluster)); return nil }))
	must(t, s.Close())
	_, err := Open(s.dir(), cluster)
	wantError(t, err, ErrVersion, "version 2")
}

func TestRefusesAFolder(t *testing.T) {
	dir := newFolder(t)
	must(t, os.MkdirAll(filepath.Join(dir, DataFolder, journal.AnchorName), 0o700))
	_, err := Open(dir, cluster)
	wantError(t, err, nil, "not a regular file")
}
