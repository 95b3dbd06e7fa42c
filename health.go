package hotgraph

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// alarm describes a halt or the oldest hold, with what to do. It is nil if there is neither.
// The log, the status and clients' errors all use its words.
func alarm(s replica.Status) error {
	cluster, set := s.Epoch.Cluster, s.Epoch.Set
	switch {
	case s.Halt != nil && s.Halt.Fork == nil:
		return fmt.Errorf("%w: other validators attest other results for height %d than this one computed. "+
			"Check that it runs the same build on sound hardware, and restart it", client.ErrHalted, s.Halt.Diverged)
	case s.Halt != nil:
		fork, signers := s.Halt.Fork, ""
		if both := fork.DoubleSigners(); len(both) > 0 {
			signers = ", and " + strings.Join(cluster.Names(both), ", ") + " signed both"
		}
		return fmt.Errorf("%w: more than %d of the validators have lied: blocks %s of view %d and %s of view %d are certified and conflict%s. "+
			"Save the proof with hsnode evidence list --json, and found a new cluster without the liars with hsnode recover",
			client.ErrHalted, set.Faulty(), fork.A.Hash.Short(), fork.A.View, fork.B.Hash.Short(), fork.B.View, signers)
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
		kind, cluster.Validators[e.Culprit()].Name, e.A.Kind, e.A.Hash.Short(), e.B.Hash.Short(), hold.QC.View,
		hold.QC.Hash.Short(), strings.Join(cluster.Names(hold.QC.Signers.List()), ", "), advice)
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
	if err := alarm(s); err != nil {
		return err
	}
	if s.Lost {
		return fmt.Errorf("%w: %w", client.ErrUnavailable, n.forgetful(s))
	}
	return n.cutOff()
}

func (n *Node) cutOff() error {
	s := n.session()
	if s.Self < 0 {
		return fmt.Errorf("%w: none of its keys is a member's in epoch %d: it has been removed or re-keyed, or waits to be admitted with hsnode member add",
			client.ErrUnavailable, s.Set.Epoch)
	}
	reached := s.validatorsReached()
	if s.Votes() {
		reached++
	}
	if reached < s.Set.Quorum() {
		return fmt.Errorf("%w: only %d of %d validators are in reach, and a quorum is %d", client.ErrUnavailable, reached, s.Set.Size(), s.Set.Quorum())
	}
	return nil
}

// forgetful says why a validator does not vote, and when it will again.
func (n *Node) forgetful(s replica.Status) error {
	until := "until the other validators have committed a block without it; if too few are left, found a new cluster with hsnode recover"
	switch set := s.Epoch.Set; {
	case set.Size() == 1:
		until = "again, since no other validator can tell it what it signed: found a new cluster on this state with hsnode recover"
	case set.Faulty() == 0:
		until = "until a validator with sound data has told it where the cluster stands"
	}
	return fmt.Errorf("it may have forgotten what it signed (%s), and does not vote %s",
		cmp.Or(n.store.LostBecause(), "a peer holds a signature that its data lacks"), until)
}

// unreadable returns why local reads are refused, or nil.
func (n *Node) unreadable() error {
	if err := n.refusing(); err != nil {
		return err
	}
	switch s, _ := n.standing.get(); {
	case s.Halt != nil || condition(s) == client.SafetyViolationSuspected:
		return alarm(s)
	case s.Epoch.Self < 0:
		return n.cutOff()
	case s.Fetching || s.Final < s.Epoch.Set.Height:
		return fmt.Errorf("%w: it is catching up", client.ErrUnavailable)
	}
	return nil
}

func (n *Node) status() *client.Status {
	s, _ := n.standing.get()
	var tip qc.Statement
	n.state.RLock()
	if l := n.state.ledger; l != nil {
		tip = l.History().Statement()
	}
	n.state.RUnlock()
	problem, unready := n.obstacle(), n.Ready()
	switch {
	case problem != nil:
	case s.Fetching:
		problem = errors.New("it is catching up, from a snapshot")
	case s.Behind:
		problem = errCatchingUp
	default:
		problem = unready
	}
	in := n.session()
	status := &client.Status{
		Name: in.me.Name, Role: in.role(), Up: true, Signing: s.Signing, Ready: unready == nil,
		Epoch: in.Set.Epoch, View: s.View, Height: tip.Height, Digest: tip.Hash, Snapshot: s.Snapshot,
		Machines: n.machines.names(), Peers: in.validatorsReached(),
		Halted: s.Halt != nil, Condition: condition(s), Culprits: culprits(s),
		Leader: s.Epoch.Cluster.Validators[s.Leader].Name,
	}
	status.Operations, status.Requests, status.RequestTime = n.metrics.Totals()
	if problem != nil {
		status.Problem = problem.Error()
	}
	return status
}
