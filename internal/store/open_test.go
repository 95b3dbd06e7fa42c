package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

func TestCreatesPrivateFolderAndFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	top := filepath.Join(t.TempDir(), "a")
	s := open(t, filepath.Join(top, "b", "state.db"))
	for path, want := range map[string]fs.FileMode{top: 0o700, filepath.Dir(s.path): 0o700, s.path: 0o600} {
		info, err := os.Stat(path)
		must(t, err)
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", path, got, want)
		}
	}
}

func TestInterruptedFirstStart(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "state.db")
	must(t, os.WriteFile(path+draftMark+"1", []byte("half a page"), 0o600))
	must(t, newModel(0).compare(t, open(t, path)))
	entries, err := os.ReadDir(folder)
	must(t, err)
	if len(entries) != 1 {
		t.Fatalf("the folder holds %v, want the file alone", entries)
	}
}

func TestLocked(t *testing.T) {
	s := fresh(t)
	_, err := Open(s.path, identity)
	wantError(t, err, ErrLocked, "state.db")
	must(t, s.Close())
	open(t, s.path)
}

func TestFirstStartsRace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data", "state.db")
	var stores [4]*Store
	var starts sync.WaitGroup
	for i := range stores {
		starts.Go(func() {
			var err error
			if stores[i], err = Open(path, identity); err != nil && !errors.Is(err, ErrLocked) {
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
	open(t, path)
}

func TestRefusesAnotherIdentity(t *testing.T) {
	s := fresh(t)
	must(t, s.Close())
	for words, change := range map[string]func(*Identity){
		"another cluster":         func(id *Identity) { id.Cluster[0]++; id.Digest[0]++ },
		"cluster file was edited": func(id *Identity) { id.Digest[0]++ },
		"another validator":       func(id *Identity) { id.Key = []byte("another key") },
	} {
		other := identity
		change(&other)
		_, err := Open(s.path, other)
		wantError(t, err, ErrIdentity, words)
	}
	open(t, s.path)
}

func TestRefusesNewerVersion(t *testing.T) {
	s := fresh(t)
	must(t, s.update(func(r records) error { return r.put(identityKey, identity.encode(version+1)) }))
	must(t, s.Close())
	_, err := Open(s.path, identity)
	wantError(t, err, ErrVersion, "version 2")
}

func TestRefusesAFolder(t *testing.T) {
	_, err := Open(t.TempDir(), identity)
	wantError(t, err, nil, "not a regular file")
}
