package sim

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// dice is a run's only source of chance.
type dice struct{ *rand.Rand }

func (d dice) chance(p float64) bool { return p > 0 && d.Float64() < p }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) upTo(limit time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(limit) + 1))
}

// around returns from half to one and a half times mean.
func (d dice) around(mean time.Duration) time.Duration { return mean/2 + d.upTo(mean) }

func (d dice) subset() group { return group(d.Uint32()) }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// A group is a set of validators, or of hosts.
type group uint32

const everybody = ^group(0)

func only(i int) group { return 1 << i }

func (g group) has(i int) bool { return g&only(i) != 0 }

func (g group) size() int { return bits.OnesCount32(uint32(g)) }

func (g group) String() string {
	var members []int
	for ; g != 0; g &= g - 1 {
		members = append(members, bits.TrailingZeros32(uint32(g)))
	}
	return fmt.Sprint(members)
}

// A plan is all that a seed settles before the run starts. Each fault is left out of
// many runs, since some bugs show only when another fault does not get in the way.
type plan struct {
	dice
	// Hosts have ids in this order: the founding validators, the founding followers, and those who may be admitted.
	size, followers, spares int
	changes                 int  // of the cluster file
	bulky                   bool // a snapshot spans several chunks

	limits  chain.Limits
	realBLS bool
	encoded bool // messages pass through their encoding

	blocks int           // how many the storm lasts for
	pace   time.Duration // between new requests
	window int           // requests in flight

	timeout, latency, diskLatency, linger, applyTime, snapshotTime, flushDelay time.Duration

	ordered                bool // each link keeps the order of each class of message, as TCP does
	loss, duplication, lag float64
	stalls                 float64 // that a disk or a ledger is slow
	crashOnSign            float64
	skew                   time.Duration
	mishaps                []mishap
	mishapGap              time.Duration
	absence                bool // one validator misses most of the storm

	faulty, twins group
	tricks        []trick // by id
	lieRate       float64
	victim        int // whom censors leave out
}

func (p *plan) tolerated() int { return tolerated(p.size) }

// machines counts the hosts but for twins.
func (p *plan) machines() int { return p.size + p.followers + p.spares }

// quietPlan is a cluster without faults.
func quietPlan(seed uint64, size int) plan {
	const ms = time.Millisecond
	return plan{
		dice: dice{rand.New(rand.NewPCG(seed, 0))}, size: size, limits: chain.DefaultLimits(),
		blocks: 20, pace: 3 * ms, window: 4, ordered: true, tricks: make([]trick, mostHosts), lieRate: 1,
		timeout: 50 * ms, latency: ms, diskLatency: ms / 2, linger: 10 * ms, applyTime: ms / 10, snapshotTime: ms, mishapGap: 100 * ms,
	}
}

func newPlan(seed uint64) plan {
	const ms = time.Millisecond
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	p := quietPlan(seed, pick(d, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 5, 5, 5, 7, 7, 7, 10, 1, 2, 3))
	p.realBLS, p.encoded = p.size <= 5 && d.oneIn(400), d.oneIn(24)
	switch p.blocks = 12 + d.IntN(80/max(p.size, 4)); {
	case p.realBLS:
		p.blocks, p.encoded = 6, true
	case p.size <= 5 && d.oneIn(100):
		p.blocks, p.absence = 150+d.IntN(200), true
	case d.oneIn(8):
		p.blocks, p.absence = p.blocks+15, true
	}
	if d.oneIn(3) {
		p.limits.RequestOps, p.limits.BlockOps = 2, 2+d.IntN(4)
		p.limits.RequestBytes, p.limits.BlockBytes = 1024, 2048
	}
	p.limits.Drift = chain.Duration(pick(d, 100*ms, 500*ms, 5000*ms))
	p.limits.LeaseStep = chain.Duration(pick(d, 1000*ms, 2000*ms))

	p.latency = pick(d, ms/5, ms, ms, 5*ms)
	p.diskLatency = pick(d, p.latency/10, p.latency/2, 2*p.latency)
	round := 2 * (p.latency + p.diskLatency)
	p.timeout = round * pick[time.Duration](d, 1, 3, 5, 10, 20)
	p.linger, p.applyTime = pick(d, 0, round, 20*round), pick(d, round/50, round/50, round/4, round)
	p.flushDelay = pick(d, 0, p.latency/2, p.latency)
	p.pace, p.window = pick(d, round/2, round, 3*round), 2+d.IntN(6)

	p.ordered = d.oneIn(2)
	p.loss, p.duplication = pick(d, 0, 0, 0, 0.01, 0.05, 0.2), pick(d, 0, 0, 0, 0.05)
	p.lag, p.stalls = pick(d, 0, 0, 0.005, 0.05), pick(d, 0, 0, 0.02)
	p.crashOnSign = pick(d, 0, 0, 0.01, 0.1) / float64(p.size)
	p.skew = pick[time.Duration](d, 0, 0, 1, 1, 4) * time.Duration(p.limits.Drift) / 2
	p.mishapGap = (p.timeout + 4*round) * pick[time.Duration](d, 1, 2, 6)
	for _, m := range mishaps {
		if d.oneIn(2) {
			p.mishaps = append(p.mishaps, m)
		}
	}
	p.corrupt(pick(d, 0, d.IntN(p.tolerated()+1), p.tolerated(), p.tolerated()))
	p.age(round)
	return p
}

// age adds what a cluster meets over months: snapshots, followers, changes of its file and lost disks.
func (p *plan) age(round time.Duration) {
	if p.oneIn(3) {
		p.limits.SnapshotBytes, p.absence = pick(p.dice, 16<<10, 32<<10, 64<<10), p.absence || p.oneIn(3)
		p.bulky = p.size <= 4 && p.blocks < 30 && p.oneIn(30)
	}
	p.snapshotTime = pick(p.dice, round/10, round, 10*round)
	if p.oneIn(8) {
		if p.followers = 1; p.oneIn(4) {
			p.faulty, p.tricks[p.size] = p.faulty|only(p.size), trick(p.Uint32N(1<<len(trickNames)))
		}
	}
	if p.oneIn(4) {
		p.changes, p.spares = 1+p.IntN(3), p.IntN(3)
		p.limits.RequestBytes, p.limits.BlockBytes = max(p.limits.RequestBytes, 4096), max(p.limits.BlockBytes, 5120) // a proposal holds the file
	}
	for id, tricks := range p.tricks {
		if tricks != 0 && p.oneIn(2) {
			p.tricks[id] |= misserve // it has few occasions
		}
	}
	if p.size > 1 && p.oneIn(pick(p.dice, p.size, 4)) {
		p.mishaps = append(p.mishaps, (*world).loseDisk, (*world).loseDisk)
	}
}

// corrupt picks the faulty validators and what they do.
func (p *plan) corrupt(count int) {
	order := p.Perm(p.size)
	p.victim, p.lieRate = order[p.size-1], pick(p.dice, 0.3, 0.7, 1)
	for _, id := range order[:count] {
		p.faulty |= only(id)
		if p.oneIn(4) {
			p.twins |= only(id)
			continue
		}
		p.tricks[id] = pick(p.dice, 0, equivocate)
		for range 1 + p.IntN(4) {
			p.tricks[id] |= 1 << p.IntN(len(trickNames))
		}
	}
}

func (p *plan) String() string {
	return fmt.Sprintf("%d validators, %d followers, faulty %v, twins %v, tricks %v; timeout %v, latency %v, disk %v, apply %v, skew %v, drift %v, loss %v",
		p.size, p.followers, p.faulty, p.twins, p.tricks[:p.machines()], p.timeout, p.latency, p.diskLatency, p.applyTime, p.skew, p.limits.Drift, p.loss)
}
