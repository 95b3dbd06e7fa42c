package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/membership"
)

func (a *app) memberCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "member",
		Short: "Change the validators, their keys and addresses, and the limits",
		Long: `One organisation proposes a change, and it takes effect, as a new epoch, once the
organisations of a quorum of validators have approved it. They do so with 'approve',
or by giving the same command. All but list and export take an admin's key.

Clients follow the epochs by themselves, from the cluster file that they have.`,
		Example: `  hsnode member add cards/delta1.json
  hsnode member list
  hsnode member approve ID --key admin-org1.key`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("say what to do: add, remove, rekey, set, approve, withdraw, list or export")
		},
	}
	command.AddCommand(a.memberAddCommand(), a.memberRemoveCommand(), a.memberRekeyCommand(), a.memberSetCommand(),
		a.approveCommand(), a.withdrawCommand(), a.memberListCommand(), a.exportCommand())
	return command
}

// seat returns the member of a file that has this name, for the caller to change, or nil.
func seat(c *chain.Cluster, name string) *chain.Validator {
	for _, members := range [][]chain.Validator{c.Validators, c.Followers} {
		if i := slices.IndexFunc(members, func(v chain.Validator) bool { return v.Name == name }); i >= 0 {
			return &members[i]
		}
	}
	return nil
}

func unseat(c *chain.Cluster, name string) {
	named := func(v chain.Validator) bool { return v.Name == name }
	c.Validators, c.Followers = slices.DeleteFunc(c.Validators, named), slices.DeleteFunc(c.Followers, named)
}

func noMember(name string) error {
	return fmt.Errorf("there is no member %q: 'hsnode member list' shows who is", name)
}

func (a *app) memberAddCommand() *cobra.Command {
	var follower bool
	command := a.proposing(&cobra.Command{
		Use:   "add CARD",
		Short: "Propose a new validator or follower",
		Long: `Propose the member whose card 'hsnode keygen' wrote. It joins as a follower, and
becomes a validator by itself once it has caught up. The card's admin is
registered if its organisation is new.

With --follower it never votes. For one that is a member, that changes its role.`,
		Example: `  hsnode member add cards/delta1.json
  hsnode member add cards/orchestrator.json --follower`,
		Args: arguments("CARD"),
	}, func(state *membership.State, next *chain.Cluster, args []string) error {
		c, err := card.Load(args[0])
		if err != nil {
			return err
		}
		return addMember(state, next, c, follower)
	})
	command.Flags().BoolVar(&follower, "follower", false, "it holds the state and takes requests, but does not vote")
	return command
}

func addMember(state *membership.State, next *chain.Cluster, c *card.Card, follower bool) error {
	v := c.Member
	if old := seat(next, v.Name); old != nil {
		if !bytes.Equal(old.Key, v.Key) {
			return fmt.Errorf("%q is a member with other keys: choose another name, or replace them with 'hsnode member rekey'", v.Name)
		}
		if votes := next.Member(v.Key) < len(next.Validators) || old.Joining; votes != follower {
			return nil
		}
		v = *old
		unseat(next, v.Name)
	} else if !slices.ContainsFunc(next.Members(), func(m chain.Validator) bool { return m.Org == v.Org }) {
		next.Agents = append(next.Agents, c.Admins()...)
	}
	if i := slices.IndexFunc(state.Removed, func(r membership.Removed) bool { return r.Name == v.Name }); i >= 0 {
		v.Fence = state.Removed[i].Fence + 1
	}
	v.Joining = !follower
	next.Followers = append(next.Followers, v)
	return nil
}

func (a *app) memberRemoveCommand() *cobra.Command {
	return a.proposing(&cobra.Command{
		Use:     "remove NAME",
		Short:   "Propose that a validator or follower leaves",
		Long:    "Propose that a member leaves. Its keys can never return. Its organisation's agents and graphs stay.",
		Example: `  hsnode member remove node3`,
		Args:    arguments("NAME"),
	}, func(state *membership.State, next *chain.Cluster, args []string) error {
		if seat(next, args[0]) == nil && !slices.ContainsFunc(state.Removed, func(r membership.Removed) bool { return r.Name == args[0] }) {
			return noMember(args[0])
		}
		unseat(next, args[0])
		return nil
	})
}

func (a *app) memberRekeyCommand() *cobra.Command {
	return a.proposing(&cobra.Command{
		Use:   "rekey CARD",
		Short: "Propose to fence a member's keys, and give it new ones",
		Long: `Propose that the member named on a card gets the card's keys. Its old ones are
fenced for good. Its addresses stay: 'hsnode member set' changes those.`,
		Example: `  hsnode keygen --dir net/node1 --rekey
  hsnode member rekey net/node1/card-2.json`,
		Args: arguments("CARD"),
	}, func(_ *membership.State, next *chain.Cluster, args []string) error {
		c, err := card.Load(args[0])
		if err != nil {
			return err
		}
		switch v, to := seat(next, c.Member.Name), c.Member; {
		case v == nil:
			return noMember(to.Name)
		case v.Org != to.Org:
			return fmt.Errorf("%q belongs to %q, and the card is from %q", v.Name, v.Org, to.Org)
		case !bytes.Equal(v.Key, to.Key):
			v.Key, v.BLSKey, v.Possession, v.Fence = to.Key, to.BLSKey, to.Possession, v.Fence+1
		}
		return nil
	})
}

func (a *app) memberSetCommand() *cobra.Command {
	var peer, client, machine string
	var limits []string
	command := a.proposing(&cobra.Command{
		Use:   "set [NAME]",
		Short: "Propose other addresses for a member, other limits, or another state machine",
		Example: `  hsnode member set node1 --peer-address 10.0.0.9:7300 --client-address 10.0.0.9:7301
  hsnode member set --limit retention=168h --limit org_bytes=16GiB
  hsnode member set --machine graph/2`,
		Args: arguments("[NAME]"),
		PreRunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(reachable(command), notEmpty(command, "machine"), setLimits(new(chain.Limits), limits)); err != nil {
				return err
			}
			if moves := peer+client != ""; moves != (len(args) > 0) || !moves && machine == "" && len(limits) == 0 {
				return usagef("say what to set: NAME with --peer-address or --client-address, or --limit, or --machine")
			}
			return nil
		},
	}, func(_ *membership.State, next *chain.Cluster, args []string) error {
		for _, name := range args {
			v := seat(next, name)
			if v == nil {
				return noMember(name)
			}
			v.PeerAddress, v.ClientAddress = cmp.Or(peer, v.PeerAddress), cmp.Or(client, v.ClientAddress)
		}
		next.Machine = cmp.Or(machine, next.Machine)
		return setLimits(&next.Limits, limits)
	})
	addressFlags(command, &peer, &client)
	limitFlag(command, &limits)
	command.Flags().StringVar(&machine, "machine", "", "run the state machine `NAME`, which 'hsnode version' shows")
	return command
}

func (a *app) memberListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "Show the members, and what each open proposal would change",
		Example: `  hsnode member list`,
		Args:    arguments(),
		RunE: a.dialled(func(ctx context.Context, s *session, _ []string) error {
			state, err := ask(ctx, s, s.Members)
			if err != nil {
				return err
			}
			return a.print(newMembersReport(state, s.Cluster()))
		}),
	}
}

func (a *app) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export",
		Short: "Print the cluster file of the epoch in force",
		Long: `Print the cluster file of the epoch in force, verified from yours. Whoever holds
it trusts no key that has been replaced, and needs no earlier member to be running.`,
		Example: `  hsnode member export > current.json`,
		Args:    arguments(),
		RunE: a.dialled(func(ctx context.Context, s *session, _ []string) error {
			if _, err := ask(ctx, s, s.Members); err != nil { // its receipt takes the client to that epoch
				return err
			}
			return a.printJSON(s.Cluster(), "  ")
		}),
	}
}
