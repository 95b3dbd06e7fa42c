package memory

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"
)

// crash returns a replica over the file as it is now, without the cluster.
func (p *peer) crash(name string) *peer {
	return p.w.open(name, func(c *Config) { c.Path, c.Offline, c.Ledger.(*agent).cutOff = p.backUp(), true, true })
}

func TestWhatOthersHaveSeenIsOnDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock stands still, so that no timer saves
		w := newWorld(t)
		a := w.open("a")
		a.put("x", "exported")
		a.crash("a").sees("x", "")
		a.everything()
		a.crash("a").sees("x", "exported")

		a.put("x", "anchored")
		a.agent.during = func() { a.crash("a").sees("x", "anchored") }
		a.sync()

		a.put("x", "left alone")
		time.Sleep(saveDelay)
		synctest.Wait()
		a.crash("a").sees("x", "left alone")

		a.put("x", "closed")
		a.reopen("a").sees("x", "closed")
		w.want(a.Put("x", nil), ErrClosed)
		w.check(a.Close())
	})
}

func TestAFenceIsDurable(t *testing.T) {
	w := newWorld(t)
	a, b, c := three(w)
	a.put("x", "dropped")
	b.pull(a)
	w.rekey("a")
	c.sync()
	b.pull(c)
	restarted := b.crash("b")
	restarted.sees("x", "")
	w.want(restarted.Merge(a.everything()), ErrFenceEpochMismatch)
	if got, want := restarted.Status(), b.Status(); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestAReplicaThatCannotStoreSendsNothing(t *testing.T) {
	w := newWorld(t)
	a := w.open("a")
	w.check(a.file.close())
	a.put("x", "1")
	commits := w.commits
	if bundle, err := a.Export(nil); bundle != nil || err == nil || a.Sync(t.Context()) == nil || a.Put("x", nil) == nil || w.commits != commits {
		t.Fatalf("it went on: %v", err)
	}
}

func TestOpenRefuses(t *testing.T) {
	w := newWorld(t)
	a := w.open("a")
	a.put("x", "a value to damage")
	a.put("y", "the last")
	refuses := func(want string, edit func(*Config)) {
		t.Helper()
		config := a.config
		edit(&config)
		if _, err := Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refuses("open already", func(*Config) {})
	w.check(a.Close())
	refuses("needs Path", func(c *Config) { c.Path = "" })
	refuses("has 3 bytes", func(c *Config) { c.Key = c.Key[:3] })
	refuses("not that of its Ledger", func(c *Config) { c.Key = w.key("b") })
	refuses("another shard", func(c *Config) { c.Shard = "other" })
	refuses("create the shard first", func(c *Config) { c.Path, c.Shard = filepath.Join(t.TempDir(), "new", "file"), "other" })

	intact := must(os.ReadFile(a.config.Path))(t)
	damaged := func(data []byte, edit func(*bolt.Tx) error) {
		t.Helper()
		path := filepath.Join(t.TempDir(), "copy.db")
		if w.check(os.WriteFile(path, data, 0o600)); edit != nil {
			db := must(bolt.Open(path, 0o600, nil))(t)
			w.check(db.Update(edit))
			w.check(db.Close())
		}
		refuses(": damaged: ", func(c *Config) { c.Path = path })
	}
	damaged(bytes.ReplaceAll(intact, []byte("the last"), []byte("the lost")), nil)
	damaged(bytes.Repeat([]byte("text "), 10_000), nil)
	log := a.state.writers[0].log
	for _, key := range [][]byte{{recordTrust}, {recordCertificate}, entryKey(log, 1), entryKey(log, 2), logKey(recordLog, log)} {
		damaged(intact, func(tx *bolt.Tx) error { return tx.Bucket(bucket).Delete(key) })
	}
	a.reopen("a").sees("y", "the last")
}

func TestDamagedPagesAreRefused(t *testing.T) {
	const page, metaTransaction = 4096, 64
	w := newWorld(t)
	a := w.open("a")
	for i := range 100 {
		a.put(fmt.Sprint(i), "exported")
	}
	a.everything()
	w.check(a.Close())
	intact := must(os.ReadFile(a.config.Path))(t)
	for name, damage := range map[string]func([]byte) []byte{
		"one meta page":  func(data []byte) []byte { data[metaTransaction]++; return data },
		"the other":      func(data []byte) []byte { data[page+metaTransaction]++; return data },
		"cut to nothing": func([]byte) []byte { return nil },
		"a loop": func(data []byte) []byte {
			for at := 2 * page; at < len(data); at += page {
				if isBranch := binary.NativeEndian.Uint16(data[at+8:]) == 1; isBranch {
					copy(data[at+24:], data[at:at+8]) // its first child is itself
				}
			}
			return data
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := a.config
			config.Path = filepath.Join(t.TempDir(), "damaged.db")
			w.check(os.WriteFile(config.Path, damage(bytes.Clone(intact)), 0o600))
			if _, err := Open(t.Context(), config); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "re-key") {
				t.Fatal(err)
			}
		})
	}
}

func TestAMetaPageDamagedWhileOpenStopsTheReplica(t *testing.T) {
	w := newWorld(t)
	a := w.open("a")
	a.put("x", "exported")
	a.everything()
	var newest int64
	w.check(a.file.db.View(func(tx *bolt.Tx) error { newest = int64(tx.ID() % 2); return nil }))
	f := must(os.OpenFile(a.config.Path, os.O_WRONLY, 0))(t)
	_, err := f.WriteAt([]byte{0}, newest*4096+16)
	w.check(errors.Join(err, f.Close()))
	a.put("x", "over a hole")
	if err := a.Flush(); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "meta page") {
		t.Fatal(err)
	}
}

func TestAWriteThatACrashLosesForksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // whose clock stands still, so that no timer saves
		w := newWorld(t)
		a, b, _ := three(w)
		a.put("x", "flushed")
		w.check(a.Flush())
		a.put("x", "lost")
		must(b.Export(a.Summary()))(t)
		again := a.crash("a")
		again.sees("x", "flushed")
		again.put("x", "in its place")
		b.pull(again)
		b.sync()
		b.sees("x", "in its place")
		b.told()
	})
}
