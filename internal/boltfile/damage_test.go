package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
)

var kind = Kind{IfLocked: "wait", IfDamaged: "start afresh"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantDamage(t testing.TB, err error, words string) {
	t.Helper()
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), words) || !strings.Contains(err.Error(), kind.IfDamaged) {
		t.Fatalf("got %v, want damage that says %q", err, words)
	}
}

// filled returns the path and the pages of a closed file with branches, overflow pages and free pages.
func filled(t testing.TB) (string, []byte) {
	path, random := filepath.Join(t.TempDir(), "file.db"), rand.New(rand.NewPCG(7, 0))
	must(t, kind.Create(path, "draft-", func(tx *bolt.Tx) error {
		_, err := tx.CreateBucket([]byte("b"))
		return err
	}))
	f, err := kind.Open(path)
	must(t, err)
	var size int64
	for range 4 {
		must(t, f.Update(func(tx *bolt.Tx) (err error) {
			for range 20 {
				value := make([]byte, []int{1, 60, 300, 300, 2 * PageSize}[random.IntN(5)])
				err = errors.Join(err, tx.Bucket([]byte("b")).Put(fmt.Append(nil, random.IntN(100)), value))
			}
			return err
		}))
	}
	must(t, errors.Join(f.View(func(tx *bolt.Tx) error { size = tx.Size(); return nil }), f.Close()))
	data, err := os.ReadFile(path)
	must(t, err)
	return path, data[:size]
}

func walk(f *File) error {
	return f.Transact(false, func(tx *bolt.Tx) error {
		return tx.ForEach(func(_ []byte, b *bolt.Bucket) error {
			return b.ForEach(func(key, value []byte) error { _ = slices.Concat(key, value); return nil })
		})
	})
}

// try opens and reads a file. An error must be damage, and a crash or an endless loop fails the test too.
func try(t testing.TB, path string, data []byte) error {
	t.Helper()
	must(t, os.WriteFile(path, data, 0o600))
	f, err := kind.Open(path)
	if err == nil {
		err = errors.Join(walk(f), f.Close())
	}
	if err != nil {
		wantDamage(t, err, "")
	}
	return err
}

func TestFlippedBits(t *testing.T) {
	path, data := filled(t)
	random, noticed := rand.New(rand.NewPCG(1, 0)), 0
	const flips = 400
	for range flips {
		// They land among the headers and elements at a page's start.
		flipped := bytes.Clone(data)
		flipped[random.IntN(len(data)/PageSize)*PageSize+random.IntN(16<<random.IntN(4))] ^= 1 << random.IntN(8)
		if try(t, path, flipped) != nil {
			noticed++
		}
	}
	if noticed < flips/20 || try(t, path, data) != nil {
		t.Fatalf("%d of %d flips were noticed, or the sound file was refused", noticed, flips)
	}
}

func TestMisplacedPages(t *testing.T) {
	path, data := filled(t)
	random, noticed := rand.New(rand.NewPCG(1, 0)), 0
	for at := 0; at < len(data); at += PageSize {
		other := (2 + random.IntN(len(data)/PageSize-2)) * PageSize
		for _, page := range [][]byte{make([]byte, PageSize), slices.Concat(data[at:at+8], data[other+8:other+PageSize])} {
			if try(t, path, slices.Concat(data[:at], page, data[at+PageSize:])) != nil {
				noticed++
			}
		}
	}
	if noticed == 0 {
		t.Fatal("no damage was noticed")
	}
}

func TestCutTail(t *testing.T) {
	path, data := filled(t)
	for size := len(data) - 1; size > 0; size -= PageSize + 100 {
		wantDamage(t, try(t, path, data[:size]), "cut short")
	}
}

func TestEitherMetaPageIsNeeded(t *testing.T) {
	const transactionAt = 64
	path, data := filled(t)
	for id := range 2 {
		flipped := bytes.Clone(data)
		flipped[id*PageSize+transactionAt]++
		wantDamage(t, try(t, path, flipped), fmt.Sprint("meta page ", id))
	}
}

func TestDamageWhileOpen(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot cut a mapped file")
	}
	for _, size := range []int64{2 * PageSize, 0} {
		path, _ := filled(t)
		f, err := kind.Open(path)
		must(t, errors.Join(err, os.Truncate(path, size)))
		wantDamage(t, walk(f), "cannot be read")
		_ = f.Close()
	}
}

// FuzzPages patches a sound file, as one made from nothing would stop at the meta pages' checksums.
func FuzzPages(f *testing.F) {
	path, data := filled(f)
	for at := 0; at < len(data); at += 5 * PageSize {
		f.Add(uint32(at+10), []byte{0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		patched := bytes.Clone(data)
		copy(patched[at%uint32(len(data)):], patch)
		_ = try(t, path, patched)
	})
}
