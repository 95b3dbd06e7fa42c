package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/qc"
)

func (a *app) recoverCommand() *cobra.Command {
	var dir, receiptFile, joinFile string
	var options hotgraph.RecoverOptions
	command := &cobra.Command{
		Use:   "recover --dir DIR {--dry-run | [--keep NAME,...] [CARD...] | --join FILE}",
		Short: "Found a new cluster on the state of one that cannot go on",
		Long: `After a halt or the loss of a quorum, found a new cluster on the state in a stopped
member's folder. Agents, graphs and history carry over. The old data is set aside
in DIR/data, and the new cluster file, which clients need, is DIR/cluster.json.

The state is that of the last final block, unless --height or --receipt chooses
another, as one must after a fork. The members are those that --keep names, and a
validator for each CARD. The same state and members give the same cluster, so each
organisation runs this on its own data, and all compare the digest that it prints.
A member whose data lacks that state takes the file from them, with --join.`,
		Example: `  hsnode recover --dir acme1 --dry-run
  hsnode recover --dir acme1 --height 5120 --keep acme1,bolt1 cards/delta1.json
  hsnode recover --dir bolt1 --join cluster.json`,
		PreRunE: func(command *cobra.Command, args []string) error {
			err := cmp.Or(need(command, "dir", "name a stopped member's folder"), notEmpty(command, "receipt", "join"), fromOne(command, "height", options.Height))
			switch {
			case joinFile != "":
				return cmp.Or(err, arguments()(command, args), without(command, "--join", "height", "receipt", "keep", "dry-run"))
			case err == nil && !options.DryRun && len(options.Keep)+len(args) == 0:
				return usagef("name the new cluster's members, with --keep or cards. --dry-run shows what can be chosen")
			}
			return err
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			r := new(hotgraph.Recovery)
			options.Cards = args
			if receiptFile != "" {
				if options.Receipt, err = load(a, receiptFile, chain.ParseReceipt); err != nil {
					return err
				}
			}
			if joinFile == "" {
				r, err = hotgraph.Recover(command.Context(), dir, options)
			} else if r.Cluster, err = load(a, joinFile, chain.ParseCluster); err == nil {
				r.OldData, err = hotgraph.JoinRecovered(dir, r.Cluster)
			}
			if err != nil {
				return err
			}
			for _, note := range r.Notes {
				a.stderr.say("Note: %s.", harmless(note))
			}
			report := newRecoveryReport(r)
			if !options.DryRun {
				report.File = filepath.Join(dir, home.ClusterFile)
				a.stderr.say("Compare the new cluster's digest with the other organisations, start the validator, and give clients the new file.")
			}
			return a.print(report)
		},
	}
	flags := command.Flags()
	flags.StringVar(&dir, "dir", "", "the member's `DIR`")
	flags.BoolVar(&options.DryRun, "dry-run", false, "change nothing, and list heights with their digests")
	flags.Uint64Var(&options.Height, "height", 0, "take the state after height `N`")
	flags.StringVar(&receiptFile, "receipt", "", "take the state that the receipt in `FILE` attests")
	flags.StringSliceVar(&options.Keep, "keep", nil, "the members that stay, by `NAME`, with commas between")
	flags.StringVar(&joinFile, "join", "", "join the recovered cluster of this `FILE`, and fetch the state from it")
	return command
}

type recoveryReport struct {
	Heights    []hotgraph.Point `json:"heights,omitempty"`
	Undisputed *uint64          `json:"undisputed,omitempty"`
	Chosen     *hotgraph.Point  `json:"chosen,omitempty"`
	ID         qc.Hash          `json:"id,omitzero"`
	Digest     qc.Hash          `json:"digest,omitzero"`
	Members    []memberEntry    `json:"members,omitempty"`
	File       string           `json:"cluster,omitempty"`
	OldData    string           `json:"old_data,omitempty"`
	Notes      []string         `json:"notes,omitempty"`

	founded *chain.Cluster
}

func newRecoveryReport(r *hotgraph.Recovery) recoveryReport {
	report := recoveryReport{Heights: r.Points, Chosen: r.Chosen, OldData: r.OldData, Notes: r.Notes, founded: r.Cluster}
	if r.Forked {
		report.Undisputed = &r.Undisputed
	}
	if c := r.Cluster; c != nil {
		report.ID, report.Digest, report.Members = c.ID, c.Digest(), memberEntries(c)
	}
	return report
}

func (r recoveryReport) String() string {
	var parts []string
	if n := len(r.Heights); n > 0 {
		parts = append(parts, table("", "HEIGHT\tEPOCH\tTIME\tDIGEST", r.Heights, func(p hotgraph.Point) string {
			return fmt.Sprintf("%d\t%d\t%s\t%s", p.Height, p.Epoch, p.Time.Format(time.RFC3339), p.Digest)
		}), fmt.Sprintf("Any height from %d to %d can be chosen.", r.Heights[0].Height, r.Heights[n-1].Height))
	}
	if r.Undisputed != nil {
		parts = append(parts, fmt.Sprintf("The cluster has forked. The last undisputed height is %d.", *r.Undisputed))
	}
	if c := r.founded; c != nil {
		text := fmt.Sprintf("The new cluster starts after height %d, with %s; a quorum is %d",
			c.Start.Height, count(len(c.Validators), "validator"), qc.Quorum(len(c.Validators))) + detail("digest", "%s", r.Digest)
		if r.File != "" {
			text += detail("file", "%s", word(r.File))
		}
		if r.OldData != "" {
			text += detail("old data", "%s", word(r.OldData))
		}
		parts = append(parts, memberTable(r.Members), text)
	}
	return strings.Join(parts, "\n\n")
}
