package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const smallSegment = 8 << 10

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err, kind error, words string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error (%v) that says %q", err, kind, words)
	}
}

func key(n int) Key { return Key{Kind: byte(n >> 8), ID: [32]byte{byte(n)}} }

// A rig is a journal, and a map that it should agree with.
type rig struct {
	*Journal
	*rand.Rand
	t    testing.TB
	want map[Key][]byte
}

func newRig(t testing.TB, seed uint64) *rig {
	r := &rig{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, want: map[Key][]byte{key(1000): []byte("first")}}
	folder := filepath.Join(t.TempDir(), "data")
	must(t, Create(folder, []Record{{key(1000), []byte("first")}}))
	r.open(folder)
	return r
}

func (r *rig) open(folder string) {
	j, err := Open(folder, true)
	must(r.t, err)
	r.t.Cleanup(func() { _ = j.Close() })
	j.Forget(slices.DeleteFunc(j.Keys(), func(k Key) bool { return r.want[k] != nil }))
	must(r.t, j.Resume(smallSegment))
	r.Journal = j
}

func (r *rig) reopen() {
	must(r.t, r.Close())
	r.open(r.folder)
}

// value has no zero, which could pass for a sector that was never written.
func (r *rig) value(size int) []byte {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(1 + r.IntN(255))
	}
	return b
}

func (r *rig) commit(records []Record, forget ...Key) {
	r.t.Helper()
	must(r.t, r.Commit(records, forget))
	for _, record := range records {
		r.want[record.Key] = record.Value
	}
	for _, k := range forget {
		delete(r.want, k)
	}
}

func (r *rig) put(n, size int) { r.t.Helper(); r.commit([]Record{{key(n), r.value(size)}}) }

// compare fails the test on a wrong value, and returns the damage that j reports.
func compare(t testing.TB, j *Journal, want map[Key][]byte) (damage error) {
	t.Helper()
	for k, value := range want {
		switch got, err := j.Get(k); {
		case errors.Is(err, ErrDamaged):
			damage = err
		case err != nil || !bytes.Equal(got, value) || got == nil:
			t.Fatalf("key %v has %d bytes (error: %v), and should have %d others", k, len(got), err, len(value))
		}
	}
	return damage
}

func (r *rig) bytesOnDisk() (total int64) {
	r.deleting.Wait()
	entries, err := os.ReadDir(r.folder)
	must(r.t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		must(r.t, err)
		total += info.Size()
	}
	return total
}

func TestAgreesWithAMap(t *testing.T) {
	for seed := range uint64(4) {
		r := newRig(t, seed)
		for range 150 {
			var records []Record
			for range r.IntN(4) {
				records = append(records, Record{key(r.IntN(40)), r.value([]int{0, 1, 300, 3000, writeBuffer + 1}[r.IntN(5)])})
			}
			r.commit(records, key(r.IntN(40)), key(r.IntN(80)))
			if r.IntN(10) == 0 {
				r.reopen()
			}
			if must(t, compare(t, r.Journal, r.want)); len(r.Keys()) != len(r.want) {
				t.Fatalf("it has %d keys, want %d", len(r.Keys()), len(r.want))
			}
		}
	}
}

func TestRecordsThatStayDoNotPinTheRest(t *testing.T) {
	const kept = 3 * smallSegment
	r := newRig(t, 1)
	for n := range kept / 500 {
		r.put(100+n, 500)
	}
	for range 400 {
		if r.put(1, 2000); r.bytesOnDisk() > 2*sparse*kept {
			t.Fatalf("%d bytes in use take %d", kept, r.bytesOnDisk())
		}
	}
	r.reopen()
	must(t, compare(t, r.Journal, r.want))
}

func TestSegmentsInUseAreNotCopied(t *testing.T) {
	r := newRig(t, 1)
	for n := range 100 {
		r.commit([]Record{{key(n + 1), r.value(1000)}, {key(0), r.value(500)}})
	}
	if first := r.index[key(1)].segment; first != 1 || len(r.segments) < 10 {
		t.Fatalf("the first record is in segment %d of %d", first, len(r.segments))
	}
}

func TestMovingIsSpreadOut(t *testing.T) {
	r := newRig(t, 1)
	var small []Record
	for n := range 100 {
		small = append(small, Record{key(100 + n), r.value(1000)})
	}
	r.commit(append(small, Record{key(1), r.value(500_000)}), key(1))
	r.segmentBytes = 400_000
	transactions := 0
	for ; r.segments[0].number == 1 && transactions < 20; transactions++ {
		r.put(2, 10)
	}
	if transactions < 100_000/idleMove || transactions == 20 {
		t.Fatalf("the segment took %d transactions to empty", transactions)
	}
	must(t, compare(t, r.Journal, r.want))
}

func TestReadsBesideCommits(t *testing.T) {
	r, done := newRig(t, 1), make(chan struct{})
	r.put(7, 100)
	want := maps.Clone(r.want)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer close(done)
	reader.Go(func() {
		for {
			if got, err := r.Get(key(7)); !bytes.Equal(got, want[key(7)]) {
				t.Errorf("a record that moves gave %d bytes (error: %v)", len(got), err)
				return
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	for range 100 {
		r.put(1, smallSegment/2)
	}
}

func TestCloneStaysAsItWas(t *testing.T) {
	r, folder := newRig(t, 1), t.TempDir()
	for n := range 10 {
		r.put(n, 2000)
	}
	want := maps.Clone(r.want)
	must(t, r.Clone(folder))
	for n := range 100 {
		r.put(n%10, 2000)
	}
	clone, err := Open(folder, false)
	must(t, err)
	defer clone.Close()
	must(t, compare(t, clone, want))
	wantError(t, clone.Commit(nil, nil), nil, "reading only")
}

func TestLock(t *testing.T) {
	r := newRig(t, 1)
	_, err := Open(r.folder, false)
	wantError(t, err, ErrLocked, "in use")
	wantError(t, CheckFree(r.folder), ErrLocked, "in use")
	must(t, r.Close())
	reader, err := Open(r.folder, false)
	must(t, err)
	defer reader.Close()
	must(t, CheckFree(r.folder))
	_, err = Open(r.folder, true)
	wantError(t, err, ErrLocked, "in use")
}

func TestCreateReplacesNothing(t *testing.T) {
	r := newRig(t, 1)
	must(t, r.Close())
	wantError(t, Create(r.folder, nil), fs.ErrExist, AnchorName)
	must(t, os.Remove(r.path(0)))
	wantError(t, Create(r.folder, nil), ErrDamaged, "journal-0 is missing")
}

func BenchmarkCommit(b *testing.B) {
	for _, size := range []int{600, 1 << 20} {
		b.Run(fmt.Sprint(size, " bytes"), func(b *testing.B) {
			r := newRig(b, 1)
			r.segmentBytes = SegmentBytes
			records := []Record{{key(1), r.value(size)}}
			b.SetBytes(int64(size))
			for b.Loop() {
				must(b, r.Commit(records, nil))
			}
		})
	}
}
