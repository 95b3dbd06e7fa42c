package replica_test

import (
	"cmp"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/memdisk"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// A node drives one replica, as a validator's process would.
type node struct {
	*replica.Replica // nil while down

	c        *cluster
	id       int
	puppet   bool
	ownSet   *qc.Set // if it differs from the cluster's
	pairings *qctest.Counting
	skew     time.Duration
	wakeAt   time.Time

	disk    *memdisk.Disk
	journal []replica.Write
	synced  int // how much of the journal outlives a crash
	// fuse is asked before and after each write to the disk whether the power fails there.
	fuse func() bool

	history  chain.History
	applied  []replica.Final
	backlog  []replica.Final
	crowded  bool          // the process is short of cores
	stalled  bool          // the ledger runs nothing
	wrong    bool          // the ledger computes other results than its peers'
	tick     time.Duration // what the ledger says of its leases
	attested *qc.Certificate

	signed   map[qc.Statement]qc.Statement // by kind and view, across restarts
	timedOut uint64
}

func newNode(c *cluster, id int) *node {
	return &node{c: c, id: id, disk: new(memdisk.Disk), signed: map[qc.Statement]qc.Statement{}}
}

func (v *node) now() time.Time { return v.c.now.Add(v.skew) }

func (v *node) config() replica.Config {
	set := *cmp.Or(v.ownSet, v.c.set)
	v.pairings = &qctest.Counting{Verifier: set.Verifier}
	set.Verifier = v.pairings
	return replica.Config{
		Cluster: fileOf(&set, v.c.limits),
		Seat: func(*chain.Cluster) (replica.Seat, error) {
			return replica.Seat{Set: &set, Self: v.id, Key: v.c.keys[v.id]}, nil
		},
		TimeoutMin: viewTimeout, TimeoutMax: 8 * viewTimeout, HoldWindow: holdWindow,
		Congested: func() bool { return v.crowded },
	}
}

func (v *node) recover(disk replica.Disk) (*replica.Replica, error) {
	v.history, v.applied, v.backlog = chain.History{}, nil, nil
	return replica.Recover(v.config(), disk, v.now(), emptyLedger{v})
}

// emptyLedger runs no request, and takes no snapshot.
type emptyLedger struct{ *node }

func (l emptyLedger) Apply(final replica.Final) (replica.Applied, error) { return l.apply(final), nil }

func (emptyLedger) Restore(r replica.Restore) (replica.Restored, error) {
	return replica.Restored{Block: r.Cluster.Genesis()}, nil
}

func (v *node) boot() {
	var err error
	if v.Replica, err = v.recover(v.disk); err != nil {
		v.c.Fatalf("validator %d does not start: %v", v.id, err)
	}
	v.flush()
}

// start boots the validator from its disk, and connects it to those that run.
func (v *node) start() {
	v.boot()
	for _, peer := range v.c.running() {
		if peer != v {
			v.connect(peer.id)
			peer.connect(v.id)
		}
	}
}

func (v *node) connect(peer int) {
	if v.Replica != nil {
		v.Connected(v.now(), peer)
		v.flush()
	}
}

// crash cuts the power: only what was synced is left.
func (v *node) crash() {
	kept := v.journal[:v.synced]
	v.Replica, v.disk, v.journal = nil, new(memdisk.Disk), nil
	v.store(kept)
}

// restart is a crash and a start.
func (v *node) restart() {
	v.crash()
	v.start()
}

// sync makes durable the writes that were allowed to wait a little.
func (v *node) sync() { v.synced = len(v.journal) }

func (v *node) store(writes []replica.Write) {
	v.journal = append(v.journal, writes...)
	if err := v.disk.Write(writes); err != nil {
		v.c.Fatalf("validator %d cannot store: %v", v.id, err)
	}
}

// receive takes a message through its encoding and its checks, and acts on it.
func (v *node) receive(from int, sent message.Message) error {
	if v.Replica == nil {
		return nil
	}
	m, err := message.Decode(message.Encode(sent))
	if err != nil {
		return err
	}
	if err := message.Check(v.Set, v.Limits, nil, from, m); err != nil {
		return err
	}
	defer v.flush()
	return v.Receive(v.now(), from, m)
}

// flush carries out the replica's effects in the order that it prescribes.
func (v *node) flush() {
	fx := v.Flush(v.now())
	v.wakeAt = fx.WakeAt.Add(-v.skew)
	if !v.wakeAt.After(v.c.now) {
		v.c.Fatalf("validator %d asks to be woken at %v, and it is %v", v.id, fx.WakeAt, v.now())
	}
	v.post(fx.Early)
	if len(fx.Save) > 0 && v.blown() {
		return
	}
	if v.store(fx.Save); fx.Sync {
		v.sync()
	}
	if len(fx.Save) > 0 && v.blown() {
		return
	}
	v.post(fx.Send)
	for _, query := range fx.Serve {
		answers, err := query.Answer(v.disk)
		if err != nil {
			v.c.Fatalf("validator %d cannot answer a fetch: %v", v.id, err)
		}
		for _, m := range answers {
			v.c.post(packet{v.id, query.From, m})
		}
	}
	if fx.Attested != nil {
		v.attested = fx.Attested
	}
	if v.backlog = append(v.backlog, fx.Apply...); !v.stalled {
		v.runLedger()
	}
}

func (v *node) blown() bool {
	if v.fuse == nil || !v.fuse() {
		return false
	}
	v.crash()
	return true
}

func (v *node) post(envelopes []replica.Envelope) {
	for _, e := range envelopes {
		if share := shareOf(e.Message); share != nil && share.Signer == v.id && share.Kind != qc.Attestation {
			v.audit(share.Statement)
		}
		for to := range v.c.nodes {
			if to == e.To || e.To == replica.Everyone && to != v.id {
				v.c.post(packet{v.id, to, e.Message})
			}
		}
	}
}

// audit holds a signature that leaves the validator to the safety rules.
func (v *node) audit(st qc.Statement) {
	state := v.durableState()
	stored := map[qc.Kind]uint64{qc.Proposal: state.Voted, qc.Vote: state.Voted, qc.CommitVote: state.HighQC.View, qc.Timeout: state.TimedOut}
	if stored[st.Kind] < st.View {
		v.c.Fatalf("validator %d sent a %v of view %d before storing it", v.id, st.Kind, st.View)
	}
	if st.Kind == qc.Timeout {
		v.timedOut = max(v.timedOut, st.View)
		return
	}
	slot := qc.Statement{Kind: st.Kind, View: st.View}
	switch first, again := v.signed[slot]; {
	case again && first != st:
		v.c.Fatalf("validator %d signed a second %v in view %d", v.id, st.Kind, st.View)
	case !again && st.View <= v.timedOut:
		v.c.Fatalf("validator %d signed a %v of view %d after timing out in view %d", v.id, st.Kind, st.View, v.timedOut)
	}
	v.signed[slot] = st
}

func (v *node) durableState() *consensus.State {
	for i := v.synced - 1; i >= 0; i-- {
		if state, ok := v.journal[i].(*consensus.State); ok {
			return state
		}
	}
	return &consensus.State{HighQC: v.c.set.Genesis(qc.Vote)}
}

// runLedger runs the final blocks that wait, and ends a stall.
func (v *node) runLedger() {
	backlog := v.backlog
	v.backlog, v.stalled = nil, false
	for _, final := range backlog {
		v.Applied(v.now(), v.apply(final))
	}
	if len(backlog) > 0 {
		v.flush()
	}
}

func (v *node) apply(final replica.Final) replica.Applied {
	b := final.Block
	if b.Height != v.history.Height()+1 {
		v.c.Fatalf("validator %d applies height %d after %d", v.id, b.Height, v.history.Height())
	}
	if hash, ok := v.c.decided[b.Height]; ok && hash != b.Hash {
		v.c.Fatalf("a fork: validator %d applies another block at height %d", v.id, b.Height)
	}
	v.c.decided[b.Height] = b.Hash
	v.applied = append(v.applied, final)

	var outcomes []chain.Outcome
	if v.wrong {
		outcomes = []chain.Outcome{{Status: chain.Conflict}}
	}
	v.history.Append(b, outcomes)
	applied := replica.Applied{Height: b.Height, Root: v.history.Statement().Hash, Tick: v.tick}
	if final.Attester != nil {
		applied.Attestation = v.c.set.Sign(v.c.keys[v.id], v.id, v.history.Statement())
	}
	return applied
}

// ran counts how often a request has reached the ledger.
func (v *node) ran(request *chain.Request) int {
	count := 0
	for _, final := range v.applied {
		for _, batch := range final.Batches {
			for _, r := range batch.Requests {
				if r.Digest == request.Digest {
					count++
				}
			}
		}
	}
	return count
}
