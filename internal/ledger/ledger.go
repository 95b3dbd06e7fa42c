package ledger

import (
	"errors"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/registry"
)

// tickPeriod is how often a running lease asks for a block. No lease step is shorter.
const tickPeriod = time.Second

// Why a local read is refused.
var (
	ErrUnknownAgent = errors.New("the key is not that of a registered agent")
	ErrNotARead     = errors.New("an operation that writes must go through the log")
)

// A Ledger is the replicated state. Calls of Apply must not overlap any other call.
type Ledger struct {
	limits  chain.Limits
	machine chain.Machine
	agents  *registry.Registry
	repeats *repeats
	history chain.History
	time    int64         // of the last block
	clock   time.Duration // the lease clock
}

// New returns the ledger of a cluster at genesis.
func New(cluster *chain.Cluster, machine chain.Machine) *Ledger {
	return &Ledger{limits: cluster.Limits, machine: machine, agents: registry.New(cluster, machine.Fence), repeats: newRepeats()}
}

// Apply runs the next final block.
func (l *Ledger) Apply(block *chain.Block, batches []*chain.Batch) *chain.Record {
	// The cap keeps an outage, or a leader that lies about the time, from eating leases.
	l.clock += min(time.Duration(block.Time-l.time), time.Duration(l.limits.LeaseStep))
	l.time = block.Time
	l.machine.Advance(chain.Moment{Height: block.Height, Time: time.Unix(0, block.Time).UTC(), Clock: l.clock})
	l.agents.Advance(block.Time)
	l.repeats.expire(block.Time)

	var outcomes []chain.Outcome
	room := l.limits.BlockAnswerBytes
	for _, batch := range batches {
		for _, request := range batch.Requests {
			outcome := chain.Outcome{Request: request.Digest, Status: chain.Deferred}
			if room > 0 {
				outcome.Status, outcome.Results = l.run(request)
				room -= outcome.Size()
			}
			outcomes = append(outcomes, outcome)
		}
	}
	return l.history.Append(block, outcomes)
}

func (l *Ledger) run(request *chain.Request) (chain.Status, []chain.Hex) {
	// Results are kept only for a request's lifetime, so outside it nobody can tell whether it has run.
	if request.Expires < l.time || request.Expires-l.time > int64(l.limits.Lifetime) {
		return chain.Untimely, nil
	}
	agent := l.Agent(request.Signer[:])
	if agent == nil {
		// A request that ran before its key was fenced must not be reported as one that never ran.
		if ran := l.repeats.find(request); ran != nil && ran.digest == request.Digest {
			return chain.Ran, ran.results
		}
		return chain.UnknownSigner, nil
	}
	if first := l.repeats.find(request); first != nil {
		if first.digest != request.Digest {
			return chain.Conflict, nil
		}
		return chain.Ran, first.results
	}
	writes := l.writes(request.Ops...)
	if writes && l.overQuota(agent, request) {
		return chain.Deferred, nil
	}
	results := l.runOps(agent, request.Ops, true)
	if writes {
		l.repeats.add(request, agent.Org, results)
	}
	return chain.Ran, results
}

// overQuota reports whether the agent's organisation has no room for a request's results. An
// admin's changes to the registry have a reserve, or a key that keeps the quota full could not be revoked.
func (l *Ledger) overQuota(agent *chain.Agent, request *chain.Request) bool {
	over := l.repeats.bytes[agent.Org] - l.limits.RepeatBytes
	if over < 0 {
		return false
	}
	other := func(op []byte) bool { return !registry.Writes(op) }
	// The request that filled the quota may have passed it by one answer and the cost of keeping that.
	reserve := 2 * l.limits.AnswerBytes
	return over >= reserve || !agent.May(chain.Admin) || slices.ContainsFunc(request.Ops, other)
}

func (l *Ledger) runOps(agent *chain.Agent, ops [][]byte, ordered bool) []chain.Hex {
	results := make([]chain.Hex, len(ops))
	spare := l.limits.AnswerBytes - chain.MinRoom*len(ops)
	for i, op := range ops {
		call := chain.Call{Agent: agent, Room: chain.MinRoom + spare, Quota: l.limits.OrgBytes, Ordered: ordered}
		switch {
		case agent == nil:
			results[i] = registry.Fenced()
		case registry.Owns(op):
			results[i] = l.agents.Apply(call, op)
			agent = l.Agent(agent.Key) // it may have fenced its own key, or changed its own capabilities
		default:
			results[i] = l.machine.Apply(call, op)
		}
		spare = max(0, spare+chain.MinRoom-len(results[i]))
	}
	return results
}

func (l *Ledger) writes(ops ...[]byte) bool {
	for _, op := range ops {
		if registry.Writes(op) || !registry.Owns(op) && l.machine.Writes(op) {
			return true
		}
	}
	return false
}

// Agent returns the agent with this public key, or nil if the key is unknown or fenced.
func (l *Ledger) Agent(key []byte) *chain.Agent { return l.agents.Agent(key) }

// Read runs an operation that writes nothing, off the log.
func (l *Ledger) Read(key, op []byte) ([]byte, error) {
	agent := l.Agent(key)
	switch {
	case agent == nil:
		return nil, ErrUnknownAgent
	case l.writes(op):
		return nil, ErrNotARead
	}
	return l.runOps(agent, [][]byte{op}, false)[0], nil
}

// Tick returns how soon the lease clock needs another block, or zero if it needs none.
func (l *Ledger) Tick() time.Duration {
	deadline, ok := l.machine.Deadline()
	if !ok {
		return 0
	}
	const soonest = 10 * time.Millisecond // lets deadlines that are close share a block
	return min(max(deadline-l.clock, soonest), tickPeriod)
}

// History returns the history so far. The caller must not append to it.
func (l *Ledger) History() *chain.History { return &l.history }
