package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/qc"
)

func TestJoiningAClusterThatTheKeyHasLeftIsALoss(t *testing.T) {
	dir := newUsed(t).dir
	join := func(id qc.Hash, lost string) {
		t.Helper()
		must(t, errors.Join(os.RemoveAll(filepath.Join(dir, DataFolder)), Expect(dir, id)))
		s, err := Open(dir, id)
		must(t, err)
		defer s.Close()
		wantLost(t, s, lost)
	}
	join(qc.Hash{2}, "")
	join(qc.Hash{3}, "")
	join(qc.Hash{2}, "has been used")
}

func TestSettingAsideGoesOnAfterACrash(t *testing.T) {
	s := fresh(t)
	left := candidate(t, s, 9)
	must(t, s.Close())
	aside, err := SetAside(s.dir(), cluster)
	must(t, err)
	kept := filepath.Join(aside, DataFolder, snapshotName(left))
	for _, name := range []string{"journal-1", snapshotName(left)} { // as after the anchor's removal
		must(t, os.Link(filepath.Join(aside, DataFolder, name), filepath.Join(s.files.folder, name)))
	}

	first := handover(1, 7)
	first.Next.ID = qc.Hash{2}
	_, err = SetAside(s.dir(), cluster)
	must(t, errors.Join(err, Seed(s.dir(), first, strings.NewReader("state"))))
	_, err = os.Stat(kept)
	must(t, err)
}

func TestInterruptedSettingAsideDoesNotStopAStart(t *testing.T) {
	u := newUsed(t)
	aside, err := SetAside(u.dir, cluster)
	must(t, errors.Join(err, os.Link(filepath.Join(aside, DataFolder, filepath.Base(u.path)), u.path)))
	wantLost(t, open(t, u.dir), "has been used")
}
