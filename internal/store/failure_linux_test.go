package store

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/qc"
)

// divert points this test's descriptor of a file at a device, until it is mended.
// Writing to /dev/full finds no space; writing to /dev/null works, and syncing it fails.
func divert(t *testing.T, path, device string) (mend func()) {
	path, err := filepath.EvalSymlinks(path)
	must(t, err)
	links, err := filepath.Glob("/proc/self/fd/*")
	must(t, err)
	for _, link := range links {
		if target, _ := os.Readlink(link); target == path {
			fd, err := strconv.Atoi(filepath.Base(link))
			must(t, err)
			original, err := syscall.Dup(fd)
			must(t, err)
			file, err := os.OpenFile(device, os.O_RDWR, 0)
			must(t, err)
			must(t, errors.Join(syscall.Dup3(int(file.Fd()), fd, 0), file.Close()))
			return func() { must(t, errors.Join(syscall.Dup3(original, fd, 0), syscall.Close(original))) }
		}
	}
	t.Fatalf("%s is not open", path)
	return nil
}

func TestFailedDiskFailsAllLaterWrites(t *testing.T) {
	database := filepath.Join(DataFolder, "journal-1")
	for name, c := range map[string]struct {
		file, device string
		cause        error
		voted        uint64
	}{
		"failed sync":          {database, "/dev/null", syscall.EINVAL, 1},
		"full disk":            {database, "/dev/full", syscall.ENOSPC, 1},
		"no room for the mark": {MarkFile, "/dev/full", syscall.ENOSPC, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := fresh(t)
			sign(t, s)
			mend := divert(t, filepath.Join(s.dir(), c.file), c.device)
			wantError(t, s.Write([]replica.Write{&consensus.State{Voted: 2}}), c.cause, "cannot write")
			mend()
			wantError(t, s.Write([]replica.Write{&consensus.State{Voted: 3}}), c.cause, "cannot write")
			_, err := s.WriteSnapshot(1, strings.NewReader("state"))
			wantError(t, err, c.cause, "cannot write")
			s = reopen(t, s)
			wantLost(t, s, "")
			if saved, err := s.Saved(); err != nil || saved.State.Voted != c.voted {
				t.Fatalf("got %+v (error: %v)", saved.State, err)
			}
		})
	}
}

func TestFailedDiskAbandonsAFetch(t *testing.T) {
	s, chunk := fresh(t), []byte("state")
	m := &snapshot.Manifest{Height: 1, Chunks: []qc.Hash{snapshot.Sum(chunk)}}
	for device, cause := range map[string]error{"/dev/null": syscall.EINVAL, "/dev/full": syscall.ENOSPC} {
		must(t, s.PutChunk(m, 0, chunk))
		divert(t, s.fetched.file.Name(), device)
		wantError(t, s.SealSnapshot(m), cause, "height 1")
		wantError(t, s.SealSnapshot(m), nil, "lacks chunks")
		wantFiles(t, s)
	}
	sign(t, s)
}

func TestFullDiskNamesTheCure(t *testing.T) {
	s := fresh(t)
	divert(t, s.tail(t), "/dev/full")
	wantError(t, s.Write([]replica.Write{&consensus.State{Voted: 1}}), syscall.ENOSPC, "make room")
}
