package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/qc"
)

// asides returns the last folder that holds old data of a cluster, or "", and the name of the next.
// They lie inside the data folder, which may be a file system of its own.
func asides(dir string, cluster qc.Hash) (last, next string) {
	for n := 1; ; n++ {
		last, next = next, filepath.Join(dir, DataFolder, fmt.Sprintf("%s%s-%d", asidePrefix, cluster.Short(), n))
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
	if hasNoData(folder) {
		return "", removeLeftovers(folder)
	}
	paths, err := stateFiles(folder)
	if err := errors.Join(CheckFree(dir), err); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(folder, draftPrefix)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	inner := filepath.Join(scratch, DataFolder)
	if err := errors.Join(durable.MakeFolder(inner), linkInto(inner, paths)); err != nil {
		return "", err
	}
	_, aside := asides(dir, cluster)
	if err := errors.Join(os.Rename(scratch, aside), durable.Sync(folder)); err != nil {
		return "", err
	}
	for _, path := range paths {
		if err := errors.Join(os.Remove(path), durable.Sync(folder)); err != nil {
			return "", err
		}
	}
	return aside, nil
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
