package recovery

import (
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/qc"
)

// Install moves the source's folder to a cluster that was founded on the state, and returns where its old data is.
// If it is cut short, the same recovery can be run again.
func (s *State) Install(cluster *chain.Cluster) (aside string, err error) {
	folder, saved := s.source.folder, s.source.saved
	if old := folder.Cluster; old.Start.State != (qc.Hash{}) && saved.Height == old.Start.Height && !saved.Lost {
		// Or a command that is repeated would found a further cluster, which the others know nothing of.
		return "", fmt.Errorf("%q is recovered already, into a cluster that has committed nothing yet: start it. "+
			"To choose again, first put back the %s that lies with the old data", folder.Dir, home.ClusterFile)
	}
	return move(folder, cluster, func() error {
		if err := store.Seed(folder.Dir, &chain.Handover{Next: cluster}, s.ledger.Snapshot()); err != nil {
			return fmt.Errorf("%w\nThe old data is set aside and whole: mend that, and run the same recovery again", err)
		}
		return s.source.noteIfLost()
	})
}

func (s *Source) noteIfLost() error {
	seeded, err := store.OpenReadOnly(s.folder.Dir)
	if err != nil {
		return err
	}
	if reason := seeded.LostBecause(); reason != "" {
		s.note("it will not vote until that is safe, since %s. A lone validator must recover once more", reason)
	}
	return seeded.Close()
}

// Join moves a folder to a cluster that others have recovered, and returns where its old data is, if it had any.
// The member fetches the state from its peers.
func Join(folder *home.Validator, cluster *chain.Cluster) (aside string, err error) {
	if cluster.Start.State == (qc.Hash{}) {
		return "", errors.New("the cluster file to join is not the one that a recovery wrote")
	}
	if _, err := cluster.Set(); err != nil {
		return "", err
	}
	return move(folder, cluster, func() error { return store.Expect(folder.Dir, cluster.ID) })
}

// move sets a folder's data aside, has fill prepare it for a cluster, and gives it that cluster's file.
func move(folder *home.Validator, cluster *chain.Cluster, fill func() error) (aside string, err error) {
	if folder.MemberOf(cluster) == nil {
		return "", fmt.Errorf("none of the keys in %q is a member's in the new cluster: keep this member, or give its card", folder.Dir)
	}
	held, old := folder.Cluster.ID, folder.Cluster
	opened := false
	// Data that does not open is set aside too, under the cluster that the folder names.
	if disk, err := store.OpenReadOnly(folder.Dir); err == nil {
		held, opened = disk.Cluster(), true
		if err := disk.Close(); err != nil {
			return "", err
		}
	}
	if opened && held == cluster.ID {
		return store.Aside(folder.Dir, old.ID), folder.Adopt(cluster)
	}
	if left := store.Aside(folder.Dir, cluster.ID); left != "" {
		return "", fmt.Errorf("this member has left that cluster before, and %q says what it signed there: it could sign twice. "+
			"Choose another height or other members", left)
	}
	if aside, err = store.SetAside(folder.Dir, held); err == nil && aside != "" && held == old.ID {
		err = home.PutCluster(aside, old)
	}
	if err == nil {
		err = fill()
	}
	if err != nil {
		return "", err
	}
	if aside == "" {
		aside = store.Aside(folder.Dir, old.ID)
	}
	return aside, folder.Adopt(cluster)
}
