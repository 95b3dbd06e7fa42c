package journal

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hotgraph/hotgraph/internal/durable"
)

// DraftPrefix starts the name of a file that is not complete yet. The journal's user removes those that a crash leaves.
const DraftPrefix = "draft-"

// Create makes a journal of one transaction, and its folder. If there is one, or one appears meanwhile, the error wraps [fs.ErrExist].
func Create(folder string, records []Record) error {
	if err := durable.MakeFolder(folder); err != nil {
		return err
	}
	found, err := numbers(folder)
	if err != nil {
		return err
	}
	path := filepath.Join(folder, AnchorName)
	if _, missing := os.Lstat(path); missing != nil && len(found) > 0 {
		return damaged("%s is missing, and %s is not", AnchorName, name(found[0]))
	}
	var first segmentHeader
	rand.Read(first.id[:])
	h, directory := lay(records, 0, segmentHeaderSize)
	err = createFile(path, append(first.encode(version), slices.Concat(h.parts(first.id, directory, records)...)...))
	if _, missing := os.Lstat(path); missing == nil && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", AnchorName, fs.ErrExist) // the process that came first has removed our draft
	}
	return err
}

// createFile gives a file its name only once it is whole. Unlike a rename, a link replaces nothing.
func createFile(path string, content []byte) error {
	folder := filepath.Dir(path)
	draft := filepath.Join(folder, DraftPrefix+rand.Text())
	if err := durable.Create(draft, content, 0o600); err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft) }() // one that stays does no harm
	if err := os.Link(draft, path); err != nil {
		return err
	}
	return durable.Sync(folder)
}

// Clone gives an empty folder on the same file system the journal as it is now, to be read but not resumed.
// It takes no room, since it shares segments that nothing writes any more.
func (j *Journal) Clone(folder string) error {
	shared := j.segments
	if j.tail != nil {
		if err := j.writable(); err != nil {
			return err
		}
		if j.last().length > segmentHeaderSize {
			if err := j.startSegment(); err != nil {
				return j.fail(err)
			}
		}
		shared = j.segments[:len(j.segments)-1]
	}
	for _, s := range shared {
		if err := os.Link(j.path(s.number), filepath.Join(folder, name(s.number))); err != nil {
			return err
		}
	}
	anchor, err := os.ReadFile(j.path(0)) // a link would share its lock
	if err != nil {
		return err
	}
	return durable.Create(filepath.Join(folder, AnchorName), anchor, 0o600)
}
