package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/qc"
)

// An amendment makes a command's change to the next epoch's file. It makes none if that is in force already.
type amendment func(state *membership.State, next *chain.Cluster, args []string) error

func forceFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("force", false, "go ahead even if the cluster may then stand still")
}

// proposing makes command propose an amendment.
func (a *app) proposing(command *cobra.Command, amend amendment) *cobra.Command {
	force := forceFlag(command)
	command.RunE = a.dialled(func(ctx context.Context, s *session, args []string) error {
		for tries := 1; ; tries++ {
			state, err := ask(ctx, s, s.Members)
			if err != nil {
				return err
			}
			now, next := state.Next(s.Cluster()), state.Next(s.Cluster())
			if err := amend(state, next, args); err != nil {
				return err
			}
			if len(changes(now, next)) == 0 {
				return a.print(unchangedReport{Epoch: state.Cluster.Epoch, InForce: true})
			}
			// The epoch may end under us, as it does when a joining follower has caught up.
			p, err := a.propose(ctx, s, now, next, *force)
			if err == nil {
				return a.conclude(ctx, s, proposalReport{Proposal: *p, Epoch: next.Epoch, Changes: changes(now, next)})
			}
			if !errors.Is(err, membership.ErrStaleEpoch) || tries == 3 {
				return err
			}
		}
	})
	return command
}

func (a *app) propose(ctx context.Context, s *session, now, next *chain.Cluster, force bool) (*membership.Proposal, error) {
	started := *next
	started.Start.Height = 1 // the cluster fills it in
	if err := started.Validate(); err != nil {
		return nil, fmt.Errorf("the cluster file would not be valid: %w", err)
	}
	if err := s.guard(ctx, now, next, force); err != nil {
		return nil, err
	}
	send := func(ctx context.Context) (*membership.Proposal, error) { return s.Propose(ctx, next) }
	p, err := ask(ctx, s, send)
	// Only the registry knows whether an organisation without members has agents.
	if no, ok := errors.AsType[*membership.Error](err); ok && len(next.Agents) == 1 && no.Name == next.Agents[0].Org+"/"+next.Agents[0].Name {
		a.stderr.say("The card's admin is left out, since its organisation has agents or its key is in use.")
		next.Agents = nil
		return ask(ctx, s, send)
	}
	return p, err
}

// guard refuses a change after which the cluster could not commit, and so could not undo it.
func (s *session) guard(ctx context.Context, now, next *chain.Cluster, force bool) error {
	if force {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, min(s.timeout, statusPatience))
	defer cancel()
	if err := viable(now, next, s.Status(ctx)); err != nil {
		return fmt.Errorf("%w.\nA cluster without a quorum cannot even undo the change. If you know better, add --force", err)
	}
	return nil
}

func viable(now, next *chain.Cluster, statuses []client.Status) error {
	var absent []string
	for _, v := range next.Validators {
		var status client.Status
		if i := slices.IndexFunc(statuses, func(s client.Status) bool { return s.Name == v.Name }); i >= 0 {
			status = statuses[i]
		}
		switch old := seat(now, v.Name); {
		case !status.Up || status.Halted:
			absent = append(absent, v.Name+" is down")
		case !status.Signing:
			absent = append(absent, v.Name+" is not signing")
		case old == nil || old.PeerAddress != v.PeerAddress:
			absent = append(absent, v.Name+" has yet to move")
		case next.Machine != now.Machine && !slices.Contains(status.Machines, next.Machine):
			absent = append(absent, fmt.Sprintf("%s cannot run machine %q", v.Name, next.Machine))
		}
	}
	if n := len(next.Validators); n-len(absent) < qc.Quorum(n) {
		return fmt.Errorf("after this change %d of %s could vote, and a quorum is %d: %s",
			n-len(absent), count(n, "validator"), qc.Quorum(n), strings.Join(absent, ", "))
	}
	return nil
}

// conclude prints what came of a proposal. If that was accepted, it first waits until its epoch has committed something.
func (a *app) conclude(ctx context.Context, s *session, r proposalReport) error {
	if !r.Accepted {
		return a.print(r)
	}
	_, err := ask(ctx, s, func(ctx context.Context) (*membership.State, error) {
		for {
			if state, err := s.Members(ctx); err != nil || state.Cluster.Epoch >= r.Epoch {
				return state, err
			}
		}
	})
	if r.InForce = err == nil; err != nil {
		err = fmt.Errorf("the change is accepted, but its epoch has committed nothing yet: %w", err)
	}
	return errors.Join(a.print(r), err)
}

// onProposal makes command act on the proposal that its argument names. open is that proposal, if it is open.
func (a *app) onProposal(command *cobra.Command,
	act func(ctx context.Context, s *session, id qc.Hash, now *chain.Cluster, open *membership.Proposal) (*membership.Proposal, error),
) *cobra.Command {
	var id qc.Hash
	command.Args = cobra.MatchAll(arguments("ID"), func(_ *cobra.Command, args []string) error {
		// A proposer could make another proposal that starts with the same few digits.
		if err := id.UnmarshalText([]byte(args[0])); err != nil {
			return usagef("%q is not a proposal's id: give all 64 digits, as 'hsnode member list' shows them", args[0])
		}
		return nil
	})
	command.RunE = a.dialled(func(ctx context.Context, s *session, _ []string) error {
		state, err := ask(ctx, s, s.Members)
		if err != nil {
			return err
		}
		var r proposalReport
		var open *membership.Proposal
		now := state.Next(s.Cluster())
		if i := slices.IndexFunc(state.Proposals, func(p membership.Proposal) bool { return p.ID == id }); i >= 0 {
			open = &state.Proposals[i]
			r = newProposalReport(*open, now)
		}
		p, err := act(ctx, s, id, now, open)
		if err != nil {
			return err
		}
		r.Proposal = *p
		return a.conclude(ctx, s, r)
	})
	return command
}

func (a *app) approveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "approve ID",
		Short:   "Approve a proposal for your organisation",
		Long:    "Approve a proposal, and show what it changes. Read that first in 'hsnode member list'.",
		Example: `  hsnode member approve ID`,
	}
	force := forceFlag(command)
	return a.onProposal(command, func(ctx context.Context, s *session, id qc.Hash, now *chain.Cluster, open *membership.Proposal) (*membership.Proposal, error) {
		switch {
		case open == nil: // the cluster says what became of it
		case open.Next == nil && !*force:
			return nil, errors.New("the open proposals are too large to show this one: have others withdrawn, or approve it unseen with --force")
		default:
			if err := s.guard(ctx, now, open.Next, *force); err != nil {
				return nil, err
			}
		}
		return ask(ctx, s, func(ctx context.Context) (*membership.Proposal, error) { return s.Approve(ctx, id) })
	})
}

func (a *app) withdrawCommand() *cobra.Command {
	return a.onProposal(&cobra.Command{
		Use:     "withdraw ID",
		Short:   "Take back your organisation's approval, and its proposal unless another approves that",
		Example: `  hsnode member withdraw ID`,
	}, func(ctx context.Context, s *session, id qc.Hash, _ *chain.Cluster, _ *membership.Proposal) (*membership.Proposal, error) {
		return ask(ctx, s, func(ctx context.Context) (*membership.Proposal, error) { return s.Withdraw(ctx, id) })
	})
}
