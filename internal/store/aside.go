package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/qc"
)

// asides returns the last folder that holds old data of a cluster, or "", and the name of the next.
// They lie inside the data folder, which may be a file system of its own.
func asides(dir string, cluster qc.Hash) (last, next string) {
	for n := 1; ; n++ {
		last, next = next, filepath.Join(dir, DataFolder, fmt.Sprintf("old-%s-%d", cluster.Short(), n))
		if _, err := os.Lstat(next); err != nil {
			return last, next
		}
	}
}

// Aside returns the folder in which [SetAside] last put data of this cluster, or "". [OpenReadOnly] opens it.
func Aside(dir string, cluster qc.Hash) string {
	last, _ := asides(dir, cluster)
	return last
}

// SetAside moves a stopped validator's data, which is of the given cluster, to a new folder, and returns that.
// It returns "" if there is no data. At every moment the data is whole in one of the two places.
func SetAside(dir string, cluster qc.Hash) (string, error) {
	folder := filepath.Join(dir, DataFolder)
	if _, err := os.Lstat(filepath.Join(folder, journal.AnchorName)); errors.Is(err, fs.ErrNotExist) {
		return "", finishAside(folder, Aside(dir, cluster))
	}
	names, err := stateFiles(folder)
	if err := errors.Join(CheckFree(dir), err); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(folder, draftPrefix)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	inner := filepath.Join(scratch, DataFolder)
	err = durable.MakeFolder(inner)
	for _, name := range names {
		err = errors.Join(err, os.Link(filepath.Join(folder, name), filepath.Join(inner, name)))
	}
	if err := errors.Join(err, durable.Sync(inner)); err != nil {
		return "", err
	}
	_, aside := asides(dir, cluster)
	if err := errors.Join(os.Rename(scratch, aside), durable.Sync(folder)); err != nil {
		return "", err
	}
	for _, name := range names {
		if err := errors.Join(os.Remove(filepath.Join(folder, name)), durable.Sync(folder)); err != nil {
			return "", err
		}
	}
	return aside, nil
}

// finishAside removes the files that a crash has left in a data folder, and that aside holds too.
func finishAside(folder, aside string) error {
	if aside == "" {
		return nil
	}
	names, err := stateFiles(folder)
	for _, name := range names {
		left, _ := os.Stat(filepath.Join(folder, name))
		if kept, _ := os.Stat(filepath.Join(aside, DataFolder, name)); os.SameFile(left, kept) {
			err = errors.Join(err, os.Remove(filepath.Join(folder, name)))
		}
	}
	return err
}

func holdsState(name string) bool {
	_, snapshot := parseSnapshotName(name)
	return snapshot || journal.IsSegment(name)
}

// stateFiles lists a data folder's journal and snapshots. The anchor sorts first, so it goes first: there is data for as long as it has its name.
func stateFiles(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if holdsState(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// Expect lets a key that the mark ties to another cluster start in this one without data, and sign at once.
// It leaves alone a mark that is missing or damaged, or says that the key has been used in this cluster.
func Expect(dir string, cluster qc.Hash) error {
	m, err := readMark(filepath.Join(dir, MarkFile))
	if err != nil || m.cluster == cluster || m.cluster == (qc.Hash{}) || m.former.has(cluster) {
		return err
	}
	return replaceMark(dir, m.then(newID(), cluster, 0))
}
