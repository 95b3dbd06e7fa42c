package graph

import (
	"bytes"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// What is charged to an organisation besides its own bytes. The figures are near
// what the machine allocates, but they are rules: they never follow a measurement.
const (
	graphCost  = 1024 // also of a graph whose parts are being staged
	taskCost   = 192
	edgeCost   = 8
	eventCost  = 8
	policyCost = 48
	laneCost   = 512 // for each route, and each organisation that may claim from it
	entryCost  = 64  // a note, a staged part, or a name in a list of needs or organisations
)

// So that a full organisation can end its work, results and reasons may overdraw its
// quota by as much again, or by minOverdraft. Beyond that only small ones are kept, and nothing is retried.
const (
	minOverdraft = 16 << 20
	smallOutput  = 256
)

// A share is what something takes up of a quota, and of [Machine.Size].
type share struct{ used, size int64 }

func (s *share) add(t share)    { s.used, s.size = s.used+t.used, s.size+t.size }
func (s *share) remove(t share) { s.add(share{-t.used, -t.size}) }

// account adds to the shares of a graph and of its organisation.
func (g *graph) account(cost int64, size int) {
	g.share.add(share{cost, int64(size)})
	g.org.add(share{cost, int64(size)})
}

// cost returns the charge for a plan's tasks.
// It leaves out their routes, which a growing graph mostly has already.
func (p *plan) cost() int64 {
	return int64(len(p.body)) + int64(len(p.tasks))*taskCost + int64(p.edgeCount)*edgeCost + int64(len(p.policies))*policyCost
}

func (s sharing) cost() int64 { return int64(len(s.workers)+len(s.readers)) * entryCost }

// cost returns the charge for a route in a graph that is shared as given.
func (rt *route) cost(whole sharing) int64 {
	lane := int64(laneCost)
	for _, need := range rt.needs {
		lane += entryCost + 2*int64(len(need))
	}
	return int64(1+len(whole.workers)+len(rt.workers))*lane + rt.sharing.cost()
}

// afford refuses to store extra bytes beyond the quota.
func (o *org) afford(call chain.Call, extra int64) *refusal {
	if call.Quota <= 0 || extra <= 0 || o.used+extra <= call.Quota {
		return nil
	}
	return o.refuse(call, overQuota, extra)
}

func (o *org) affordResult(call chain.Call, result []byte) *refusal {
	if o.overdrawnBy(call, result) {
		return o.refuse(call, overdrawn, int64(len(result)))
	}
	return nil
}

// affordableReason returns as much of a reason as can be kept. No failure is ever refused.
func (o *org) affordableReason(call chain.Call, reason []byte) []byte {
	if o.overdrawnBy(call, reason) {
		return bytes.ToValidUTF8(reason[:smallOutput], nil)
	}
	return reason
}

func (o *org) overdrawnBy(call chain.Call, output []byte) bool {
	return len(output) > smallOutput && o.overdrawn(call, len(output))
}

func (o *org) overdrawn(call chain.Call, extra int) bool {
	return call.Quota > 0 && o.used+int64(extra)-call.Quota > max(call.Quota, minOverdraft)
}

// refuse tells the figures to the organisation's own agents only.
func (o *org) refuse(call chain.Call, why cause, size int64) *refusal {
	if call.Agent.Org != o.name {
		return &refusal{cause: ownerOverQuota}
	}
	return &refusal{cause: why, got: o.used, limit: call.Quota, size: size}
}

func (m *Machine) usage(call chain.Call) []byte {
	var used int64
	if o := m.orgs[call.Agent.Org]; o != nil {
		used = o.used
	}
	return wire.AppendUint(wire.AppendUint([]byte{kindUsage}, uint64(used)), uint64(max(0, call.Quota)))
}

// notes holds, by task, bytes that are replaced, so that only the latest take up memory.
type notes map[uint32][]byte

func noteCost(note []byte) int64 {
	if len(note) == 0 {
		return 0
	}
	return entryCost + int64(len(note))
}

// note keeps a copy of a task's note among the graph's reasons or checkpoints, and charges for it.
func (g *graph) note(n *notes, i uint32, note []byte) {
	if len(*n) == 0 && len(note) == 0 {
		return
	}
	old := (*n)[i]
	g.account(noteCost(note)-noteCost(old), len(note)-len(old))
	if len(note) == 0 {
		delete(*n, i)
	} else {
		n.set(i, bytes.Clone(note))
	}
}

func (n *notes) set(i uint32, note []byte) {
	if *n == nil {
		*n = notes{}
	}
	(*n)[i] = note
}
