package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/internal/journal"
	"github.com/hotgraph/hotgraph/qc"
)

// waysOn are what an operator may do next with a folder that has no data. paths are those of a backup.
func waysOn(t *testing.T, paths []string) map[string]func(dir string) error {
	first := handover(1, 7)
	first.Next.ID = qc.Hash{2}
	return map[string]func(string) error{
		"restore": func(dir string) error { return importFiles(t, dir, paths) },
		"recover": func(dir string) error { return Seed(dir, first, strings.NewReader("state")) },
		"start": func(dir string) error {
			s, err := Open(dir, cluster)
			if err != nil {
				return err
			}
			wantFiles(t, s)
			return s.Close()
		},
	}
}

func TestInterruptedImportIsNotInTheWay(t *testing.T) {
	_, source := filled(t)
	paths, err := source.paths()
	must(t, err)
	for name, goOn := range waysOn(t, paths) {
		t.Run(name, func(t *testing.T) {
			dir := newFolder(t)
			folder := filepath.Join(dir, DataFolder)
			scratch := filepath.Join(folder, incomingPrefix+"1")
			must(t, os.MkdirAll(scratch, 0o700))
			var incoming []string
			for _, path := range paths {
				incoming = append(incoming, filepath.Join(scratch, filepath.Base(path)))
				must(t, os.WriteFile(incoming[len(incoming)-1], read(t, path), 0o600))
			}
			must(t, errors.Join(linkInto(folder, incoming[1:]), goOn(dir)))
		})
	}
}

func TestFailedImportLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	err := assemble(dir, func(scratch string) ([]string, error) {
		segment := filepath.Join(scratch, "journal-1")
		return []string{filepath.Join(scratch, journal.AnchorName), segment}, os.WriteFile(segment, nil, 0o600)
	})
	wantError(t, err, fs.ErrNotExist, journal.AnchorName)
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Fatalf("the folder holds %v (error: %v)", left, err)
	}
}

// A backup gives the files second names too, but is no reason to give up the first.
func TestFilesOfAnInterruptedBackupStay(t *testing.T) {
	s := fresh(t)
	sign(t, s)
	scratch, err := os.MkdirTemp(s.files.folder, draftPrefix)
	must(t, errors.Join(err, s.journal.Clone(scratch), s.Close(), os.Remove(s.segments(t)[0])))
	_, err = Open(s.dir(), cluster)
	wantError(t, err, ErrDamaged, "journal-1 is not")
}
