package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/equivocation"
)

const evidenceExample = `  hsnode evidence list
  hsnode evidence list --json > evidence.json
  hsnode evidence verify evidence.json --cluster devnet/cluster.json`

func (a *app) evidenceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "evidence",
		Short: "List and check proof that validators have lied",
		Long: `Validators keep proof of any that signs two conflicting proposals or votes.
Anyone who has the cluster file can check it, and nobody can forge it.`,
		Example: evidenceExample,
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return usagef("say what to do: list or verify") },
	}
	command.AddCommand(&cobra.Command{
		Use:   "list",
		Short: "Gather and check what the validators hold against one another",
		Long: `Gather what the validators hold against one another, and check every signature.
With --json, print the file that 'hsnode evidence verify' reads.`,
		Example: evidenceExample,
		Args:    arguments(),
		RunE: a.dialled(func(ctx context.Context, s *session, _ []string) error {
			dossier, err := s.evidence(ctx)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(dossier, "  ")
			}
			return a.print(newEvidenceReport(dossier))
		}),
	}, &cobra.Command{
		Use:   "verify FILE",
		Short: "Check evidence offline, and print what it proves",
		Long: `Check an evidence file against the cluster file, and print what it proves.
This needs no key and no network. FILE "-" is standard input.`,
		Example: evidenceExample,
		Args:    arguments("FILE"),
		RunE:    offline(a, equivocation.ParseDossier, checkDossier),
	})
	return command
}

// evidence does not wait for a hung validator if enough others answer promptly.
func (s *session) evidence(ctx context.Context) (*equivocation.Dossier, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	prompt, cancelPrompt := context.WithTimeout(ctx, 5*time.Second)
	defer cancelPrompt()
	dossier, err := s.Evidence(prompt)
	if errors.Is(err, client.ErrOutcomeUnknown) && prompt.Err() != nil && ctx.Err() == nil {
		return s.Evidence(ctx)
	}
	return dossier, err
}

func checkDossier(cluster *chain.Cluster, dossier *equivocation.Dossier) (report, error) {
	lineage, set, err := cluster.Follow(dossier.Handovers)
	if err != nil {
		return nil, err
	}
	if err := dossier.Verify(lineage, set); err != nil {
		return nil, err
	}
	if len(dossier.Evidence) == 0 && dossier.Fork == nil {
		return nil, errors.New("it holds no evidence")
	}
	return newEvidenceReport(dossier), nil
}

type evidenceReport struct {
	Verified bool     `json:"verified"`
	Culprits []string `json:"culprits"`
	*equivocation.Dossier
}

// newEvidenceReport describes a verified dossier.
func newEvidenceReport(dossier *equivocation.Dossier) evidenceReport {
	culprits := []string{}
	for _, charge := range dossier.Evidence {
		culprits = append(culprits, charge.Culprit)
	}
	if dossier.Fork != nil {
		culprits = append(culprits, dossier.Fork.DoubleSigners...)
	}
	slices.Sort(culprits)
	return evidenceReport{true, slices.Compact(culprits), dossier}
}

func (r evidenceReport) String() string {
	if len(r.Evidence) == 0 && r.Fork == nil {
		return "no evidence against any validator"
	}
	text := "The evidence is valid. It proves that:"
	for _, c := range r.Evidence {
		text += fmt.Sprintf("\n  %s signed a %s for both block %s and block %s, in view %d of epoch %d",
			c.Culprit, c.Kind, c.Blocks[0].Short(), c.Blocks[1].Short(), c.View, c.Epoch)
	}
	if f := r.Fork; f != nil {
		text += fmt.Sprintf("\n  the log has forked: blocks %s of view %d and %s of view %d are both certified, and conflict",
			f.Blocks[0].Short(), f.Views[0], f.Blocks[1].Short(), f.Views[1])
		if len(f.DoubleSigners) > 0 {
			text += "\n  " + strings.Join(f.DoubleSigners, ", ") + " signed both sides of the fork"
		}
	}
	return text
}
