package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/registry"
)

func (a *app) agentCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "agent",
		Short: "Manage your organisation's agents, and look any up",
		Long: `An agent is a name, a role and a key. Only registered agents read or write.
An admin adds, re-keys, revokes and advertises the agents of its own organisation.`,
		Example: `  hsnode agent add builder --out builder.key
  hsnode agent advertise builder --capability gpu --ttl 1h
  hsnode work --key builder.key -- ./do-task.sh`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("say what to do: add, prove, rekey, revoke, advertise, list, resolve or whoami")
		},
	}
	command.AddCommand(a.agentAddCommand(), a.proveCommand(), a.rekeyCommand(), a.revokeCommand(),
		a.advertiseCommand(), a.agentListCommand(), a.resolveCommand(), a.whoamiCommand())
	return command
}

func (a *app) revokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "Fence an agent's key for good",
		Long: `Fence an agent's key for good, and end its leases in the same commit.
Neither the key nor the name can be used again.`,
		Example: `  hsnode agent revoke builder`,
		Args:    arguments("NAME"),
		RunE: a.dialled(func(ctx context.Context, s *session, args []string) error {
			change, err := ask(ctx, s, func(ctx context.Context) (*registry.Change, error) { return s.RevokeAgent(ctx, args[0]) })
			if err != nil {
				return err
			}
			return a.print(changeReport{change, "revoked"})
		}),
	}
}

func (a *app) advertiseCommand() *cobra.Command {
	var ad registry.Advertisement
	command := &cobra.Command{
		Use:   "advertise NAME",
		Short: "Set an agent's capabilities and endpoint",
		Long: `Replace an agent's advertisement, whole. A task that needs capabilities goes only
to an agent that has them all. To withdraw one, advertise without it.

Once --ttl has passed the agent has no capabilities, until it is advertised again.
Each advertisement has a higher epoch, and a second one for an epoch is refused.`,
		Example: `  hsnode agent advertise builder --capability gpu --capability linux --ttl 1h
  hsnode agent advertise builder --epoch 7 --endpoint builder.example:9000`,
		Args:    arguments("NAME"),
		PreRunE: func(command *cobra.Command, _ []string) error { return fromOne(command, "epoch", ad.Epoch) },
		RunE: a.dialled(func(ctx context.Context, s *session, args []string) error {
			change, err := s.advertise(ctx, args[0], ad)
			if err != nil {
				return err
			}
			return a.print(changeReport{change, fmt.Sprintf("advertised for %v", ad.TTL)})
		}),
	}
	command.Flags().StringArrayVar(&ad.Capabilities, "capability", nil, "it has the capability `NAME`; may be repeated")
	command.Flags().StringVar(&ad.Endpoint, "endpoint", "", "where it is reached, as `TEXT`")
	command.Flags().DurationVar(&ad.TTL, "ttl", 24*time.Hour, "how long the advertisement lasts")
	command.Flags().Uint64Var(&ad.Epoch, "epoch", 0, "the advertisement's epoch, `N` (default: the next)")
	return command
}

// advertise takes an epoch of zero to mean the next.
func (s *session) advertise(ctx context.Context, name string, ad registry.Advertisement) (*registry.Change, error) {
	if ad.Epoch == 0 {
		agent, err := s.resolve(ctx, name)
		if err != nil {
			return nil, err
		}
		ad.Epoch = agent.Advertisement.Epoch + 1
	}
	return ask(ctx, s, func(ctx context.Context) (*registry.Change, error) { return s.Advertise(ctx, name, ad) })
}

func (a *app) agentListCommand() *cobra.Command {
	var page paging
	command := &cobra.Command{
		Use:     "list",
		Short:   "List your organisation's agents",
		Long:    `List your organisation's agents by name, revoked ones included, through the log.`,
		Example: `  hsnode agent list --all --json`,
		Args:    arguments(),
		PreRunE: func(command *cobra.Command, _ []string) error { return page.check(command) },
		RunE: a.dialled(func(ctx context.Context, s *session, _ []string) error {
			return a.printAgents(ctx, s, page, true, s.ListAgents)
		}),
	}
	page.addFlags(command)
	return command
}

func (a *app) printAgents(ctx context.Context, s *session, p paging, confirmed bool, read func(context.Context, string, int) (*registry.Page, error)) error {
	agents, next, err := gather(ctx, s, p, func(ctx context.Context, after string, limit int) ([]registry.Agent, string, error) {
		page, err := read(ctx, after, limit)
		if err != nil {
			return nil, "", err
		}
		return page.Agents, page.Next, nil
	})
	if err != nil {
		return err
	}
	return a.printPage(agentsReport{&registry.Page{Agents: agents, Next: next}, confirmed}, next)
}

func (a *app) resolveCommand() *cobra.Command {
	var (
		local      bool
		capability string
		page       paging
	)
	command := &cobra.Command{
		Use:   "resolve {NAME [--local] | --local --capability NAME}",
		Short: "Show an agent of any organisation, or find agents by capability",
		Long: `Show an agent of any organisation, as ORG/NAME. The read goes through the log, so a
quorum confirms that its advertisement is the latest. Without one the command
exits 3, and shows one validator's last committed view, marked as unconfirmed.

--local takes one validator's word at once. That is good for routing, and not for
a decision that cannot be undone.`,
		Example: `  hsnode agent resolve org1/builder
  hsnode agent resolve --local --capability org1/gpu`,
		PreRunE: func(command *cobra.Command, args []string) error {
			switch {
			case !command.Flag("capability").Changed:
				return cmp.Or(arguments("NAME")(command, args), without(command, "NAME", "limit", "after", "all"))
			case !local:
				return usagef("--capability needs --local: a search is one validator's word, so resolve what it finds by name")
			}
			return cmp.Or(arguments()(command, args), notEmpty(command, "capability"), page.check(command))
		},
		RunE: a.dialled(func(ctx context.Context, s *session, args []string) error {
			switch {
			case capability != "":
				return a.printAgents(ctx, s, page, false, func(ctx context.Context, after string, limit int) (*registry.Page, error) {
					return s.Find(ctx, capability, after, limit)
				})
			case local:
				return a.printLookup(ctx, s, args[0])
			}
			agent, err := s.resolve(ctx, args[0])
			if err == nil {
				return a.print(agentReport{agent, true})
			}
			if errors.Is(err, registry.ErrEpochUnconfirmed) {
				s.timeout = 2 * statusPatience // enough to pass over one validator that hangs
				if none := a.printLookup(ctx, s, args[0]); none != nil {
					a.stderr.say("No validator offers a last view: %s", harmless(none.Error()))
				}
			}
			return err
		}),
	}
	command.Flags().BoolVar(&local, "local", false, "take one validator's word, off the log")
	command.Flags().StringVar(&capability, "capability", "", "find the agents that have the capability `NAME`, or ORG/NAME")
	page.addFlags(command)
	return command
}

func (s *session) resolve(ctx context.Context, name string) (*registry.Agent, error) {
	return ask(ctx, s, func(ctx context.Context) (*registry.Agent, error) { return s.Resolve(ctx, name) })
}

func (a *app) printLookup(ctx context.Context, s *session, name string) error {
	agent, err := ask(ctx, s, func(ctx context.Context) (*registry.Agent, error) { return s.Lookup(ctx, name) })
	if err != nil {
		return err
	}
	return a.print(agentReport{agent, false})
}

func (a *app) whoamiCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "whoami",
		Short:   "Show the agent that your key belongs to",
		Example: `  hsnode agent whoami --key builder.key`,
		Args:    arguments(),
		RunE: a.dialled(func(ctx context.Context, s *session, _ []string) error {
			agent, err := ask(ctx, s, s.Whoami)
			if err != nil {
				return err
			}
			return a.print(agentReport{agent, true})
		}),
	}
}
