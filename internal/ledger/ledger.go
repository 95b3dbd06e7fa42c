package ledger

import (
	"errors"
	"time"

	"github.com/hotgraph/hotgraph/chain"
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
	agents  map[string]*chain.Agent // by key
	repeats *repeats
	history chain.History
	time    int64         // of the last block
	clock   time.Duration // the lease clock
}

// New returns the ledger of a cluster at genesis.
func New(cluster *chain.Cluster, machine chain.Machine) *Ledger {
	l := &Ledger{limits: cluster.Limits, machine: machine, agents: map[string]*chain.Agent{}, repeats: newRepeats()}
	for _, agent := range cluster.Agents {
		l.agents[string(agent.Key)] = &agent
	}
	return l
}

// Apply runs the next final block.
func (l *Ledger) Apply(block *chain.Block, batches []*chain.Batch) *chain.Record {
	// The cap keeps an outage, or a leader that lies about the time, from eating leases.
	l.clock += min(time.Duration(block.Time-l.time), time.Duration(l.limits.LeaseStep))
	l.time = block.Time
	l.machine.Advance(l.clock)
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
	agent := l.Agent(request.Signer[:])
	if agent == nil {
		return chain.UnknownSigner, nil
	}
	// Results are kept only for a request's lifetime, so outside it nobody can tell whether it has run.
	if request.Expires < l.time || request.Expires-l.time > int64(l.limits.Lifetime) {
		return chain.Untimely, nil
	}
	if first := l.repeats.find(request); first != nil {
		if first.digest != request.Digest {
			return chain.Conflict, nil
		}
		return chain.Ran, first.results
	}
	writes := l.writes(request)
	if writes && l.repeats.bytes[agent.Org] >= l.limits.RepeatBytes {
		return chain.Deferred, nil
	}
	results := make([]chain.Hex, len(request.Ops))
	spare := l.limits.AnswerBytes - chain.MinRoom*len(request.Ops)
	for i, op := range request.Ops {
		results[i] = l.machine.Apply(chain.Call{Agent: agent, Room: chain.MinRoom + spare}, op)
		spare = max(0, spare+chain.MinRoom-len(results[i]))
	}
	if writes {
		l.repeats.add(request, agent.Org, results)
	}
	return chain.Ran, results
}

func (l *Ledger) writes(request *chain.Request) bool {
	for _, op := range request.Ops {
		if l.machine.Writes(op) {
			return true
		}
	}
	return false
}

// Agent returns the agent with this public key, or nil.
func (l *Ledger) Agent(key []byte) *chain.Agent { return l.agents[string(key)] }

// Read runs an operation that writes nothing, off the log.
func (l *Ledger) Read(key, op []byte) ([]byte, error) {
	agent := l.Agent(key)
	switch {
	case agent == nil:
		return nil, ErrUnknownAgent
	case l.machine.Writes(op):
		return nil, ErrNotARead
	}
	return l.machine.Apply(chain.Call{Agent: agent, Room: l.limits.AnswerBytes}, op), nil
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
