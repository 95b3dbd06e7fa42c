package memory

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

// backUp copies the replica's file as it is now.
func (p *peer) backUp() string {
	path := filepath.Join(p.w.TempDir(), "copy.db")
	p.w.check(os.WriteFile(path, must(os.ReadFile(p.config.Path))(p.w), 0o600))
	return path
}

func TestARestoredFileDoesNotForkAnAnchoredLog(t *testing.T) {
	w := newWorld(t)
	a, b, _ := three(w)
	old := a.backUp()
	a.put("x", "after the backup")
	a.sync()
	b.pull(a)
	restored := w.open("a", func(c *Config) { c.Path = old })
	w.want(restored.Put("x", nil), ErrIncomplete)
	restored.pull(b)
	restored.put("x", "goes on")
	restored.sync()
}

func TestSyncDoesNotTakeAnotherHistoryForItsOwn(t *testing.T) {
	w := newWorld(t)
	a, twin := w.open("a"), w.open("a")
	a.put("x", "1")
	a.put("x", "2")
	a.sync()
	twin.put("y", "never anchored")
	w.want(twin.Sync(t.Context()), ErrIncomplete)
}

func TestAShortNameIsOfTheAgentsOwnOrganisation(t *testing.T) {
	w := newWorld(t)
	b := w.open("b")
	w.check(b.Close())
	config := b.config
	config.Shard = "notes"
	_, err := Open(t.Context(), config)
	w.want(err, chain.ErrNotFound)
}
