package sim

import (
	"encoding/binary"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/qctest"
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
	trace   io.Writer
	cluster *chain.Cluster
	set     *qc.Set
	keys    []qc.Signer

	now    time.Duration
	queue  queue
	digest uint64

	hosts   []*host // by validator, followed by the twins
	net     network
	clients clients
	cabal   cabal
	witness witness
	log     finalLog
	calm    bool // no new faults are injected
	// mostSkew is the furthest that any clock has been ahead.
	mostSkew time.Duration

	busyUntil time.Duration
	violation *Violation
}

func newWorld(p plan, trace io.Writer) *world {
	scheme := qctest.Model
	if p.realBLS {
		scheme = qctest.Real
	}
	w := &world{plan: p, trace: trace, witness: newWitness(p.size), cabal: cabal{rivals: map[uint64]*rival{}}}
	w.cluster = &chain.Cluster{ID: clusterID, Epoch: 2, Machine: graph.Version, Limits: p.limits, Validators: make([]chain.Validator, p.size), Agents: []chain.Agent{agent}}
	w.set = &qc.Set{Cluster: clusterID, Epoch: w.cluster.Epoch, Digest: w.cluster.Digest()}
	w.set.Verifier, w.keys = scheme(p.size)
	w.witness.blocks[w.set.Digest] = &chain.Block{Epoch: w.set.Epoch, Hash: w.set.Digest}
	for id := range p.size {
		w.addHost(id)
	}
	for id := range p.size {
		if p.twins.has(id) {
			w.addHost(id)
		}
	}
	w.tracef(nil, "%v", &w.plan)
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
	}
}

func fold(digest, value uint64) uint64 { return (digest ^ value) * 0x100000001b3 }
