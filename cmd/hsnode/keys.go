package main

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/keyfile"
	"github.com/hotgraph/hotgraph/registry"
)

const newKeyHelp = `--out makes the key, and has it on disk before the cluster hears of it. A file
that exists is never overwritten: its key is used, so the command can be repeated.
--proof takes what 'hsnode agent prove' printed, so you never see the key.`

// A newKey is where the key of an agent comes from: one of its fields is set.
type newKey struct {
	file  string
	proof registry.Proof
}

// withNewKey makes a command give an agent a key.
func withNewKey(k *newKey, command *cobra.Command) *cobra.Command {
	command.Use += " NAME {--out KEYFILE | --proof PROOF}"
	command.Args = arguments("NAME")
	command.Flags().StringVar(&k.file, "out", "", "write the new key to `KEYFILE`")
	text := command.Flags().String("proof", "", "the `PROOF` from the new key's holder")
	command.PreRunE = func(command *cobra.Command, _ []string) (err error) {
		if !command.Flag("proof").Changed {
			return need(command, "out", "name a file for the new key, or give --proof")
		}
		if k.proof, err = registry.ParseProof(*text); err != nil {
			return usagef("--proof: %w", err)
		}
		return without(command, "--proof", "out")
	}
	return command
}

// giveKey makes a change that registers k for the agent called name.
func (a *app) giveKey(ctx context.Context, s *session, name string, k newKey,
	change func(context.Context, registry.Proof) (*registry.Change, error),
) (*registry.Change, error) {
	if err := s.identify(ctx); err != nil {
		return nil, err
	}
	if k.file != "" {
		key, err := a.keyIn(k.file)
		if err != nil {
			return nil, err
		}
		k.proof = registry.Prove(s.cluster.ID, s.org, strings.TrimPrefix(name, s.org+"/"), key)
	}
	return ask(ctx, s, func(ctx context.Context) (*registry.Change, error) { return change(ctx, k.proof) })
}

// keyIn returns the key at path, which it makes if there is none. Either way the key then survives a power loss.
func (a *app) keyIn(path string) (ed25519.PrivateKey, error) {
	var seed [ed25519.SeedSize]byte
	rand.Read(seed[:])
	err := durable.Create(path, keyfile.Encode(keyfile.Agent, seed), 0o600)
	if errors.Is(err, fs.ErrExist) {
		key, err := client.LoadKey(path)
		if err != nil {
			return nil, fmt.Errorf("--out names a file that exists, and it is never overwritten: %w", err)
		}
		a.stderr.say("Using the key that is in %s already.", word(path))
		return key, errors.Join(durable.Sync(path), durable.Sync(filepath.Dir(path)))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the key file: %w", err)
	}
	return ed25519.NewKeyFromSeed(seed[:]), nil
}

func (a *app) agentAddCommand() *cobra.Command {
	var k newKey
	var role string
	const roles = "worker, submitter, reader or admin"
	command := withNewKey(&k, &cobra.Command{
		Use:   "add",
		Short: "Make a key, and register it as an agent of your organisation",
		Long:  "Register an agent of your organisation.\n\n" + newKeyHelp,
		Example: `  hsnode agent add builder --out builder.key
  hsnode agent add ci --role submitter --proof "$(cat ci.proof)"`,
	})
	command.Flags().StringVar(&role, "role", string(chain.Worker), "its `ROLE`: "+roles)
	command.Args = cobra.MatchAll(command.Args, func(*cobra.Command, []string) error {
		if !chain.Role(role).Valid() {
			return usagef("--role is %q: it must be %s", role, roles)
		}
		return nil
	})
	command.RunE = a.dialled(func(ctx context.Context, s *session, args []string) error {
		change, err := a.giveKey(ctx, s, args[0], k, func(ctx context.Context, proof registry.Proof) (*registry.Change, error) {
			return s.AddAgent(ctx, args[0], chain.Role(role), proof)
		})
		if err != nil {
			return err
		}
		return a.print(changeReport{change, "added as " + role})
	})
	return command
}

func (a *app) rekeyCommand() *cobra.Command {
	var k newKey
	return withNewKey(&k, &cobra.Command{
		Use:   "rekey",
		Short: "Fence an agent's key, and give it a new one",
		Long: `Fence an agent's key, end its leases and give it a new key, in one commit.
Its role and advertisement stay. An admin may re-key itself.

` + newKeyHelp,
		Example: `  hsnode agent rekey builder --out builder-2.key`,
		RunE: a.dialled(func(ctx context.Context, s *session, args []string) error {
			change, err := a.giveKey(ctx, s, args[0], k, func(ctx context.Context, proof registry.Proof) (*registry.Change, error) {
				return s.RekeyAgent(ctx, args[0], proof)
			})
			// An admin that has re-keyed itself can no longer ask for the answer with its old key.
			if errors.Is(err, client.ErrUnregistered) {
				if k.file == "" {
					return fmt.Errorf("%w\nIf you have re-keyed yourself, 'hsnode agent whoami' confirms it with the new key", err)
				}
				change, err = s.confirmRekey(ctx, args[0], k.file, err)
			}
			if err != nil {
				return err
			}
			return a.print(changeReport{change, "given that key"})
		}),
	})
}

// confirmRekey asks with the key in a file whether that has replaced an earlier key of the agent. If not, it returns refusal.
func (s *session) confirmRekey(ctx context.Context, name, keyFile string, refusal error) (*registry.Change, error) {
	key, err := client.LoadKey(keyFile)
	if err != nil {
		return nil, refusal
	}
	c, err := client.Dial(ctx, s.cluster, key)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	agent, err := ask(ctx, s, c.Whoami)
	// Some validators may have refused the old key while others have yet to learn of the new.
	for tries := 0; errors.Is(err, client.ErrUnregistered) && tries < 5 && pause(ctx, lookEvery); tries++ {
		agent, err = ask(ctx, s, c.Whoami)
	}
	if err != nil || agent.Fence == 0 || name != agent.Name && name != agent.FullName() {
		return nil, cmp.Or(err, refusal)
	}
	return &registry.Change{Agent: agent.FullName(), Fence: agent.Fence, Epoch: agent.Advertisement.Epoch}, nil
}

type enrolmentReport struct {
	Agent string `json:"agent"`
	Proof string `json:"proof"`
}

func (r enrolmentReport) String() string { return r.Proof }

func (a *app) proveCommand() *cobra.Command {
	var file string
	command := &cobra.Command{
		Use:   "prove ORG/NAME --out KEYFILE",
		Short: "Make a key, and print the proof by which an admin registers it",
		Long: `Make a key, unless KEYFILE holds one, and print the proof by which an admin of ORG
registers it as NAME, with 'hsnode agent add' or 'rekey'. The proof is no secret,
and is good for that name in that cluster only. This needs just the cluster file.`,
		Example: `  hsnode agent prove org0/ci --out ci.key > ci.proof`,
		Args:    arguments("ORG/NAME"),
		PreRunE: func(command *cobra.Command, _ []string) error { return need(command, "out", "name a file for the key") },
		RunE: func(_ *cobra.Command, args []string) error {
			org, name, _ := strings.Cut(args[0], "/")
			if org == "" || name == "" {
				return usagef("%q is not ORG/NAME: the proof names the organisation too", args[0])
			}
			cluster, err := a.loadCluster()
			if err != nil {
				return err
			}
			key, err := a.keyIn(file)
			if err != nil {
				return err
			}
			return a.print(enrolmentReport{args[0], registry.Prove(cluster.ID, org, name, key).String()})
		},
	}
	command.Flags().StringVar(&file, "out", "", "write the key to `KEYFILE`")
	return command
}
