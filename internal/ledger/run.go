package ledger

import (
	"slices"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/registry"
)

// A part is one of the ledger's own state machines, which share the kinds from [chain.FirstLedgerKind] up.
// A new one needs a row in parts, a field in the Ledger, and a line each in New and Restore.
type part struct {
	owns, writes func(op []byte) bool
	apply        func(l *Ledger, call chain.Call, op []byte) []byte
	state        func(l *Ledger) state
	// governs is set if an admin must get through when the block, or the quota for repeats, is full.
	governs bool
}

// parts is in the order of a snapshot.
var parts = [...]part{
	{
		owns: registry.Owns, writes: registry.Writes, governs: true,
		apply: func(l *Ledger, call chain.Call, op []byte) []byte { return l.agents.Apply(call, op) },
		state: func(l *Ledger) state { return l.agents },
	},
	{
		owns: membership.Owns, writes: membership.Writes, governs: true,
		apply: func(l *Ledger, call chain.Call, op []byte) []byte { return l.members.Apply(call, op) },
		state: func(l *Ledger) state { return l.members },
	},
	{
		owns: anchor.Owns, writes: anchor.Writes,
		apply: func(l *Ledger, call chain.Call, op []byte) []byte { return l.shards.Apply(call, op) },
		state: func(l *Ledger) state { return l.shards },
	},
}

// partOf returns the part that runs op, or nil if the machine does.
func partOf(op []byte) *part {
	if len(op) == 0 || op[0] < chain.FirstLedgerKind {
		return nil
	}
	for i := range parts {
		if parts[i].owns(op) {
			return &parts[i]
		}
	}
	return &parts[0] // which refuses a kind that is nobody's as malformed
}

// run takes the agent that signed the request, or nil if none did.
func (l *Ledger) run(agent *chain.Agent, request *chain.Request) (chain.Status, []chain.Hex) {
	// Results are kept only for a request's lifetime, so outside it nobody can tell whether it has run.
	if request.Expires < l.time || request.Expires-l.time > int64(l.limits.Lifetime) {
		return l.unlessItRan(request, chain.Untimely)
	}
	if agent == nil {
		if result := l.members.Ready(request.Signer[:], request.Ops); result != nil {
			return chain.Ran, []chain.Hex{result}
		}
		return l.unlessItRan(request, chain.UnknownSigner)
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

// unlessItRan returns the first results of a request that ran before its key was
// fenced or the lifetime of requests was shortened. Of any other it returns status.
func (l *Ledger) unlessItRan(request *chain.Request, status chain.Status) (chain.Status, []chain.Hex) {
	if ran := l.repeats.find(request); ran != nil && ran.digest == request.Digest {
		return chain.Ran, ran.results
	}
	return status, nil
}

// overQuota reports whether the agent's organisation has no room for a request's results. An
// admin's changes to agents and members have a reserve, or a key that keeps the quota full could not be revoked.
func (l *Ledger) overQuota(agent *chain.Agent, request *chain.Request) bool {
	over := l.repeats.bytes[agent.Org] - l.limits.RepeatBytes
	if over < 0 {
		return false
	}
	other := func(op []byte) bool { return !governs(op) || !l.writes(op) }
	// The request that filled the quota may have passed it by one answer and the cost of keeping that.
	reserve := 2 * l.limits.AnswerBytes
	return over >= reserve || !agent.May(chain.Admin) || slices.ContainsFunc(request.Ops, other)
}

func governs(op []byte) bool {
	p := partOf(op)
	return p != nil && p.governs
}

func (l *Ledger) runOps(agent *chain.Agent, ops [][]byte, ordered bool) []chain.Hex {
	results := make([]chain.Hex, len(ops))
	spare := max(0, l.limits.AnswerBytes-chain.MinRoom*len(ops))
	for i, op := range ops {
		call := chain.Call{Agent: agent, Room: chain.MinRoom + spare, Quota: l.limits.OrgBytes, Ordered: ordered, MayKeep: ordered && chain.Keepable(op)}
		switch p := partOf(op); {
		case agent == nil:
			results[i] = registry.Fenced()
		case p != nil:
			results[i] = p.apply(l, call, op)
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
		if p := partOf(op); p != nil && p.writes(op) || p == nil && l.machine.Writes(op) {
			return true
		}
	}
	return false
}
