package store

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/internal/pack"
)

func (s *Store) segments(t testing.TB) (paths []string) {
	names, err := journal.Names(s.files.folder)
	must(t, err)
	for _, name := range names {
		paths = append(paths, filepath.Join(s.files.folder, name))
	}
	return paths
}

func (s *Store) tail(t testing.TB) string {
	paths := s.segments(t)
	return paths[len(paths)-1]
}

// filled returns a model, and a closed store that agrees with it.
func filled(t testing.TB) (*model, *Store) {
	m, s := newModel(7), fresh(t)
	m.write(t, s, 16)
	must(t, s.Close())
	return m, s
}

func overwrite(t testing.TB, path string, at int, data ...byte) {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	_, err = f.WriteAt(data, int64(at))
	must(t, errors.Join(err, f.Close()))
}

// notices reports whether damage was reported. Any other error, or a wrong answer, fails the test.
func notices(t testing.TB, m *model, dir string) bool {
	t.Helper()
	s, err := OpenReadOnly(dir)
	if err != nil {
		wantError(t, err, ErrDamaged, "must not sign")
		return true
	}
	defer func() { must(t, s.Close()) }()
	return m.compare(t, s) != nil
}

func TestFlippedBits(t *testing.T) {
	m, s := filled(t)
	noticed := 0
	const flips = 300
	for range flips {
		path := pick(m, s.segments(t))
		data := read(t, path)
		at := m.IntN(len(data))
		overwrite(t, path, at, data[at]^1<<m.IntN(8))
		if notices(t, m, s.dir()) {
			noticed++
		}
		overwrite(t, path, at, data[at])
	}
	if noticed < flips/4 || notices(t, m, s.dir()) {
		t.Fatalf("%d of %d flips were noticed, or the mended data was refused", noticed, flips)
	}
}

func TestMissingSegments(t *testing.T) {
	m, s := filled(t)
	paths := s.segments(t)
	if len(paths) < 4 {
		t.Fatalf("there are only %v", paths)
	}
	for _, path := range paths[1 : len(paths)-1] {
		must(t, os.Rename(path, path+".away"))
		if !notices(t, m, s.dir()) {
			t.Errorf("%s is not missed", path)
		}
		must(t, os.Rename(path+".away", path))
	}
	must(t, os.Remove(paths[0]))
	_, err := Open(s.dir(), cluster)
	wantError(t, err, ErrDamaged, "journal-0 is missing")
}

// The journal takes this for a crash. Only the mark knows that the transactions had ended.
func TestLostTailIsALoss(t *testing.T) {
	for name, lose := range map[string]func(path string, before []byte) error{
		"cut":     func(path string, _ []byte) error { return os.Truncate(path, 100) },
		"zeroed":  func(path string, before []byte) error { return os.WriteFile(path, before, 0o600) },
		"deleted": func(path string, _ []byte) error { return os.Remove(path) },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUsed(t)
			must(t, lose(u.path, u.before))
			wantLost(t, open(t, u.dir), "older copy")
		})
	}
}

func TestEveryRecordIsNeeded(t *testing.T) {
	for words, change := range map[string]func(*head){
		"the block of height 1 is missing": func(h *head) { h.Height++ },
		"handover 0 is missing":            func(h *head) { h.Epochs++ },
		"piece of evidence 0 is missing":   func(h *head) { h.Evidence++ },
		cluster.Short() + " is missing":    func(h *head) { h.Batches = digests{cluster} },
	} {
		s := fresh(t)
		must(t, errors.Join(s.update(func(w *writer) error { change(w.next); return nil }), s.Close()))
		_, err := Open(s.dir(), cluster)
		wantError(t, err, ErrDamaged, words)
	}
}

// A backup may come from another member, who can give anything the right checksums.
func TestImportRefusesForgedRecords(t *testing.T) {
	logOf := func(entry final) func(*writer) {
		return func(w *writer) {
			w.next.Height = 1
			w.put(finalKey(1), pack.Marshal(&entry))
		}
	}
	batch := newBatch(1, newRequest(1))
	for name, forge := range map[string]func(*writer){
		"no block":             logOf(final{}),
		"another height":       logOf(final{Block: chain.Block{Height: 2}.Seal()}),
		"pruned above the log": func(w *writer) { w.next.Pruned = 1 },
		"endless evidence":     func(w *writer) { w.next.Evidence = math.MaxUint64 },
		"endless epochs":       func(w *writer) { w.next.Epochs = math.MaxUint64 },
		"a height that overflows": func(w *writer) {
			w.addBatch(batch)
			logOf(final{Block: chain.Block{Height: 1, Batches: chain.Hashes{batch.Digest}}.Seal(), Before: bytes.Repeat([]byte{0xff}, 11)})(w)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := fresh(t)
			must(t, errors.Join(s.update(func(w *writer) error { forge(w); return nil }), s.Close()))
			wantError(t, importFiles(t, newFolder(t), s.segments(t)), ErrDamaged, "")
		})
	}
}

func importFiles(t testing.TB, dir string, paths []string) error {
	_, err := Import(dir, cluster, func(add func(string, io.Reader) error) (err error) {
		for _, path := range paths {
			err = errors.Join(err, add(filepath.Base(path), bytes.NewReader(read(t, path))))
		}
		return err
	})
	return err
}

func TestDataThatHasLostItsEndIsNotCopied(t *testing.T) {
	s := fresh(t)
	sign(t, s)
	before := read(t, s.tail(t))
	sign(t, s)
	must(t, os.WriteFile(s.tail(t), before, 0o600))
	wantError(t, s.Copy(func(*Store, []string) error { return nil }), ErrDamaged, "ends at transaction")
}

func TestDamageWhileOpen(t *testing.T) {
	m, s := newModel(3), fresh(t)
	m.write(t, s, 5)
	sign := func() error { return s.update(func(*writer) error { return nil }) }
	must(t, sign())
	must(t, os.Truncate(s.tail(t), 0))
	wantError(t, m.compare(t, s), ErrDamaged, "must not sign")
	wantError(t, sign(), ErrDamaged, "must not sign")
}
