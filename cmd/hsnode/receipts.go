package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/textfile"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/registry"
)

const receiptExample = `  hsnode receipt release sign > receipt.json
  hsnode verify receipt.json --cluster devnet/cluster.json`

func (a *app) receiptCommand() *cobra.Command {
	var old string
	command := &cobra.Command{
		Use:   "receipt {GRAPH [TASK] | --reissue FILE}",
		Short: "Print proof of where a graph or a task stands",
		Long: `Print proof of where a graph or a task stands, signed by a quorum of validators.
It is a JSON file, which anyone can check with 'hsnode verify' who has your cluster
file or a later one, up to the epoch that signed it.

--reissue prints what an older receipt proves, under the present validators' keys.`,
		Example: receiptExample + "\n  hsnode receipt --reissue receipt.json > renewed.json",
		Args: func(command *cobra.Command, args []string) error {
			if command.Flag("reissue").Changed {
				return cmp.Or(notEmpty(command, "reissue"), arguments()(command, args))
			}
			return arguments("GRAPH", "[TASK]")(command, args)
		},
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			var receipt *chain.Receipt
			var err error
			if old == "" {
				receipt, err = s.receipt(ctx, args[0], optional(args, 1))
			} else if receipt, err = load(a, old, chain.ParseReceipt); err == nil {
				receipt, err = ask(ctx, s, func(ctx context.Context) (*chain.Receipt, error) { return s.Reissue(ctx, receipt) })
			}
			if err != nil {
				return err
			}
			return a.printJSON(receipt, "  ")
		}),
	}
	command.Flags().StringVar(&old, "reissue", "", "issue the receipt in `FILE` again")
	return command
}

func (s *session) receipt(ctx context.Context, name, task string) (*chain.Receipt, error) {
	return ask(ctx, s, func(ctx context.Context) (*chain.Receipt, error) { return s.Receipt(ctx, name, task) })
}

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a receipt offline, and print what it proves",
		Long: `Check a receipt against the cluster file, and print what it proves.
This needs no key and no network. FILE "-" is standard input.`,
		Example: receiptExample,
		Args:    arguments("FILE"),
		RunE: offline(a, chain.ParseReceipt, func(cluster *chain.Cluster, receipt *chain.Receipt) (report, error) {
			return prove(cluster, receipt)
		}),
	}
}

// offline turns the check of one file against the cluster file into cobra's RunE.
func offline[T any](a *app, parse func([]byte) (T, error), check func(*chain.Cluster, T) (report, error)) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		cluster, err := a.loadCluster()
		if err != nil {
			return err
		}
		content, err := load(a, args[0], parse)
		if err != nil {
			return err
		}
		r, err := check(cluster, content)
		if err != nil {
			return fmt.Errorf("%q proves nothing: %w", args[0], err)
		}
		return a.print(r)
	}
}

// load parses a file, or standard input for "-".
func load[T any](a *app, path string, parse func([]byte) (T, error)) (T, error) {
	if path == "-" {
		return parseStream(a.stdin, parse)
	}
	return textfile.Load(path, parse)
}

func parseStream[T any](r io.Reader, parse func([]byte) (T, error)) (none T, _ error) {
	const limit = 4 * chain.MaxAnswerBytes // above the largest receipt
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return none, err
	}
	if len(data) > limit {
		return none, fmt.Errorf("standard input is over the limit of %d MiB", limit>>20)
	}
	return parse(data)
}

// A proofReport is what a verified receipt proves. Its graphs have their full names.
type proofReport struct {
	Verified bool    `json:"verified"`
	Cluster  qc.Hash `json:"cluster"`
	// Epoch is the one that signed, and ClusterEpoch that of the cluster file.
	Epoch        uint64    `json:"epoch"`
	ClusterEpoch uint64    `json:"cluster_epoch"`
	Height       uint64    `json:"height"`
	Time         time.Time `json:"time"`
	Signers      []string  `json:"signers"`
	Results      []report  `json:"results"`

	validators int
}

func prove(trusted *chain.Cluster, receipt *chain.Receipt) (*proofReport, error) {
	cluster, err := receipt.VerifyFrom(trusted)
	if errors.Is(err, chain.ErrSuperseded) {
		return nil, fmt.Errorf("%w.\nAn agent gets it under the present keys with 'hsnode receipt --reissue FILE'", err)
	}
	if err != nil {
		return nil, err
	}
	if status := receipt.Outcome.Status; status != chain.Ran {
		return nil, fmt.Errorf("it is genuine, but of a request that did not run (%v)", status)
	}
	r := &proofReport{
		Verified: true, Cluster: cluster.ID, Epoch: receipt.Attestation.Epoch,
		Height: receipt.Entry.Height, Time: time.Unix(0, receipt.Entry.Time).UTC(),
		Signers: cluster.Names(qc.Bitmap(receipt.Attestation.Signers).List()), validators: len(cluster.Validators),
		ClusterEpoch: trusted.Epoch,
	}
	for _, encoded := range receipt.Outcome.Results {
		result, err := resultReport(cluster.Machine, encoded)
		if err != nil {
			return nil, err
		}
		r.Results = append(r.Results, result)
	}
	return r, nil
}

// An opaqueReport is a result of a state machine that only its maker can read.
type opaqueReport struct {
	Machine string `json:"machine"`
	Result  []byte `json:"result_base64"`
}

func (r opaqueReport) String() string {
	return fmt.Sprintf("state machine %s answered %q", word(r.Machine), r.Result)
}

func resultReport(machine string, encoded []byte) (report, error) {
	if err := chain.StandIn(encoded); err != nil {
		return nil, fmt.Errorf("it is genuine, but holds no result: %w", err)
	}
	if !graph.Speaks(machine) && (len(encoded) == 0 || encoded[0] < chain.FirstLedgerKind) {
		return opaqueReport{machine, encoded}, nil
	}
	decode := graph.DecodeResult
	if registry.Owns(encoded) {
		decode = registry.DecodeResult
	}
	if membership.Owns(encoded) {
		decode = membership.DecodeResult
	}
	result, err := decode(encoded)
	if refusal, ok := errors.AsType[*membership.Error](err); ok {
		return refusalReport{refusal}, nil
	}
	if refusal, ok := errors.AsType[*graph.Error](err); ok {
		return refusalReport{refusal}, nil
	}
	if refusal, ok := errors.AsType[*registry.Error](err); ok {
		return refusalReport{refusal}, nil
	}
	switch result := result.(type) {
	case *graph.Summary:
		return graphReport{result}, nil
	case *graph.TaskInfo:
		return newTaskReport(result), nil
	case *graph.Submitted:
		return submitReport{result}, nil
	case *graph.Transition:
		return transitionReport{result}, nil
	case *graph.Claims:
		return newClaimsReport(result.Claims), nil
	case *graph.Staged:
		return stagedReport{result}, nil
	case *graph.Revised:
		return revisedReport{result, "added or reset"}, nil
	case *graph.Claimable:
		return claimableReport{result}, nil
	case *graph.Parents:
		return newParentsReport(result), nil
	case *graph.GraphList:
		return graphsReport{result}, nil
	case *graph.TaskList:
		return tasksReport{result}, nil
	case *graph.Outline:
		return outlineReport{result}, nil
	case *graph.Events:
		return eventsReport{result}, nil
	case *graph.Usage:
		return usageReport{result}, nil
	case *registry.Change:
		return changeReport{result, "changed"}, nil
	case *registry.Agent:
		return agentReport{result, true}, nil
	case *membership.State:
		return newMembersReport(result, nil), nil
	case *membership.Proposal:
		return proposalReport{Proposal: *result}, nil
	case *registry.Page:
		return agentsReport{result, true}, nil
	}
	return nil, errors.Join(errors.New("it holds a result that this build cannot describe"), err)
}

type refusalReport struct {
	Refused error `json:"refused"`
}

func (r refusalReport) String() string { return "refused: " + r.Refused.Error() }

func (r *proofReport) String() string {
	handovers := ""
	if r.Epoch != r.ClusterEpoch {
		handovers = fmt.Sprintf(", reached by handovers from the cluster file's epoch %d", r.ClusterEpoch)
	}
	text := "The receipt is valid." +
		detail("cluster", "%s, epoch %d%s", r.Cluster.Short(), r.Epoch, handovers) +
		detail("block", "%d, of %s", r.Height, r.Time.Format(time.RFC3339)) +
		detail("signers", "%s, of epoch %d", strings.Join(r.Signers, ", "), r.Epoch) +
		fmt.Sprintf("\n\nAttested by %d of %s, as of that block:", len(r.Signers), count(r.validators, "validator"))
	for _, result := range r.Results {
		text += "\n" + result.String()
	}
	return text
}
