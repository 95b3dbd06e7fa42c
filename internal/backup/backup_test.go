package backup

import (
	"archive/tar"
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/qc"
)

var (
	cluster = qc.Hash{1}
	_, keys = qctest.Model(4)
	request = chain.NewRequest(cluster, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), [16]byte{}, 1, [][]byte{[]byte("a payload")})
)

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

func open(t testing.TB, dir string) *store.Store {
	s, err := store.Open(dir, cluster)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// grow adds a block, and keeps a snapshot at every third.
func grow(s *store.Store, height uint64) error {
	batch := chain.NewBatch(cluster, keys[0], 0, int64(height), []*chain.Request{request})
	block := chain.Block{Epoch: 1, Height: height, Batches: chain.Hashes{batch.Digest}}.Seal()
	writes := []replica.Write{batch, replica.Finalise{Blocks: chain.Blocks{block}}, &consensus.State{Voted: height}}
	if height%3 == 0 {
		kept, err := s.WriteSnapshot(height, strings.NewReader(fmt.Sprint("the state at ", height)))
		if err != nil {
			return err
		}
		writes = append(writes, kept)
	}
	return s.Write(writes)
}

// running returns a store at height 10 of epoch 2, and its folder.
func running(t testing.TB) (*store.Store, string) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, store.MarkFile), store.NewMark(), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "validator.key"), []byte("a secret key"), 0o600))
	s := open(t, dir)
	must(t, s.Write([]replica.Write{&chain.Handover{Next: &chain.Cluster{ID: cluster, Epoch: 2, Start: chain.Start{Height: 1 << 20}}}}))
	for height := range uint64(10) {
		must(t, grow(s, height+1))
	}
	return s, dir
}

func archiveOf(t testing.TB, s *store.Store) []byte {
	var b bytes.Buffer
	must(t, Write(&b, s))
	return b.Bytes()
}

func wantEmpty(t testing.TB, dir string) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Fatalf("the folder holds %v (error: %v), want nothing", entries, err)
	}
}

func TestRestoresWhatWasWritten(t *testing.T) {
	s, dir := running(t)
	data, wantInfo := archiveOf(t, s), Info{cluster, 2, 10}
	want, err := s.Saved()
	must(t, err)
	if info, err := Check(bytes.NewReader(data)); err != nil || info != wantInfo {
		t.Fatalf("got %v (error: %v)", info, err)
	}
	if want.Lost || bytes.Contains(data, []byte("a secret key")) {
		t.Fatal("the source is lost, or the archive holds the key")
	}
	_, err = Restore(bytes.NewReader(data), dir, cluster)
	wantError(t, err, fs.ErrExist, "never overwritten")

	// The mark is no further than the backup, so only Restore can have set Lost.
	must(t, errors.Join(s.Close(), os.RemoveAll(filepath.Join(dir, store.DataFolder))))
	if info, err := Restore(bytes.NewReader(data), dir, cluster); err != nil || info != wantInfo {
		t.Fatalf("got %v (error: %v)", info, err)
	}
	s = open(t, dir)
	got, err := s.Saved()
	must(t, err)
	if want.Lost = true; !reflect.DeepEqual(got, want) || !strings.Contains(s.LostBecause(), "restored") {
		t.Fatalf("got %+v, lost because %q, want %+v", got, s.LostBecause(), want)
	}
	if chunk, err := s.Chunk(got.Snapshots[0].Digest, 0); string(chunk) != "the state at 6" {
		t.Fatalf("got %q (error: %v)", chunk, err)
	}
	must(t, grow(s, 11))
}

// A stalled reader takes nothing until its function has returned.
type stalled struct {
	bytes.Buffer
	first func()
}

func (w *stalled) Write(p []byte) (int, error) {
	w.first()
	return w.Buffer.Write(p)
}

func TestSlowReaderHoldsUpNothing(t *testing.T) {
	s, dir := running(t)
	w := &stalled{first: sync.OnceFunc(func() {
		for height := uint64(11); height < 25; height++ {
			must(t, grow(s, height))
		}
		wantError(t, Write(io.Discard, s), store.ErrCopying, "under way")
		must(t, s.Close()) // would wait for an open transaction
	})}
	must(t, Write(w, s))
	if info, err := Restore(&w.Buffer, t.TempDir(), cluster); err != nil || info.Height != 10 {
		t.Fatalf("got %v (error: %v)", info, err)
	}
	if drafts, _ := filepath.Glob(filepath.Join(dir, store.DataFolder, "draft-*")); len(drafts) > 0 {
		t.Fatalf("%v stay", drafts)
	}
}

func TestBackupsBesideWrites(t *testing.T) {
	s, _ := running(t)
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for height := uint64(11); height < 70; height++ {
			if err := grow(s, height); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for range 8 {
		_, err := Restore(bytes.NewReader(archiveOf(t, s)), t.TempDir(), cluster)
		must(t, err)
	}
}

func TestDamagedDataIsNotBackedUp(t *testing.T) {
	s, dir := running(t)
	files, err := filepath.Glob(filepath.Join(dir, store.DataFolder, "snapshot-*"))
	must(t, errors.Join(err, os.Truncate(files[0], 30)))
	var b bytes.Buffer
	wantError(t, Write(&b, s), store.ErrDamaged, filepath.Base(files[0]))
	must(t, os.Remove(files[0]))
	wantError(t, Write(&b, s), store.ErrDamaged, "is missing")
	if b.Len() > 0 {
		t.Fatal("part of an archive was written")
	}
}

// forge returns an archive with the right checksum, from names and contents in turn.
func forge(t testing.TB, files ...string) []byte {
	var b bytes.Buffer
	a := newWriter(&b)
	for file := range slices.Chunk(files, 2) {
		must(t, a.add(file[0], int64(len(file[1])), strings.NewReader(file[1])))
	}
	must(t, a.finish())
	return b.Bytes()
}

const soundHeader = `{"version":1}`

func TestEveryByteCounts(t *testing.T) {
	data := forge(t, headerName, soundHeader, "journal-0", "content")
	_, err := Check(bytes.NewReader(data))
	must(t, err)
	for at := range data {
		_, err := Check(bytes.NewReader(data[:at]))
		wantError(t, err, ErrDamaged, "cut short")
		flipped := bytes.Clone(data)
		flipped[at] ^= 1 << (at % 8)
		if _, err := Check(bytes.NewReader(flipped)); !errors.Is(err, ErrDamaged) && !errors.Is(err, store.ErrVersion) {
			t.Fatalf("a flip in byte %d gives %v", at, err)
		}
	}
	_, err = Check(bytes.NewReader(append(data, 0)))
	wantError(t, err, ErrDamaged, "after its end")
}

func TestDamagedBackupLeavesNothing(t *testing.T) {
	s, _ := running(t)
	data, dir, random := archiveOf(t, s), t.TempDir(), rand.New(rand.NewPCG(1, 0))
	for range 20 {
		at, flipped := random.IntN(len(data)), bytes.Clone(data)
		flipped[at] ^= 1 << random.IntN(8)
		for _, bad := range [][]byte{data[:at], flipped} {
			_, err := Restore(bytes.NewReader(bad), dir, cluster)
			wantError(t, err, ErrDamaged, "backup")
			wantEmpty(t, dir)
		}
	}
}

func TestRefusals(t *testing.T) {
	s, _ := running(t)
	var database string
	noSnapshots := []string{headerName, soundHeader}
	_, err := read(bytes.NewReader(archiveOf(t, s)), func(name string, content io.Reader) error {
		data, err := io.ReadAll(content)
		if strings.HasPrefix(name, "journal-") {
			database, noSnapshots = string(data), append(noSnapshots, name, string(data))
		}
		return err
	})
	must(t, err)
	var link bytes.Buffer
	a := newWriter(&link)
	must(t, a.add(headerName, int64(len(soundHeader)), strings.NewReader(soundHeader)))
	must(t, errors.Join(a.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "journal-0", Linkname: "x"}), a.finish()))
	for words, data := range map[string][]byte{
		`no place for "../../x"`:      forge(t, headerName, soundHeader, "../../x", "text"),
		`no place for "signing.mark"`: forge(t, headerName, soundHeader, store.MarkFile, "text"),
		`no place for "journal-0"`:    forge(t, headerName, soundHeader, "journal-0", database, "journal-0", database),
		"journal-0: ":                 forge(t, headerName, soundHeader),
		"not sound":                   forge(t, noSnapshots...),
		"not a plain file":            link.Bytes(),
		"version 2":                   forge(t, headerName, `{"version":2}`),
		"starts with backup.json":     forge(t, "notes.txt", "text"),
		"compressed":                  bytes.Repeat([]byte{0x1f, 0x8b}, 1000),
	} {
		dir := t.TempDir()
		_, err := Restore(bytes.NewReader(data), dir, cluster)
		wantError(t, err, nil, words)
		wantEmpty(t, dir)
	}
	_, err = Restore(bytes.NewReader(archiveOf(t, s)), t.TempDir(), qc.Hash{2})
	wantError(t, err, store.ErrIdentity, "another cluster")
}

func FuzzCheck(f *testing.F) {
	sound := forge(f, headerName, soundHeader, "journal-0", "content")
	f.Add(sound)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Check(bytes.NewReader(data)); (err == nil) != bytes.Equal(data, sound) {
			t.Fatalf("only the sound archive passes, and this one gives %v", err)
		}
	})
}
