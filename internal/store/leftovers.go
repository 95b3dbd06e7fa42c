package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/journal"
)

const (
	// draftPrefix starts the name of whatever is not complete yet, or is being deleted.
	draftPrefix = journal.DraftPrefix
	// incomingPrefix starts that of a folder in which data is assembled, and asidePrefix that of one with old data.
	incomingPrefix = draftPrefix + "incoming-"
	asidePrefix    = "old-"
)

// hasNoData reports whether a data folder is known to lack the journal's anchor, which comes last and goes first.
func hasNoData(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, journal.AnchorName))
	return errors.Is(err, fs.ErrNotExist)
}

func holdsState(name string) bool {
	_, snapshot := parseSnapshotName(name)
	return snapshot || journal.IsSegment(name)
}

// stateFiles lists a data folder's journal and snapshots. The anchor sorts first.
func stateFiles(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if holdsState(entry.Name()) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths, err
}

// linkInto durably gives files second names in a folder. It replaces nothing.
func linkInto(folder string, paths []string) error {
	for _, path := range paths {
		if err := os.Link(path, filepath.Join(folder, filepath.Base(path))); err != nil {
			return err
		}
	}
	return durable.Sync(folder)
}

// removeLeftovers clears a folder that has no data of the files that were on their way in, or aside, when a crash came.
// It knows them by their second names, so it takes nothing from data that has merely lost its anchor.
func removeLeftovers(folder string) error {
	paths, err := stateFiles(folder)
	if errors.Is(err, fs.ErrNotExist) || !hasNoData(folder) {
		return nil
	}
	if len(paths) == 0 {
		return err
	}
	entries, err := os.ReadDir(folder)
	for _, path := range paths {
		left, _ := os.Lstat(path)
		if slices.ContainsFunc(entries, func(other fs.DirEntry) bool { return os.SameFile(left, twin(other.Name(), path)) }) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return errors.Join(err, durable.Sync(folder))
}

// twin returns the file that stands for path in a folder beside it, if that holds incoming or old data, or else nil.
func twin(beside, path string) (info fs.FileInfo) {
	folder, name := filepath.Split(path)
	switch {
	case strings.HasPrefix(beside, incomingPrefix):
		info, _ = os.Lstat(filepath.Join(folder, beside, name))
	case strings.HasPrefix(beside, asidePrefix):
		info, _ = os.Lstat(filepath.Join(folder, beside, DataFolder, name))
	}
	return info
}

// removeDrafts removes what interrupted work has left in a folder.
func removeDrafts(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			_ = os.RemoveAll(filepath.Join(folder, entry.Name())) // one that stays does no harm
		}
	}
	return err
}
