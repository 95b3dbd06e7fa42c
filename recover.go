package hotgraph

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/recovery"
	"github.com/hotgraph/hotgraph/qc"
)

// RecoverOptions say which state a new cluster takes over, and who its members are.
type RecoverOptions struct {
	// Height chooses the state. The default is the last final block, but after a fork there is no default.
	Height uint64
	// Receipt, if set, chooses the height that it attests. The state must have the root that it attests.
	Receipt *chain.Receipt
	// Keep names the members that stay, with their keys, addresses and roles.
	Keep []string
	// Cards are the paths of the cards of further validators.
	Cards []string
	// DryRun changes nothing, and lists what can be chosen. It needs no members.
	DryRun bool
	// Machines is as in [Config].
	Machines map[string]func() chain.Machine
}

// A Point is the state after one height. Members that have the same digest there have the same history.
type Point struct {
	Height uint64    `json:"height"`
	Epoch  uint64    `json:"epoch"`
	Time   time.Time `json:"time"`
	Digest qc.Hash   `json:"digest"`
}

func newPoint(p recovery.Point) Point {
	return Point{p.Height, p.Epoch, time.Unix(0, p.Time).UTC(), p.Digest}
}

// A Recovery is what [Recover] has found and done.
type Recovery struct {
	// Points, in a dry run, are some of the heights that can be chosen: the lowest, the highest and a few between.
	Points []Point
	// Forked, in a dry run, says that the member has halted on a fork, which disputes nothing up to Undisputed.
	Forked     bool
	Undisputed uint64
	// Chosen is the state, and Cluster the new cluster's file. A dry run may lack them.
	Chosen  *Point
	Cluster *chain.Cluster
	// OldData is the folder that holds the old data from now on.
	OldData string
	// Notes are warnings for the operator.
	Notes []string
}

// Recover founds a new cluster on the state in a stopped member's folder, after a halt or the loss of a quorum.
// It checks the certificates that vouch for that state, sets the old data aside, and leaves the folder ready
// for [Open], with the new cluster's file in dir/cluster.json. Agents, graphs and history carry over.
//
// The file follows from the state and the members alone: each organisation recovers from its own data, and
// they compare digests. One that lacks the state calls [JoinRecovered].
func Recover(ctx context.Context, dir string, options RecoverOptions) (_ *Recovery, err error) {
	folder, err := home.Load(dir)
	if err != nil {
		return nil, err
	}
	cards, err := card.LoadAll(options.Cards)
	if err != nil {
		return nil, err
	}
	source, err := recovery.Open(folder, ledger.Config{Machine: newMachines(options.Machines, hclog.NewNullLogger()).make})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()

	r, founding := new(Recovery), !options.DryRun || len(options.Keep)+len(cards) > 0
	var state *recovery.State
	if founding || options.Height != 0 || options.Receipt != nil {
		if state, err = source.Choose(ctx, options.Height, options.Receipt); err != nil {
			return nil, err
		}
		r.Chosen = new(newPoint(state.Point))
	}
	if founding {
		if r.Cluster, err = state.Found(options.Keep, cards); err != nil {
			return nil, err
		}
	}
	if options.DryRun {
		err = r.survey(ctx, source)
	} else if err = context.Cause(ctx); err == nil {
		r.OldData, err = state.Install(r.Cluster)
	}
	if err != nil {
		return nil, err
	}
	r.Notes = source.Notes
	return r, nil
}

func (r *Recovery) survey(ctx context.Context, source *recovery.Source) error {
	var chosen uint64
	if r.Chosen != nil {
		chosen = r.Chosen.Height
	}
	survey, err := source.Survey(ctx, chosen)
	for _, p := range survey.Points {
		r.Points = append(r.Points, newPoint(p))
	}
	r.Forked, r.Undisputed = survey.Forked, survey.Undisputed
	return err
}

// JoinRecovered moves a stopped member's folder to a cluster that others have founded with [Recover], and whose
// state it fetches from them once it is opened. It returns the folder that holds its old data, if it had any.
func JoinRecovered(dir string, cluster *chain.Cluster) (oldData string, err error) {
	folder, err := home.Load(dir)
	if err != nil {
		return "", err
	}
	return recovery.Join(folder, cluster)
}
