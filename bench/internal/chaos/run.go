package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/bench/internal/fleet"
	"github.com/hotgraph/hotgraph/bench/internal/history"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
)

const (
	// patience is how long a cluster without faults may take over anything.
	patience = time.Minute
	// spares is so few that two of the founding addresses are always in use, through which the rest can be found.
	spares = 2
)

// Options shape a run.
type Options struct {
	// Program is hsnode, and Dir an empty folder.
	Program, Dir string
	// The run ends after so many Faults have taken effect, or if that is zero after Duration.
	Faults   int
	Duration time.Duration
	// Seed picks the faults and the calls. Timing is the machine's, so it does not replay a run.
	Seed     uint64
	Progress func(format string, args ...any)
}

// A Report says what a run did. Its verdict is the error that comes with it.
type Report struct {
	Seed    uint64  `json:"seed"`
	Seconds float64 `json:"seconds"`
	// Faults counts those that took effect, and Missed the others.
	Faults       int            `json:"faults"`
	FaultsByKind map[string]int `json:"faults_by_kind"`
	Missed       int            `json:"faults_without_effect"`
	// Operations counts by verb, and then by outcome.
	Operations map[history.Verb]map[string]int `json:"operations"`
	// Graphs counts those that were read back and whose histories were accepted, and Writes the acknowledged writes to them.
	Graphs          int    `json:"graphs_checked"`
	Writes          int    `json:"writes_read_back"`
	StaleReadCaught bool   `json:"stale_read_caught"`
	Snapshots       int    `json:"snapshots_written"`
	Transfers       int    `json:"snapshot_transfers"`
	Epochs          uint64 `json:"epochs"`
	Height          uint64 `json:"height"`
	Digest          string `json:"digest"`
}

type run struct {
	Options
	fleet   *fleet.Fleet
	seats   []*seat
	admins  []*client.Client // one for each organisation
	journal *log.Logger
	history history.History

	mu     sync.Mutex
	report Report
	// forgetful is the member that has lost its data, until it has recovered.
	forgetful *seat
}

// A seat is a member, and what the faults must know of it.
type seat struct {
	*fleet.Member
	// hand is held by whoever handles its process or its folder.
	hand sync.Mutex
	// These are under run.mu.
	active, follower bool
}

// Run plays a run. The report is also that of a run that failed, whose history is then in Dir.
func Run(ctx context.Context, options Options) (*Report, error) {
	journal, err := os.Create(filepath.Join(options.Dir, "faults.log"))
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	r := &run{Options: options, journal: log.New(journal, "", log.Lmicroseconds), report: Report{Seed: options.Seed, FaultsByKind: map[string]int{}}}
	began := time.Now()
	err = fleet.Run(ctx, fleet.Options{
		Program: options.Program, Dir: options.Dir, Spares: spares, Proxied: true,
		Settings: "timeout_min = \"150ms\"\ntimeout_max = \"2s\"",
		Limits: func(l *chain.Limits) {
			l.SnapshotBytes, l.ReissueBlocks, l.Lifetime = 16<<10, 1<<10, chain.Duration(time.Minute)
		},
	}, r.play)
	r.report.Seconds = time.Since(began).Seconds()
	r.count()
	if err != nil {
		err = errors.Join(err, r.history.Save(filepath.Join(options.Dir, "history.jsonl")))
	}
	return &r.report, err
}

func (r *run) play(f *fleet.Fleet) error {
	r.fleet = f
	for i, m := range f.Members {
		r.seats = append(r.seats, &seat{Member: m, active: i < fleet.Founders})
	}
	for org := range fleet.Founders {
		admin, err := f.Dial(org)
		if err != nil {
			return err
		}
		r.admins = append(r.admins, admin)
	}
	if err := r.storm(f.Life); err != nil {
		return fmt.Errorf("%w%s", err, r.standing(f.Life))
	}
	r.Progress("all is healed: reading back and checking")
	return r.judge(f.Life)
}

// storm runs the clients until the faults are over, and all that they began has been undone.
func (r *run) storm(ctx context.Context) error {
	tasks, ctx := errgroup.WithContext(ctx)
	loaded, unload := context.WithCancel(ctx)
	defer unload()
	w := &workload{run: r}
	for i := range clients {
		c, err := r.fleet.Dial(0)
		if err != nil {
			return err
		}
		tasks.Go(func() error { return w.client(loaded, i, c, r.dice(i)) })
	}
	tasks.Go(func() error { return w.ballast(loaded) })
	tasks.Go(func() error { return r.watch(loaded) })
	calm := make(chan struct{})
	tasks.Go(func() error {
		defer close(calm)
		return r.rounds(ctx, r.dice(clients))
	})
	tasks.Go(func() error {
		defer unload()
		return r.changeMembers(ctx, calm, r.dice(clients+1))
	})
	return cmp.Or(tasks.Wait(), context.Cause(r.fleet.Life))
}

func (r *run) dice(stream int) *rand.Rand { return rand.New(rand.NewPCG(r.Seed, uint64(stream))) }

// active returns the members that should be running.
func (r *run) active() (seats []*seat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.seats {
		if s.active {
			seats = append(seats, s)
		}
	}
	return seats
}

func (r *run) standing(ctx context.Context) (text string) {
	for _, s := range r.active() {
		text += "\n  " + fleet.Describe(s.Status(ctx))
	}
	return text
}

// note counts a fault that is over.
func (r *run) note(kind string, tookEffect bool) {
	r.journal.Printf("%s is over; it took effect: %t", kind, tookEffect)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !tookEffect {
		r.report.Missed++
		return
	}
	r.report.Faults++
	r.report.FaultsByKind[kind]++
}

func (r *run) count() {
	r.report.Operations = map[history.Verb]map[string]int{}
	for _, name := range r.history.Graphs() {
		for _, op := range r.history.Of(name) {
			outcome := "ok"
			if op.Answer.Unknown {
				outcome = "unknown"
			} else if op.Answer.Refusal != "" {
				outcome = "refused"
			}
			if r.report.Operations[op.Call.Verb] == nil {
				r.report.Operations[op.Call.Verb] = map[string]int{}
			}
			r.report.Operations[op.Call.Verb][outcome]++
		}
	}
	for _, s := range r.seats {
		r.report.Snapshots += len(s.Logged(fleet.WroteSnapshot))
		r.report.Transfers += len(s.Logged(fleet.FetchedSnapshot))
	}
}
