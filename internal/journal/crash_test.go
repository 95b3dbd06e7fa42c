package journal

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"
)

var errPower = errors.New("the power has failed")

// A dyingFile never completes a sync. It keeps the file's content as it was at first, and after each write.
type dyingFile struct {
	file
	read     func() []byte
	versions [][]byte
}

func (f *dyingFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.file.WriteAt(p, offset)
	f.versions = append(f.versions, f.read())
	return n, err
}

func (f *dyingFile) Sync() error { return errPower }

// interrupt has a transaction's sync fail, closes the journal, and returns the versions of its last segment.
func (r *rig) interrupt(records []Record) (versions [][]byte) {
	if r.last().length >= r.segmentBytes {
		must(r.t, r.startSegment())
	}
	f := &dyingFile{file: r.tail.file, read: func() []byte { return r.read(r.last().number) }}
	f.versions, r.tail.file = [][]byte{f.read()}, f
	wantError(r.t, r.Commit(records, nil), errPower, "cannot write")
	must(r.t, r.Close())
	return f.versions
}

// mix returns what a disk may hold: the kernel writes each sector, and the length, whenever it likes.
func (r *rig) mix(versions [][]byte) []byte {
	data := bytes.Clone(versions[len(versions)-1])
	// Many lost sectors give each other away, so most crashes lose few, and often where a system call ended.
	for range []int{0, 1, 1, 1, 2, 200}[r.IntN(6)] {
		old, at := versions[r.IntN(len(versions))], r.IntN(len(data))
		if r.IntN(2) == 0 {
			at = lastWritten(old)
		}
		lag(data, old, at)
	}
	if durable := len(versions[0]); r.IntN(4) == 0 {
		data = data[:durable+r.IntN(len(data)-durable+1)]
	}
	return data
}

// lag gives the sector around a byte its content in an old version.
func lag(data, old []byte, at int) {
	from := at - at%sectorSize
	sector := data[from:min(from+sectorSize, len(data))]
	clear(sector)
	copy(sector, old[min(from, len(old)):])
}

func lastWritten(data []byte) int { return len(bytes.TrimRight(data, "\x00")) - 1 }

func (r *rig) someRecords() (records []Record) {
	for range 1 + r.IntN(3) {
		value := r.value([]int{1, 300, 3000, writeBuffer - 100, writeBuffer + 2000}[r.IntN(5)])
		if r.IntN(8) == 0 {
			clear(value)
		}
		records = append(records, Record{key(r.IntN(8)), value})
	}
	return records
}

func TestComesBackFromEveryCrash(t *testing.T) {
	const segmentBytes = 100 << 10
	outcomes := map[string]int{}
	for seed := range uint64(4) {
		r := newRig(t, seed)
		for range 30 {
			r.segmentBytes = segmentBytes
			// Any deletion may be undone.
			deleted := map[uint64][]byte{}
			for range r.IntN(3) { // or none, so that one crash follows another
				r.deleting.Wait()
				found, err := numbers(r.folder)
				must(t, err)
				for _, number := range found {
					deleted[number] = r.read(number)
				}
				r.commit(r.someRecords(), key(r.IntN(16)))
			}
			records := append(r.someRecords(), Record{key(1000), r.value(20)})
			versions := r.interrupt(records)
			r.write(r.last().number, r.mix(versions))
			for _, number := range slices.Sorted(maps.Keys(deleted)) {
				if _, gone := os.Stat(r.path(number)); gone != nil && r.IntN(2) == 0 {
					r.write(number, deleted[number])
					outcomes["a segment is back"]++
				}
			}

			j, err := Open(r.folder, false)
			must(t, err)
			witness, err := j.Get(key(1000))
			must(t, errors.Join(err, j.Close()))
			if bytes.Equal(witness, records[len(records)-1].Value) {
				outcomes["kept"]++
				for _, record := range records {
					r.want[record.Key] = record.Value
				}
			} else {
				outcomes["dropped"]++
			}
			r.open(r.folder)
			must(t, compare(t, r.Journal, r.want))
		}
	}
	if len(outcomes) != 3 {
		t.Errorf("the crashes gave only %v", outcomes)
	}
}

// A sector that two calls fill could reach the disk half done, with nothing to tell that from damage.
func TestOneSectorMayLagBehindAllOthers(t *testing.T) {
	r := newRig(t, 1)
	r.put(1, 10)
	versions := r.interrupt([]Record{{key(2), r.value(writeBuffer - 200)}, {key(3), r.value(2 * writeBuffer)}, {key(4), r.value(600)}})
	for _, old := range versions[:len(versions)-1] {
		data := bytes.Clone(versions[len(versions)-1])
		lag(data, old, lastWritten(old)+1)
		r.write(1, data)
		must(t, r.damage(r.want))
	}
}

// The kernel may go on showing what a failed sync did not write. The next start must not build on that.
func TestATransactionThatFailedIsNotRead(t *testing.T) {
	r := newRig(t, 1)
	r.put(1, 10)
	r.interrupt([]Record{{key(1), r.value(10)}})
	must(t, r.damage(r.want))
}
