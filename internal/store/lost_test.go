package store

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// wantLost checks for a reason with these words, or for none.
func wantLost(t testing.TB, s *Store, words string) {
	t.Helper()
	saved, err := s.Saved()
	must(t, err)
	if reason := s.LostBecause(); saved.Lost != (words != "") || saved.Lost != (reason != "") || !strings.Contains(reason, words) {
		t.Fatalf("lost is %v because %q, want %q", saved.Lost, reason, words)
	}
}

func read(t testing.TB, path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return data
}

func sign(t testing.TB, s *Store) { must(t, s.Write([]replica.Write{&consensus.State{Voted: 1}})) }

func setMark(t testing.TB, dir string, mark []byte) {
	must(t, os.WriteFile(filepath.Join(dir, MarkFile), mark, 0o600))
}

// A used folder is that of a stopped validator, with copies from its past.
type used struct {
	dir, path         string
	firstMark, before []byte // before is the file at path, one vote ago
}

func newUsed(t testing.TB) used {
	dir := newFolder(t)
	mark := read(t, dir, MarkFile)
	s := open(t, dir)
	sign(t, s)
	before := read(t, s.tail(t))
	sign(t, s)
	must(t, s.Close())
	return used{dir, s.tail(t), mark, before}
}

func TestLostStateIsNoticed(t *testing.T) {
	remove := func(u used, names ...string) {
		for _, name := range names {
			must(t, os.RemoveAll(filepath.Join(u.dir, name)))
		}
	}
	for name, c := range map[string]struct {
		change func(used)
		words  string
	}{
		"no mark":        {func(u used) { remove(u, MarkFile) }, "is missing"},
		"no data":        {func(u used) { remove(u, DataFolder) }, "has been used"},
		"only the key":   {func(u used) { remove(u, DataFolder, MarkFile) }, "no data, and signing.mark is missing"},
		"a long mark":    {func(u used) { setMark(t, u.dir, append(read(t, u.dir, MarkFile), 0)) }, "damaged"},
		"a new mark":     {func(u used) { setMark(t, u.dir, NewMark()) }, "copied from elsewhere"},
		"its first mark": {func(u used) { setMark(t, u.dir, u.firstMark) }, "unused"},
		"another's data": {func(u used) {
			remove(u, DataFolder)
			must(t, os.Rename(filepath.Dir(newUsed(t).path), filepath.Dir(u.path)))
		}, "copied from elsewhere"},
		"one vote behind": {func(u used) { must(t, os.WriteFile(u.path, u.before, 0o600)) }, "older copy"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUsed(t)
			c.change(u)
			s := open(t, u.dir)
			wantLost(t, s, c.words)
			sign(t, s)
			s = reopen(t, s)
			wantLost(t, s, c.words)
			must(t, s.Write([]replica.Write{replica.Lost(false)}))
			wantLost(t, reopen(t, s), "")
		})
	}
}

func TestOneOldCopyDoesNotCoverForAnother(t *testing.T) {
	u := newUsed(t)
	s := open(t, u.dir)
	sign(t, s)
	later := read(t, u.path)
	sign(t, s)
	for _, data := range [][]byte{u.before, later} {
		must(t, s.Close())
		must(t, os.WriteFile(u.path, data, 0o600))
		s = open(t, u.dir)
		wantLost(t, s, MarkFile)
	}
}

func TestLossOutlastsACrashBeforeTheMarkIsWritten(t *testing.T) {
	u := newUsed(t)
	mark := read(t, u.dir, MarkFile)
	must(t, os.WriteFile(u.path, u.before, 0o600))
	must(t, open(t, u.dir).Close())
	setMark(t, u.dir, mark)
	wantLost(t, open(t, u.dir), "older copy")
}

// torn returns what a power loss may leave while old is overwritten with next.
func torn(old, next []byte) (marks [][]byte) {
	for at := 0; at < markSize; at += slotSize {
		if !bytes.Equal(old[at:at+slotSize], next[at:at+slotSize]) {
			marks = append(marks, slices.Concat(old[:at], next[at:at+len(markMagic)+sumSize], old[at+len(markMagic)+sumSize:]))
		}
	}
	return append(marks, old, next)
}

func TestInterruptedFirstStart(t *testing.T) {
	first := NewMark()
	m := parseMark(first)
	half := slices.Concat(first[:slotSize], m.then(m.id, cluster, firstTransaction-1).encode())
	whole := slices.Concat(m.then(m.id, cluster, firstTransaction).encode(), half[slotSize:])
	folder := func(data string) { must(t, os.MkdirAll(data, 0o700)) }
	draft := func(data string) {
		folder(data)
		must(t, os.WriteFile(filepath.Join(data, draftPrefix+"1"), []byte("half a page"), 0o600))
	}
	linked := func(data string) {
		draft(data)
		must(t, create(data, cluster, m.firstHead(cluster), nil))
	}
	steps := []func(string){func(string) {}, folder, draft}
	marks := [][]byte{first, first, first}
	for _, mark := range append(torn(first, half), torn(half, whole)...) {
		steps, marks = append(steps, linked), append(marks, mark)
	}
	for i, step := range steps {
		dir := t.TempDir()
		setMark(t, dir, marks[i])
		step(filepath.Join(dir, DataFolder))
		s := open(t, dir)
		wantLost(t, s, "")
		wantFiles(t, s)
		if !bytes.Equal(read(t, dir, MarkFile), whole) {
			t.Fatalf("after step %d the mark is not the one that the steps lead to", i)
		}
	}
}

// wantFiles checks that the data folder holds the journal, these snapshots, and nothing else.
func wantFiles(t testing.TB, s *Store, snapshots ...replica.Snapshot) {
	t.Helper()
	s.files.deleting.Wait()
	entries, err := os.ReadDir(s.files.folder)
	must(t, err)
	got, want := []string{}, []string{}
	for _, entry := range entries {
		if !journal.IsSegment(entry.Name()) {
			got = append(got, entry.Name())
		}
	}
	for _, snap := range snapshots {
		want = append(want, snapshotName(snap))
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("the folder holds %v, want %v", got, want)
	}
}

func TestPowerLossIsNoLoss(t *testing.T) {
	s := fresh(t)
	last := read(t, s.dir(), MarkFile)
	var marks [][]byte
	for range 4 {
		sign(t, s)
		next := read(t, s.dir(), MarkFile)
		marks, last = append(marks, torn(last, next)...), next
	}
	for _, mark := range marks {
		must(t, s.Close())
		setMark(t, s.dir(), mark)
		s = open(t, s.dir())
		wantLost(t, s, "")
	}
}

// Damage to the later slot looks like a torn write, and passes only if the data is as new as that slot could have been.
func TestDamagedMarkHidesNothing(t *testing.T) {
	s := fresh(t)
	sign(t, s)
	older := s.last.Load()
	sign(t, s)
	now, data, unused := s.last.Load(), read(t, s.dir(), MarkFile), NewMark()
	for at := range markSize {
		if parseMark(data[:at]).doubt(now) == "" {
			t.Fatalf("a mark cut at byte %d passes", at)
		}
		for bit := range 8 {
			flip := func(data []byte) mark {
				return parseMark(slices.Concat(data[:at], []byte{data[at] ^ 1<<bit}, data[at+1:]))
			}
			m, later := flip(data), uint64(at/slotSize) == now.Transaction%2
			if m.doubt(older) == "" || (m.doubt(now) == "") != later || flip(unused).firstHead(cluster).Lost == "" {
				t.Fatalf("a flip in byte %d is misjudged", at)
			}
		}
	}
}

func FuzzMark(f *testing.F) {
	f.Add(NewMark())
	f.Fuzz(func(t *testing.T, data []byte) {
		if m := parseMark(data); m.problem == "" && !bytes.Contains(data, slices.Concat(m.id[:], m.cluster[:])) {
			t.Fatal("the mark names what the file does not")
		}
	})
}

func TestReadOnlyChangesNothing(t *testing.T) {
	u := newUsed(t)
	must(t, os.WriteFile(u.path, u.before, 0o600))
	mark := read(t, u.dir, MarkFile)
	s, err := OpenReadOnly(u.dir)
	must(t, err)
	wantLost(t, s, "")
	wantError(t, s.Write([]replica.Write{replica.Lost(true)}), nil, "reading only")
	_, err = s.WriteSnapshot(1, strings.NewReader("state"))
	wantError(t, err, nil, "reading only")
	must(t, s.Close())
	if s.Cluster() != cluster || !bytes.Equal(read(t, u.path), u.before) || !bytes.Equal(read(t, u.dir, MarkFile), mark) {
		t.Fatal("the cluster is wrong, or a file has changed")
	}
	_, err = OpenReadOnly(t.TempDir())
	wantError(t, err, os.ErrNotExist, journal.AnchorName)
}
