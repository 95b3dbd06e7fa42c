package sim

import (
	"encoding/binary"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

// A Report sums a run up.
type Report struct {
	Validators int
	RealBLS    bool
	// Commits is how many blocks became final.
	Commits int
	// Receipts is how many requests were acknowledged with a verified receipt.
	Receipts int
	// Equivocations is how often a faulty validator sent two validly signed proposals, votes or commit votes for one view.
	Equivocations int
	// Snapshots is how many were fetched from peers and installed.
	Snapshots int
	// Epochs is how many were closed.
	Epochs int
	// DisksLost is how often an honest host was left with an empty disk or an older copy.
	DisksLost int
	// Digest covers the time and place of every event, and the final log.
	Digest uint64
}

// A Violation is a checker's finding.
type Violation struct {
	// Rule names the checker.
	Rule   string
	At     time.Duration
	Detail string
}

func (v *Violation) Error() string { return fmt.Sprintf("%s, at %v: %s", v.Rule, v.At, v.Detail) }

// Run plays the run of a seed, and writes a readable log to trace unless that is nil.
// An error wraps a [*Violation] or reports a panic, and ends with the command that replays it.
// Runs may go on concurrently. They make much garbage and keep little, so a high GC percentage pays.
func Run(seed uint64, trace io.Writer) (Report, error) {
	return run(seed, trace, (*world).play)
}

func run(seed uint64, trace io.Writer, script func(*world)) (Report, error) {
	w := newWorld(newPlan(seed), trace)
	err := w.guard(func() { script(w) })
	if err != nil {
		err = fmt.Errorf("seed %d: %w\nreplay, with --trace for a log: go run ./bench sim --seed %d --runs 1", seed, err, seed)
	}
	return w.report(), err
}

// origin is what a true clock reads when a run starts.
var origin = time.Unix(1_800_000_000, 0)

var clusterID = qc.Hash{'s', 'i', 'm'}

// A world is one run.
type world struct {
	plan
	trace  io.Writer
	epochs []*epoch // oldest first

	now    time.Duration
	queue  queue
	digest uint64

	hosts     []*host // by id, followed by the twins
	net       network
	clients   clients
	operator  operator
	recording []message.Message // a sample of all that anyone has sent, for liars to replay
	witness   witness
	log       finalLog

	calm         bool // no new faults are injected
	calmSince    time.Duration
	convalescing bool // it is calm, but some hosts may yet be benched
	// amnesiacs are the hosts that have lost a disk, and not made up for it yet.
	amnesiacs           group
	installs, disksLost int
	// mostSkew is the furthest that any clock has been ahead.
	mostSkew time.Duration

	busyUntil time.Duration
	violation *Violation
}

func newWorld(p plan, trace io.Writer) *world {
	w := &world{plan: p, trace: trace, witness: newWitness(), log: finalLog{snapshots: map[uint64]qc.Hash{}}}
	w.tracef(nil, "%v", &w.plan)
	w.addEpoch(w.founding())
	w.operator.rosters = []group{only(p.size) - 1}
	for id := range p.machines() {
		w.addHost(id)
	}
	for id := range p.size {
		if p.twins.has(id) {
			w.addHost(id)
		}
	}
	return w
}

// guard runs a script, and returns the first violation or a panic.
func (w *world) guard(script func()) (err error) {
	defer func() {
		cause := recover()
		if w.violation != nil {
			err = w.violation
		} else if cause != nil {
			err = fmt.Errorf("panic at %v: %v\n%s", w.now, cause, debug.Stack())
		}
	}()
	script()
	return nil
}

// violate records the first finding, which ends the run.
func (w *world) violate(rule, format string, args ...any) {
	if w.violation == nil {
		w.violation = &Violation{rule, w.now, fmt.Sprintf(format, args...)}
		w.tracef(nil, "VIOLATION %v", w.violation)
	}
}

func (w *world) report() Report {
	digest := w.digest
	for _, b := range w.log.blocks {
		digest = fold(digest, binary.LittleEndian.Uint64(b.Hash[:]))
	}
	return Report{
		Validators: w.size, RealBLS: w.realBLS, Commits: len(w.log.blocks),
		Receipts: w.clients.acknowledged, Equivocations: w.witness.equivocations, Digest: digest,
		Snapshots: w.installs, Epochs: len(w.epochs) - 1, DisksLost: w.disksLost,
	}
}

func fold(digest, value uint64) uint64 { return (digest ^ value) * 0x100000001b3 }
