package journal

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func (r *rig) read(number uint64) []byte {
	data, err := os.ReadFile(r.path(number))
	must(r.t, err)
	return data
}

func (r *rig) write(number uint64, data []byte) { must(r.t, os.WriteFile(r.path(number), data, 0o600)) }

// damage returns what a closed journal reports. Any other error, or a wrong value, fails the test.
func (r *rig) damage(want map[Key][]byte) error {
	r.t.Helper()
	j, err := Open(r.folder, false)
	if err != nil {
		wantError(r.t, err, ErrDamaged, "")
		return err
	}
	defer j.Close()
	return compare(r.t, j, want)
}

// A crash is a journal with one segment after its anchor, before and after a transaction of several sectors.
type crash struct {
	*rig
	before     map[Key][]byte
	data       []byte
	start, end int64
}

func newCrash(t testing.TB, firstValue int) crash {
	r := newRig(t, 1)
	r.put(1, firstValue)
	c := crash{rig: r, before: maps.Clone(r.want), start: r.last().length}
	r.commit([]Record{{key(1), r.value(700)}, {key(2), r.value(900)}})
	c.end, c.data = r.last().length, r.read(1)
	must(t, r.Close())
	return c
}

func TestAnySectorsOfTheLastTransactionMayBeLost(t *testing.T) {
	for _, firstValue := range []int{10, 350, 372} { // so that a header lies in one sector, and in two
		c := newCrash(t, firstValue)
		first := c.start / sectorSize
		for lost := 1; lost < 1<<((c.end-1)/sectorSize-first+1); lost++ {
			data := bytes.Clone(c.data)
			for at := c.start; at < c.end; at++ {
				if lost>>(at/sectorSize-first)&1 == 1 {
					data[at] = 0
				}
			}
			c.write(1, data)
			must(t, c.damage(c.before))
		}
	}
}

func TestTheLastTransactionMayStopAnywhere(t *testing.T) {
	c := newCrash(t, 10)
	for at := c.start; at < c.end; at += 1 + int64(c.IntN(6)) {
		for _, data := range [][]byte{c.data[:at], slices.Concat(c.data[:at], zeros[:c.end])} {
			c.write(1, data)
			must(t, c.damage(c.before))
		}
	}
}

func TestWritingGoesOnOverAnInterruptedTransaction(t *testing.T) {
	c := newCrash(t, 10)
	clear(c.data[c.start:sectorSize])
	c.write(1, c.data)
	c.want = c.before
	c.open(c.folder)
	c.put(3, smallSegment) // in the same segment, which is then full
	c.put(4, 1)
	c.reopen()
	must(t, compare(t, c.Journal, c.want))
	if c.Has(key(2)) {
		t.Error("a part of the transaction is back")
	}
}

// A flipped bit must not pass for an interrupted write, which would silently undo a transaction.
func TestEveryFlipIsNoticedOrHarmless(t *testing.T) {
	c := newCrash(t, 10)
	anchor := c.read(0)
	for number, data := range [][]byte{anchor, c.data[:c.end+1]} {
		for at := range data {
			flipped := bytes.Clone(data)
			flipped[at] ^= 1 << (at % 8)
			c.write(uint64(number), flipped)
			if c.damage(c.want) == nil && number == 1 && int64(at) >= c.start && int64(at) < c.end {
				t.Fatalf("a flip in byte %d is not noticed", at)
			}
		}
		c.write(uint64(number), data)
	}
	must(t, c.damage(c.want))
}

func TestZerosBeforeALaterTransactionAreDamage(t *testing.T) {
	c := newCrash(t, 2000)
	clear(c.data[segmentHeaderSize:sectorSize])
	c.write(1, c.data)
	wantError(t, c.damage(c.want), ErrDamaged, "unreadable")
}

func TestZerosBeforeWhatIsLeftOfALaterTransactionAreDamage(t *testing.T) {
	r := newRig(t, 1)
	r.put(1, int(sectorSize-segmentHeaderSize-2*headerSize-entrySize-1)) // the next header ends the sector
	r.put(2, 10)
	r.put(3, 2000)
	must(t, r.Close())
	data := r.read(1)
	clear(data[sectorSize : 2*sectorSize])
	r.write(1, data)
	_, err := Open(r.folder, false)
	wantError(t, err, ErrDamaged, "unreadable")
}

func TestEverySegmentThatIsWrittenIsFound(t *testing.T) {
	r := newRig(t, 1)
	must(t, errors.Join(r.Close(), os.Remove(r.path(1))))
	for _, number := range []uint64{math.MaxInt64 - 1, math.MaxInt64} { // as a forged backup may have
		r.write(number, segmentHeader{r.id, number, segmentHeaderSize}.encode(version))
	}
	r.open(r.folder)
	r.put(1, smallSegment)
	r.put(2, 10)
	r.reopen()
	must(t, compare(t, r.Journal, r.want))
}

func several(t testing.TB) *rig {
	r := newRig(t, 1)
	for n := range 10 {
		r.put(n, smallSegment/3)
	}
	must(t, r.Close())
	return r
}

func TestAnEarlierSegmentMustBeWhole(t *testing.T) {
	r := several(t)
	for _, number := range []uint64{0, 2} {
		data := r.read(number)
		cuts := []int64{0, segmentHeaderSize}
		for _, k := range []int{3, 4} { // the ends of whole transactions
			cuts = append(cuts, segmentHeaderSize+int64(k-2)*(headerSize+entrySize+smallSegment/3+1))
		}
		for range 20 {
			cuts = append(cuts, r.Int64N(int64(len(data))))
		}
		for _, at := range cuts {
			if at < int64(len(bytes.TrimRight(data, "\x00"))) {
				r.write(number, data[:at])
				wantError(t, r.damage(r.want), ErrDamaged, "cut short")
			}
		}
		r.write(number, data)
	}
}

func TestSegmentsOfOthersAreRefused(t *testing.T) {
	r, other := several(t), several(t)
	own := r.read(2)
	r.write(2, other.read(2))
	wantError(t, r.damage(r.want), ErrDamaged, "not of one journal")
	r.write(2, r.read(1))
	wantError(t, r.damage(r.want), ErrDamaged, "another's name")
	r.write(2, own)
	must(t, r.damage(r.want))
}

func TestNoOldValueShowsThroughAGap(t *testing.T) {
	r := newRig(t, 1)
	for n := range 3 {
		r.commit([]Record{{key(10 + n), r.value(smallSegment)}, {key(n / 2), r.value(10)}})
	}
	must(t, errors.Join(r.Close(), os.Remove(r.path(2))))
	j, err := Open(r.folder, false)
	must(t, err)
	defer j.Close()
	if j.Has(key(0)) || !j.Has(key(1)) {
		t.Error("it reads on before the gap, or not after it")
	}
}

func TestAnEmptySegmentDoesNotStandForThoseBefore(t *testing.T) {
	r := newRig(t, 1)
	r.put(1, 10)
	must(t, errors.Join(r.Clone(t.TempDir()), r.Close(), os.Remove(r.path(1))))
	wantError(t, r.damage(r.want), ErrDamaged, "journal-1 is missing")
}

func TestDamageWhileOpen(t *testing.T) {
	for words, damage := range map[string]func(path string) error{
		"cut short":  func(path string) error { return os.Truncate(path, 100) },
		"is missing": os.Remove,
	} {
		r := newRig(t, 1)
		r.put(1, smallSegment)
		r.put(2, 1000)
		must(t, damage(r.path(1)))
		wantError(t, compare(t, r.Journal, r.want), ErrDamaged, words)
	}
	r := newRig(t, 1)
	r.put(1, 1000)
	must(t, os.Truncate(r.path(1), 100))
	for range 2 {
		wantError(t, r.Commit(nil, nil), ErrDamaged, "cannot write")
	}
}

func TestRefusesNewerVersion(t *testing.T) {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, AnchorName), segmentHeader{}.encode(version+1), 0o600))
	_, err := Open(folder, false)
	wantError(t, err, ErrVersion, "version 2")
}

// FuzzSegment patches a sound segment, as one made from nothing would stop at the first checksum.
func FuzzSegment(f *testing.F) {
	c := newCrash(f, 600)
	for at := int64(0); at < c.end; at += 150 {
		f.Add(uint16(at), []byte{0, 0xff})
	}
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		patched := bytes.Clone(c.data[:c.end])
		copy(patched[int64(at)%c.end:], patch)
		must(t, os.WriteFile(c.path(1), patched, 0o600))
		j, err := Open(c.folder, false)
		if err != nil {
			wantError(t, err, ErrDamaged, "")
			return
		}
		defer j.Close()
		switch {
		case j.Has(key(2)):
			_ = compare(t, j, c.want)
		case !bytes.Contains(patch, []byte{0}):
			t.Fatal("a transaction was dropped, though nothing looks unwritten")
		case j.Has(key(1)):
			_ = compare(t, j, c.before)
		}
	})
}
