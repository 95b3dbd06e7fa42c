package hotgraph

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// alarm describes a halt or the oldest hold, with what to do. It is nil if there is neither.
// The log, the status and clients' errors all use its words.
func (n *Node) alarm(s replica.Status) error {
	switch {
	case s.Halt != nil && s.Halt.Fork == nil:
		return fmt.Errorf("%w: other validators attest other results for height %d than this one computed. "+
			"Check that it runs the same build on sound hardware, and restart it", client.ErrHalted, s.Halt.Diverged)
	case s.Halt != nil:
		fork, signers := s.Halt.Fork, ""
		if both := fork.DoubleSigners(); len(both) > 0 {
			signers = ", and " + strings.Join(n.cluster.Names(both), ", ") + " signed both"
		}
		return fmt.Errorf("%w: more than %d of the validators have lied: blocks %s of view %d and %s of view %d are certified and conflict%s. "+
			"Save the proof with hsnode evidence list --json, and found a new cluster without the liars",
			client.ErrHalted, n.set.Faulty(), fork.A.Hash.Short(), fork.A.View, fork.B.Hash.Short(), fork.B.View, signers)
	case len(s.Holds) == 0:
		return nil
	}
	hold := s.Holds[0]
	kind, advice := client.ErrHold, "The next commit settles it, and no action is needed unless it lasts"
	if hold.Suspected {
		kind, advice = client.ErrSuspected, "Local reads are refused until a commit settles it: bring a quorum back, and see hsnode evidence list"
	}
	e := hold.Evidence
	return fmt.Errorf("%w: %s signed a %v for both %s and %s in view %d, whose block %s is certified by %s but not final. %s",
		kind, n.cluster.Validators[e.Culprit()].Name, e.A.Kind, e.A.Hash.Short(), e.B.Hash.Short(), hold.QC.View,
		hold.QC.Hash.Short(), strings.Join(n.cluster.Names(hold.QC.Signers.List()), ", "), advice)
}

func condition(s replica.Status) string {
	switch {
	case s.Halt != nil:
		return client.Halt
	case len(s.Holds) == 0:
		return ""
	case s.Holds[0].Suspected:
		return client.SafetyViolationSuspected
	}
	return client.HoldAmbiguous
}

// obstacle returns a reason why a request may get no answer, or nil.
func (n *Node) obstacle() error {
	s, _ := n.standing.get()
	if err := n.alarm(s); err != nil {
		return err
	}
	return n.cutOff()
}

func (n *Node) cutOff() error {
	if reached := n.mesh.Reachable() + 1; reached < n.set.Quorum() {
		return fmt.Errorf("%w: only %d of %d validators are in reach, and a quorum is %d", client.ErrUnavailable, reached, n.set.Size(), n.set.Quorum())
	}
	return nil
}

// unreadable returns why local reads are refused, or nil.
func (n *Node) unreadable() error {
	if err := n.stopped(); err != nil {
		return err
	}
	if s, _ := n.standing.get(); s.Halt != nil || condition(s) == client.SafetyViolationSuspected {
		return n.alarm(s)
	}
	return nil
}

func (n *Node) status() *client.Status {
	s, _ := n.standing.get()
	n.state.RLock()
	tip := n.state.ledger.History().Statement()
	n.state.RUnlock()
	problem := n.obstacle()
	if problem == nil && s.Behind {
		problem = errors.New("it is catching up")
	}
	status := &client.Status{
		Name: n.Name(), Up: true, Ready: n.unreadable() == nil && n.cutOff() == nil && !s.Behind,
		Epoch: n.set.Epoch, View: s.View, Height: tip.Height, Digest: tip.Hash, Peers: n.mesh.Reachable(),
		Halted: s.Halt != nil, Condition: condition(s), Culprits: n.culprits(s),
	}
	if problem != nil {
		status.Problem = problem.Error()
	}
	return status
}

func (n *Node) culprits(s replica.Status) []string {
	var culprits []int
	for _, e := range s.Evidence {
		culprits = append(culprits, e.Culprit())
	}
	if fork := forkOf(s); fork != nil {
		culprits = append(culprits, fork.DoubleSigners()...)
	}
	slices.Sort(culprits)
	return n.cluster.Names(slices.Compact(culprits))
}

func forkOf(s replica.Status) *equivocation.Fork {
	if s.Halt == nil {
		return nil
	}
	return s.Halt.Fork
}

// proofs counts what a dossier would hold. It never falls.
func proofs(s replica.Status) int {
	if forkOf(s) != nil {
		return len(s.Evidence) + 1
	}
	return len(s.Evidence)
}

func (n *Node) dossier(s replica.Status) *equivocation.Dossier {
	return equivocation.NewDossier(chain.Lineage{{Next: n.cluster}}, s.Evidence, forkOf(s))
}

// publish shows the replica's status to other goroutines, and logs what an operator should know.
func (n *Node) publish(s replica.Status) {
	was, _ := n.standing.get()
	if s.View == was.View && s.Behind == was.Behind && proofs(s) == proofs(was) && s.Halt == was.Halt && slices.Equal(s.Holds, was.Holds) {
		return
	}
	n.standing.set(s)
	for _, e := range s.Evidence[len(was.Evidence):] {
		n.log.Warn("a validator has signed twice: see hsnode evidence list",
			"culprit", n.cluster.Validators[e.Culprit()].Name, "kind", e.A.Kind.String(), "view", e.A.View)
	}
	switch now := condition(s); now {
	case condition(was):
	case "":
		n.log.Info("a commit has settled the hold")
	case client.HoldAmbiguous:
		n.log.Warn(n.alarm(s).Error())
	default:
		n.log.Error(n.alarm(s).Error())
	}
}
