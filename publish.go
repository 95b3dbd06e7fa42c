package hotgraph

import (
	"slices"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// publish shows the replica's status to other goroutines, and logs what an operator should know.
func (n *Node) publish(s replica.Status) {
	was, _ := n.standing.get()
	if s.Position == was.Position && proofs(s) == proofs(was) && s.Halt == was.Halt && slices.Equal(s.Holds, was.Holds) {
		return
	}
	n.standing.set(s)
	for _, e := range s.Evidence[len(was.Evidence):] {
		n.log.Warn("a validator has signed twice: see hsnode evidence list", "culprit", culprit(s, e), "kind", e.A.Kind.String(), "view", e.A.View)
	}
	switch {
	case s.Lost && !was.Lost:
		n.log.Warn(n.forgetful(s).Error())
	case was.Lost && !s.Lost && s.Epoch.Votes():
		n.log.Info("it is safe to vote again", "view", s.View)
	}
	switch {
	case s.Fetching && !was.Fetching:
		n.log.Info("fetching a snapshot", "height", s.Final)
	case was.Fetching && s.Snapshot != was.Snapshot:
		n.log.Info("caught up to a snapshot", "height", s.Snapshot)
	}
	switch now := condition(s); now {
	case condition(was):
	case "":
		n.log.Info("a commit has settled the hold")
	case client.HoldAmbiguous:
		n.log.Warn(alarm(s).Error())
	default:
		n.log.Error(alarm(s).Error())
	}
}
