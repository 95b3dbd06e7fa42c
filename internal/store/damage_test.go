package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/boltfile"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// The size of a page and of its header, and where a meta page has the number of its transaction.
const pageSize, headerSize, metaTransaction = boltfile.PageSize, 16, 64

// filled returns a model, the path of a closed file that agrees with it, and that file's pages.
func filled(t testing.TB, transactions int) (*model, string, []byte) {
	m, s := newModel(7), fresh(t)
	m.write(t, s, transactions)
	var size int64
	must(t, s.db.View(func(tx *bolt.Tx) error { size = tx.Size(); return nil }))
	must(t, s.Close())
	data, err := os.ReadFile(s.path)
	must(t, err)
	data = data[:size]
	must(t, os.WriteFile(s.path, data, 0o600))
	return m, s.path, data
}

func folderOf(path string) string { return filepath.Dir(filepath.Dir(path)) }

func overwrite(t testing.TB, path string, at int, data ...byte) {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	_, err = f.WriteAt(data, int64(at))
	must(t, errors.Join(err, f.Close()))
}

// notices reports whether damage was reported. Any other error, or a wrong answer, fails the test.
func notices(t testing.TB, m *model, path string) bool {
	t.Helper()
	s, err := OpenReadOnly(folderOf(path))
	if err != nil {
		wantError(t, err, ErrDamaged, "must not sign")
		return true
	}
	defer func() { must(t, s.Close()) }()
	return m.compare(t, s) != nil
}

func TestFlippedBits(t *testing.T) {
	m, path, data := filled(t, 16)
	noticed := 0
	const flips = 600
	for range flips {
		// Most flips land among the headers and elements at a page's start.
		at := m.IntN(len(data)/pageSize)*pageSize + m.IntN(pick(m, []int{16, 64, 256, pageSize}))
		overwrite(t, path, at, data[at]^1<<m.IntN(8))
		if notices(t, m, path) {
			noticed++
		}
		overwrite(t, path, at, data[at])
	}
	if noticed < flips/4 || notices(t, m, path) {
		t.Fatalf("%d of %d flips were noticed, or the mended file was refused", noticed, flips)
	}
}

func TestMisplacedPages(t *testing.T) {
	m, path, data := filled(t, 8)
	noticed := 0
	for at := 0; at < len(data); at += pageSize {
		other := 2*pageSize + m.IntN(len(data)/pageSize-2)*pageSize
		for _, page := range [][]byte{make([]byte, pageSize), slices.Concat(data[at:at+8], data[other+8:other+pageSize])} {
			overwrite(t, path, at, page...)
			if notices(t, m, path) {
				noticed++
			}
		}
		overwrite(t, path, at, data[at:at+pageSize]...)
	}
	if noticed == 0 {
		t.Fatal("no damage was noticed")
	}
}

func TestCutTail(t *testing.T) {
	m, path, data := filled(t, 8)
	for size := len(data); size > 0; {
		size = max(0, size-1-m.IntN(2*pageSize))
		must(t, os.Truncate(path, int64(size)))
		_, err := Open(folderOf(path), cluster)
		wantError(t, err, ErrDamaged, "cut short")
	}
}

func TestEitherMetaPageIsNeeded(t *testing.T) {
	for id := range 2 {
		_, path, data := filled(t, 2)
		at := id*pageSize + metaTransaction
		overwrite(t, path, at, ^data[at])
		_, err := Open(folderOf(path), cluster)
		wantError(t, err, ErrDamaged, fmt.Sprint("meta page ", id))
	}
}

// tamper commits a change without a new head.
func (s *Store) tamper(change func(records) error) error {
	return s.transact(true, func(tx *bolt.Tx, r records) error { return errors.Join(change(r), tx.Commit()) })
}

func TestSafetyRecordIsNeeded(t *testing.T) {
	for words, change := range map[string]func(records) error{
		"safety record is missing":        func(r records) error { return r.remove(headKey) },
		"safety record is of transaction": func(records) error { return nil },
	} {
		s := fresh(t)
		must(t, s.tamper(change))
		must(t, s.Close())
		_, err := Open(s.dir(), cluster)
		wantError(t, err, ErrDamaged, words)
	}
}

func TestDamagedIndexKeyIsNoMiss(t *testing.T) {
	s, v := fresh(t), newVoter(40, 1)
	must(t, s.Write(v.votes(3)))
	rename := func(from, to qc.Hash) {
		must(t, s.tamper(func(r records) error {
			return errors.Join(r.index.Put(to[:], bytes.Clone(r.index.Get(from[:]))), r.index.Delete(from[:]))
		}))
	}
	for _, digest := range v.last.Batches {
		// The last bit leaves the keys in order, so the pages are well formed.
		other := digest
		other[hashSize-1] ^= 1
		rename(digest, other)
		_, err := s.Batch(digest)
		wantError(t, err, ErrDamaged, "index")
		rename(other, digest)
	}
}

func TestDamageWhileOpen(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot cut a mapped file")
	}
	for name, damage := range map[string]func(*Store){
		"cut to the meta pages": func(s *Store) { must(t, os.Truncate(s.path, 2*pageSize)) },
		"cut to nothing":        func(s *Store) { must(t, os.Truncate(s.path, 0)) },
		"newest meta page":      func(s *Store) { overwrite(t, s.path, int(s.committed.Load()%2)*pageSize+headerSize, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			m, s := newModel(3), fresh(t)
			m.write(t, s, 5)
			damage(s)
			wantError(t, m.compare(t, s), ErrDamaged, "must not sign")
			wantError(t, s.Write([]replica.Write{&consensus.State{}}), ErrDamaged, "must not sign")
		})
	}
}

// FuzzPages patches a sound file, as one made from nothing would stop at the meta pages' checksums.
func FuzzPages(f *testing.F) {
	m, path, data := filled(f, 8)
	for at := 0; at < len(data); at += 5 * pageSize {
		f.Add(uint32(at+10), []byte{0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		patched := bytes.Clone(data)
		copy(patched[at%uint32(len(data)):], patch)
		must(t, os.WriteFile(path, patched, 0o600))
		notices(t, m, path)
	})
}
