package hotgraph

import (
	"bytes"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
)

// machines is the state machines that a node can run, by the names that cluster files give them.
type machines map[string]func() chain.Machine

func newMachines(own map[string]func() chain.Machine, log hclog.Logger) machines {
	all := machines{graph.Version: func() chain.Machine { return graph.New() }}
	for name, create := range own {
		if create != nil {
			all[name] = func() chain.Machine { return &guarded{Machine: create(), log: log.With("machine", name)} }
		}
	}
	return all
}

func (m machines) names() []string { return slices.Sorted(maps.Keys(m)) }

func (m machines) make(name string) (chain.Machine, error) {
	if m[name] == nil {
		return nil, fmt.Errorf("the cluster runs state machine %q, and this build has %q: start one that has it in Config.Machines", name, m.names())
	}
	return m[name](), nil
}

// guarded keeps the mistakes of an embedder's machine out of the ledger. The two share no memory, and a breach
// of the contract becomes a result. Stopping would not do: every validator would stop there again at each start.
type guarded struct {
	chain.Machine
	log      hclog.Logger
	breaches atomic.Uint64
}

func (g *guarded) Apply(call chain.Call, op []byte) (result []byte) {
	defer func() {
		if p := recover(); p != nil {
			result = g.breach(chain.BreachPanic, call, "panic", p, "stack", hclog.CapturedStacktrace(debug.Stack()))
		}
	}()
	agent := *call.Agent
	agent.Key, agent.Capabilities = bytes.Clone(agent.Key), slices.Clone(agent.Capabilities)
	call.Agent = &agent
	result = g.Machine.Apply(call, bytes.Clone(op))
	switch breach := chain.BreachOf(result, call.Room); {
	case breach == 0:
		return bytes.Clone(result)
	case breach == chain.BreachRoom && !g.Writes(op):
		return chain.NoRoom()
	default:
		return g.breach(breach, call, "result_bytes", len(result))
	}
}

// breach logs ever more rarely, since an agent can repeat the call at will.
func (g *guarded) breach(b chain.Breach, call chain.Call, details ...any) []byte {
	if n := g.breaches.Add(1); n <= 8 || n&(n-1) == 0 {
		g.log.Error(chain.ErrMachine.Error(), append([]any{"how", b, "agent", call.Agent.Org + "/" + call.Agent.Name, "times", n}, details...)...)
	}
	return b.Result()
}

// Writes takes an operation that it panics on, such as an empty one, for a write.
func (g *guarded) Writes(op []byte) (writes bool) {
	defer func() { writes = recover() != nil || writes }()
	return g.Machine.Writes(bytes.Clone(op))
}

// Size and Deadline stay within what the ledger can add up and store.
func (g *guarded) Size() int64 { return min(max(g.Machine.Size(), 0), 1<<60) }

func (g *guarded) Deadline() (time.Duration, bool) {
	at, ok := g.Machine.Deadline()
	return max(at, 0), ok
}
