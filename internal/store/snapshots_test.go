package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/memdisk"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/qc"
)

// snapshotDisk is what a store and a disk in memory both offer.
type snapshotDisk interface {
	replica.Disk
	WriteSnapshot(uint64, io.WriterTo) (replica.Snapshot, error)
	ReadSnapshot(replica.Snapshot) (io.ReadCloser, error)
	PutChunk(*snapshot.Manifest, int, []byte) error
	SealSnapshot(*snapshot.Manifest) error
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func candidate(t testing.TB, d snapshotDisk, height uint64) replica.Snapshot {
	t.Helper()
	snap, err := d.WriteSnapshot(height, strings.NewReader(fmt.Sprint("the state at ", height)))
	must(t, err)
	return snap
}

func stateOf(d snapshotDisk, snap replica.Snapshot) ([]byte, error) {
	r, err := d.ReadSnapshot(snap)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func TestSnapshotTravels(t *testing.T) {
	for _, size := range []int{1, snapshot.ChunkBytes, 2*snapshot.ChunkBytes + 1} {
		for _, pair := range [][2]snapshotDisk{{fresh(t), new(memdisk.Disk)}, {new(memdisk.Disk), fresh(t)}} {
			from, to, state := pair[0], pair[1], noise(size)
			snap, err := from.WriteSnapshot(5, bytes.NewReader(state))
			must(t, err)
			m, err := from.Manifest(snap.Digest)
			must(t, err)
			other := &snapshot.Manifest{Height: 5, Chunks: []qc.Hash{snapshot.Sum([]byte("x"))}}
			must(t, to.PutChunk(other, 0, []byte("x")))
			for index := range slices.Backward(m.Chunks) {
				wantError(t, to.SealSnapshot(m), nil, "lacks chunks")
				chunk, err := from.Chunk(snap.Digest, index)
				must(t, errors.Join(err, to.PutChunk(m, index, chunk), to.PutChunk(m, index, chunk)))
				wantError(t, to.PutChunk(m, index, make([]byte, len(chunk))), nil, "not the one")
			}
			wantError(t, to.SealSnapshot(other), nil, "lacks chunks")
			must(t, to.SealSnapshot(m))
			for _, d := range pair {
				if got, err := stateOf(d, snap); err != nil || !bytes.Equal(got, state) {
					t.Fatalf("%T gives another state of %d bytes (error: %v)", d, size, err)
				}
				wantNothingElse(t, d, snap, len(m.Chunks))
			}
		}
	}
}

func wantNothingElse(t *testing.T, d snapshotDisk, snap replica.Snapshot, chunks int) {
	for digest, index := range map[qc.Hash][]int{snap.Digest: {-1, chunks}, {1}: {0}} {
		for _, i := range index {
			if chunk, err := d.Chunk(digest, i); chunk != nil || err != nil {
				t.Fatalf("%T has a chunk %d (error: %v)", d, i, err)
			}
		}
	}
	if m, err := d.Manifest(qc.Hash{1}); m != nil || err != nil {
		t.Fatalf("%T has an unknown manifest (error: %v)", d, err)
	}
	_, err := stateOf(d, replica.Snapshot{Height: snap.Height + 1, Digest: snap.Digest})
	wantError(t, err, nil, "height")
	if s, ok := d.(*Store); ok {
		wantFiles(t, s, snap)
	}
}

func TestWhichFilesStay(t *testing.T) {
	s := fresh(t)
	must(t, s.Write(newVoter(1, 10).votes(10)))
	one, two, three := candidate(t, s, 1), candidate(t, s, 2), candidate(t, s, 3)
	wantFiles(t, s, two, three)
	must(t, s.Write([]replica.Write{one, three}))
	wantFiles(t, s, three)
	four, five := candidate(t, s, 4), candidate(t, s, 5)
	wantError(t, s.Write([]replica.Write{four, five, "text"}), nil, "cannot store")
	wantFiles(t, s, three, four, five)
	must(t, s.Write([]replica.Write{four, five}))
	far := candidate(t, s, 50)
	must(t, s.PutChunk(&snapshot.Manifest{Chunks: []qc.Hash{snapshot.Sum([]byte("x"))}}, 0, []byte("x")))
	must(t, os.WriteFile(s.files.path(three), nil, 0o600)) // as if a crash had come before its deletion
	s = reopen(t, s)
	wantFiles(t, s, four, five, far)
	must(t, s.Write([]replica.Write{far}))
	wantFiles(t, s, far)
}

type stateFunc func(io.Writer) error

func (f stateFunc) WriteTo(w io.Writer) (int64, error) { return 0, f(w) }

func TestSnapshotIsAborted(t *testing.T) {
	s, chunk, broken := fresh(t), make([]byte, snapshot.ChunkBytes), errors.New("broken")
	_, err := s.WriteSnapshot(1, stateFunc(func(w io.Writer) error {
		_, err := w.Write(chunk)
		return errors.Join(err, broken)
	}))
	wantError(t, err, broken, "height 1")
	wantFiles(t, s)

	var closer sync.WaitGroup
	_, err = s.WriteSnapshot(1, stateFunc(func(w io.Writer) error {
		sign(t, s)
		closer.Go(func() { _ = s.Close() })
		for s.files.alive() == nil {
			runtime.Gosched()
		}
		_, _ = w.Write(chunk) // a state that ignores the error is aborted all the same
		return nil
	}))
	wantError(t, err, errClosed, "height 1")
	closer.Wait()
	wantFiles(t, s)
}

func TestServingBesideDeletion(t *testing.T) {
	s := fresh(t)
	first := candidate(t, s, 1)
	r, err := s.ReadSnapshot(first)
	must(t, err)
	defer r.Close()
	var server sync.WaitGroup
	server.Go(func() {
		for {
			chunk, err := s.Chunk(first.Digest, 0)
			if err != nil || chunk != nil && string(chunk) != "the state at 1" {
				t.Errorf("got %q (error: %v)", chunk, err)
			}
			if chunk == nil {
				return
			}
		}
	})
	must(t, s.Write([]replica.Write{candidate(t, s, 2)}))
	server.Wait()
	if state, err := io.ReadAll(r); string(state) != "the state at 1" {
		t.Fatalf("got %q (error: %v)", state, err)
	}
}

func TestDamagedSnapshot(t *testing.T) {
	s := fresh(t)
	snap := candidate(t, s, 1)
	must(t, s.Write([]replica.Write{snap}))
	data := read(t, s.files.path(snap))
	for at := range data {
		flipped := bytes.Clone(data)
		flipped[at] ^= 1 << (at % 8)
		for _, bad := range [][]byte{data[:at], flipped, slices.Insert(bytes.Clone(data), at, 0)} {
			must(t, errors.Join(os.WriteFile(s.files.path(snap), bad, 0o600), s.files.scan()))
			state, err := stateOf(s, snap)
			wantError(t, err, ErrDamaged, snapshotName(snap))
			chunk, err := s.Chunk(snap.Digest, 0)
			if wantError(t, err, ErrDamaged, "move the data folder aside"); len(state)+len(chunk) > 0 {
				t.Fatalf("damage at byte %d yields data", at)
			}
		}
	}
	must(t, os.Remove(s.files.path(snap)))
	_, err := stateOf(s, snap)
	wantError(t, err, ErrDamaged, "missing")
	candidate(t, s, 1) // mends it
	_, err = stateOf(s, snap)
	must(t, err)
}

func TestDamageInALaterChunk(t *testing.T) {
	s, state := fresh(t), noise(2*snapshot.ChunkBytes)
	snap, err := s.WriteSnapshot(1, bytes.NewReader(state))
	must(t, err)
	overwrite(t, s.files.path(snap), int(stateStart)+len(state)-1, ^state[len(state)-1])
	got, err := stateOf(s, snap)
	if wantError(t, err, ErrDamaged, "chunk 1"); !bytes.Equal(got, state[:snapshot.ChunkBytes]) {
		t.Fatalf("got %d bytes, want the first chunk", len(got))
	}
}

func FuzzSnapshotFile(f *testing.F) {
	s := fresh(f)
	snap := candidate(f, s, 1)
	sound := read(f, s.files.path(snap))
	f.Add(sound)
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := readContents(bytes.NewReader(data), int64(len(data)), snap)
		if err == nil {
			_, err = c.chunk(bytes.NewReader(data), 0, nil)
		}
		if (err == nil) != bytes.Equal(data, sound) {
			t.Fatalf("only the sound file passes, and this one gives %v", err)
		}
	})
}

func TestSeed(t *testing.T) {
	first, want := handover(1, 7), candidate(t, new(memdisk.Disk), 7)
	first.Next.ID, first.Next.Start.State = qc.Hash{2}, want.Digest
	dir := newUsed(t).dir
	seed := func(state string) error { return Seed(dir, first, strings.NewReader(state)) }
	wantError(t, seed("the state at 7"), fs.ErrExist, "never overwritten")
	for _, lost := range []string{"", "used in this cluster"} {
		must(t, os.RemoveAll(filepath.Join(dir, DataFolder)))
		wantError(t, seed("another state"), nil, "the cluster file names")
		must(t, seed("the state at 7"))
		s, err := Open(dir, first.Next.ID)
		must(t, err)
		wantLost(t, s, lost)
		wantFiles(t, s, want)
		saved, err := s.Saved()
		must(t, err)
		if saved.Height != 7 || saved.Oldest != 8 || !same(saved.Snapshots, []replica.Snapshot{want}) || !same(saved.Epochs, chain.Lineage{first}) {
			t.Fatalf("got %+v", saved)
		}
		must(t, errors.Join(s.Write([]replica.Write{finalise(chain.Block{Height: 8}.Seal())}), s.Close()))
	}
}

func TestSeedingAgainIsALossWhateverBecameOfTheMark(t *testing.T) {
	run := func(t *testing.T, dir string, id byte, lost string) {
		first := handover(1, 7)
		first.Next.ID = qc.Hash{id}
		must(t, errors.Join(os.RemoveAll(filepath.Join(dir, DataFolder)), Seed(dir, first, strings.NewReader("state"))))
		s, err := Open(dir, first.Next.ID)
		must(t, err)
		defer s.Close()
		wantLost(t, s, lost)
		sign(t, s)
	}
	for name, c := range map[string]struct {
		meanwhile func(t *testing.T, dir string)
		words     string
	}{
		"it is gone":    {func(t *testing.T, dir string) { must(t, os.Remove(filepath.Join(dir, MarkFile))) }, "is missing"},
		"it is damaged": {func(t *testing.T, dir string) { setMark(t, dir, make([]byte, markSize)) }, "is damaged"},
		"other recoveries": {func(t *testing.T, dir string) {
			run(t, dir, 3, "")
			run(t, dir, 4, "")
		}, "used in this cluster"},
		"a start with the old cluster's file": {func(t *testing.T, dir string) {
			must(t, os.RemoveAll(filepath.Join(dir, DataFolder)))
			must(t, open(t, dir).Close())
		}, "used in this cluster"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := newUsed(t).dir
			run(t, dir, 2, "")
			c.meanwhile(t, dir)
			run(t, dir, 2, c.words)
		})
	}
}

// Higher snapshots would take the candidates' places for good, and lower ones would be deleted.
func TestSeedRefusesAFolderWithOtherFiles(t *testing.T) {
	first, s := handover(1, 7), fresh(t)
	first.Next.ID = qc.Hash{2}
	left := candidate(t, s, 9)
	paths := s.segments(t)
	must(t, errors.Join(s.Close(), os.Remove(paths[0])))
	seed := func() error { return Seed(s.dir(), first, strings.NewReader("state")) }
	wantError(t, seed(), fs.ErrExist, filepath.Base(paths[1]))
	must(t, os.Remove(paths[1]))
	wantError(t, seed(), fs.ErrExist, snapshotName(left))
	must(t, errors.Join(os.Remove(s.files.path(left)), seed()))
}

func TestSeededMarkIsUsedForTheOldCluster(t *testing.T) {
	first, dir := handover(1, 7), newFolder(t)
	first.Next.ID = qc.Hash{2}
	must(t, errors.Join(Seed(dir, first, strings.NewReader("state")), os.RemoveAll(filepath.Join(dir, DataFolder))))
	wantLost(t, open(t, dir), "has been used")
}
