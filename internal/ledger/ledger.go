package ledger

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/pacemaker"
	"github.com/hotgraph/hotgraph/registry"
)

// tickPeriod is how often a running lease asks for a block. No lease step is shorter.
const tickPeriod = time.Second

// Why a local read is refused.
var (
	ErrUnknownAgent = errors.New("the key is not that of a registered agent")
	ErrNotARead     = errors.New("an operation that writes must go through the log")
)

// Config is what a ledger is made with.
type Config struct {
	// Machine returns a new state machine of the name that a cluster file gives.
	Machine func(name string) (chain.Machine, error)
	// CheckKeys verifies the members' keys in a proposal. Nil means [chain.Cluster.Set].
	CheckKeys func(*chain.Cluster) error
}

// Only returns a Config whose machines all come from one function, whatever their name.
func Only[M chain.Machine](machine func() M) Config {
	return Config{Machine: func(string) (chain.Machine, error) { return machine(), nil }}
}

// A Ledger is the replicated state. Calls of Apply and Snapshot must not overlap any other call.
type Ledger struct {
	config  Config
	cluster *chain.Cluster // its addresses may be local, so nothing replicated may depend on them
	limits  chain.Limits

	machine chain.Machine
	agents  *registry.Registry
	members *membership.Membership
	shards  *anchor.Shards
	repeats *repeats
	history chain.History
	leaders *pacemaker.Leaders
	tip     *chain.Block
	time    int64         // of the last block
	clock   time.Duration // the lease clock
	// replay is what a restart would cost: the live size when a snapshot was last due, and the log's weight since.
	replay int64

	capture *capture // the machine's last
	failed  error    // why an epoch could not be entered
}

// A Result is what came of a block.
type Result struct {
	// Record is nil if the block was void.
	Record *chain.Record
	// Next is set if the block closed its epoch. The ledger has entered Next, which nobody may change.
	Next *chain.Cluster
	// Snapshot is set if one is due now, as it then is on every copy.
	Snapshot bool
}

// New returns the ledger of a new cluster.
func New(cluster *chain.Cluster, config Config) (*Ledger, error) {
	if cluster.Start.Height != 0 {
		return nil, fmt.Errorf("epoch %d starts after height %d, so its ledger must come from a snapshot", cluster.Epoch, cluster.Start.Height)
	}
	l := &Ledger{config: config, repeats: newRepeats()}
	var err error
	if l.machine, err = l.newMachine(cluster); err != nil {
		return nil, err
	}
	l.agents = registry.New(cluster, l.fence)
	l.members = membership.New(cluster, l.agents, config.CheckKeys)
	l.shards = anchor.New(l.agents.FenceEpoch)
	l.begin(cluster)
	l.replay = l.size()
	return l, nil
}

func (l *Ledger) fence(org, name string) {
	l.machine.Fence(org, name)
	l.shards.Fence(org, name)
}

// Apply runs the next final block. A block of an epoch that has closed is void, and changes nothing.
// If the next epoch's machine cannot be made, that is the error of this and every later call.
func (l *Ledger) Apply(block *chain.Block, batches []*chain.Batch) (Result, error) {
	switch {
	case l.failed != nil:
		return Result{}, l.failed
	case block.Epoch < l.cluster.Epoch:
		return Result{}, nil
	case block.Epoch > l.cluster.Epoch || block.Height != l.tip.Height+1:
		return Result{}, fmt.Errorf("block %d of epoch %d does not follow block %d of epoch %d", block.Height, block.Epoch, l.tip.Height, l.cluster.Epoch)
	case block.Leader < 0 || block.Leader >= len(l.cluster.Validators):
		return Result{}, fmt.Errorf("block %d names leader %d, of %d validators", block.Height, block.Leader, len(l.cluster.Validators))
	}
	l.advance(block)
	result := Result{Record: l.runBlock(block, batches), Next: l.members.Finish(block)}
	if result.Next != nil {
		if l.failed = l.enter(result.Next); l.failed != nil {
			return Result{}, l.failed
		}
	}
	l.history.Prune(l.limits.ReissueBlocks)
	result.Snapshot = l.snapshotDue(batches, result.Next != nil)
	return result, nil
}

func (l *Ledger) advance(block *chain.Block) {
	// The cap keeps an outage, or a leader that lies about the time, from eating leases.
	l.clock += min(time.Duration(block.Time-l.time), time.Duration(l.limits.LeaseStep))
	l.tip, l.time = block, block.Time
	l.leaders.Final(block)
	l.machine.Advance(chain.Moment{
		Height: block.Height, Time: time.Unix(0, block.Time).UTC(), Clock: l.clock, Retention: time.Duration(l.limits.Retention),
	})
	l.agents.Advance(block.Time)
	l.members.Begin(block)
	l.shards.Advance(l.cluster.ID, block.Height)
	l.repeats.expire(block.Time)
}

func (l *Ledger) runBlock(block *chain.Block, batches []*chain.Batch) *chain.Record {
	requests := 0
	for _, batch := range batches {
		requests += len(batch.Requests)
	}
	outcomes := slices.Grow([]chain.Outcome(nil), requests)
	room := l.newRoom(batches)
	for _, batch := range batches {
		for _, request := range batch.Requests {
			outcome := chain.Outcome{Request: request.Digest, Status: chain.Deferred}
			if agent := l.Agent(request.Signer[:]); room.admits(agent, request) {
				outcome.Status, outcome.Results = l.run(agent, request)
				room.spend(agent, outcome.Size())
			}
			outcomes = append(outcomes, outcome)
		}
	}
	return l.history.Append(block, outcomes)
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

// Cluster returns the epoch in force: the file given to [New] or [Restore], or the last [Result.Next].
func (l *Ledger) Cluster() *chain.Cluster { return l.cluster }

// Tip returns the last block applied, or the epoch's genesis if none of this epoch has been,
// and a copy of the rotation of leaders after it.
func (l *Ledger) Tip() (*chain.Block, *pacemaker.Leaders) { return l.tip, l.leaders.Clone() }
