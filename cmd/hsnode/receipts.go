package main

import (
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
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/registry"
)

const receiptExample = `  hsnode receipt release sign > receipt.json
  hsnode verify receipt.json --cluster devnet/cluster.json`

func (a *app) receiptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "receipt GRAPH [TASK]",
		Short: "Print proof of where a graph or a task stands",
		Long: `Print proof of where a graph or a task stands, signed by a quorum of validators.
It is a JSON file, which anyone who has the cluster file can check with 'hsnode verify'.`,
		Example: receiptExample,
		Args:    arguments("GRAPH", "[TASK]"),
		RunE: a.connected(func(ctx context.Context, s *session, args []string) error {
			receipt, err := s.receipt(ctx, args[0], optional(args, 1))
			if err != nil {
				return err
			}
			return a.printJSON(receipt, "  ")
		}),
	}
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
		var content T
		if args[0] == "-" {
			content, err = parseStream(a.stdin, parse)
		} else {
			content, err = textfile.Load(args[0], parse)
		}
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
	Verified bool      `json:"verified"`
	Cluster  qc.Hash   `json:"cluster"`
	Epoch    uint64    `json:"epoch"`
	Height   uint64    `json:"height"`
	Time     time.Time `json:"time"`
	Signers  []string  `json:"signers"`
	Results  []report  `json:"results"`

	validators int
}

func prove(cluster *chain.Cluster, receipt *chain.Receipt) (*proofReport, error) {
	set, err := cluster.Set()
	if err != nil {
		return nil, err
	}
	if err := receipt.Verify(set); err != nil {
		return nil, err
	}
	if status := receipt.Outcome.Status; status != chain.Ran {
		return nil, fmt.Errorf("it is genuine, but of a request that did not run (%v)", status)
	}
	r := &proofReport{
		Verified: true, Cluster: cluster.ID, Epoch: receipt.Attestation.Epoch,
		Height: receipt.Entry.Height, Time: time.Unix(0, receipt.Entry.Time).UTC(),
		Signers: cluster.Names(qc.Bitmap(receipt.Attestation.Signers).List()), validators: set.Size(),
	}
	for _, encoded := range receipt.Outcome.Results {
		result, err := resultReport(encoded)
		if err != nil {
			return nil, err
		}
		r.Results = append(r.Results, result)
	}
	return r, nil
}

func resultReport(encoded []byte) (report, error) {
	decode := graph.DecodeResult
	if registry.Owns(encoded) {
		decode = registry.DecodeResult
	}
	result, err := decode(encoded)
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
	case *graph.Events:
		return eventsReport{result}, nil
	case *graph.Usage:
		return usageReport{result}, nil
	case *registry.Change:
		return changeReport{result, "changed"}, nil
	case *registry.Agent:
		return agentReport{result, true}, nil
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
	text := "The receipt is valid." +
		detail("cluster", "%s, epoch %d", r.Cluster.Short(), r.Epoch) +
		detail("block", "%d, of %s", r.Height, r.Time.Format(time.RFC3339)) +
		detail("signers", "%s", strings.Join(r.Signers, ", ")) +
		fmt.Sprintf("\n\nAttested by %d of %s, as of that block:", len(r.Signers), count(r.validators, "validator"))
	for _, result := range r.Results {
		text += "\n" + result.String()
	}
	return text
}
