package ledger

import (
	"bytes"
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/pacemaker"
	"github.com/hotgraph/hotgraph/qc"
)

// begin stands the ledger at the start of an epoch.
func (l *Ledger) begin(cluster *chain.Cluster) {
	n := len(cluster.Validators)
	l.cluster, l.limits = cluster, cluster.Limits
	l.tip, l.time, l.leaders = cluster.Genesis(), cluster.Start.Time, pacemaker.NewLeaders(n, (n-1)/3)
}

// enter follows the membership into its next epoch.
func (l *Ledger) enter(next *chain.Cluster) error {
	if next.Machine != l.cluster.Machine {
		if err := l.replaceMachine(next); err != nil {
			return err
		}
	}
	l.agents.Enter(next)
	l.begin(next)
	return nil
}

func (l *Ledger) newMachine(cluster *chain.Cluster) (chain.Machine, error) {
	machine, err := l.config.Machine(cluster.Machine)
	if err != nil {
		return nil, fmt.Errorf("epoch %d runs state machine %q: %w", cluster.Epoch, cluster.Machine, err)
	}
	return machine, nil
}

// replaceMachine hands the state to the next epoch's machine. A pipe would need a goroutine, so it goes through memory.
func (l *Ledger) replaceMachine(next *chain.Cluster) error {
	machine, err := l.newMachine(next)
	if err != nil {
		return err
	}
	var state bytes.Buffer
	if _, err = l.captureMachine().WriteTo(&state); err == nil {
		err = machine.Restore(&state)
	}
	if err != nil {
		return fmt.Errorf("hand the state of machine %q to %q for epoch %d: %w", l.cluster.Machine, next.Machine, next.Epoch, err)
	}
	l.machine = machine
	return nil
}

// HasAgents reports whether an organisation has agents.
func (l *Ledger) HasAgents(org string) bool { return l.agents.HasAgents(org) }

// Removed returns the members that have left, which the caller must not change.
func (l *Ledger) Removed() []membership.Removed { return l.members.Removed() }

// CheckRecovery refuses a cluster whose members could not take over this state.
func (l *Ledger) CheckRecovery(cluster *chain.Cluster) error { return l.members.CheckRecovery(cluster) }

// recoveredFrom reports whether cluster was founded on the state that this ledger has restored.
func (l *Ledger) recoveredFrom(cluster *chain.Cluster) bool {
	return cluster.Start.State != qc.Hash{} && cluster.Start.Height == l.tip.Height && cluster.ID != l.cluster.ID && cluster.Epoch == 1
}

// recover enters a cluster that takes over the state. Requests are bound to a cluster's id, so none can be repeated there.
func (l *Ledger) recover(cluster *chain.Cluster) error {
	if cluster.Start.Time < l.time {
		return fmt.Errorf("the recovered cluster starts at time %d, before the snapshot's last block at %d", cluster.Start.Time, l.time)
	}
	if err := l.members.Recover(cluster); err != nil {
		return fmt.Errorf("the recovered cluster's %w", err)
	}
	l.agents.Enter(cluster)
	l.repeats = newRepeats()
	l.begin(cluster)
	return nil
}
