package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/membership"
)

// strict is a counter that holds the ledger to the rules for snapshots. Its "pad" grows
// its state by padding bytes, "drop" undoes all that, and "clock" reads the last moment.
type strict struct {
	counter
	name     string
	pads     uint8
	at       chain.Moment
	captured atomic.Bool
}

const padding = 64 << 10

func (s *strict) Advance(at chain.Moment) { s.at = at }
func (s *strict) Size() int64             { return int64(s.pads) * padding }

func (s *strict) Writes(op []byte) bool {
	return slices.Contains([]string{"add", "pad", "drop"}, string(op))
}

func (s *strict) Apply(call chain.Call, op []byte) []byte {
	switch string(op) {
	case "pad":
		s.pads++
	case "drop":
		s.pads = 0
	case "clock":
		return []byte(s.at.Clock.String() + " " + s.at.Retention.String())
	}
	return s.counter.Apply(call, op)
}

type released struct {
	state   []byte
	machine *strict
}

func (r released) WriteTo(w io.Writer) (int64, error) {
	defer r.machine.captured.Store(false)
	return bytes.NewReader(r.state).WriteTo(w)
}

func (s *strict) Snapshot() io.WriterTo {
	if s.captured.Swap(true) {
		panic("two captures at once")
	}
	return released{append(binary.BigEndian.AppendUint64(nil, uint64(s.count)), make([]byte, s.Size())...), s}
}

func (s *strict) Restore(r io.Reader) error {
	b, err := io.ReadAll(r)
	if err != nil || len(b)%padding != 8 {
		return errors.Join(err, io.ErrUnexpectedEOF)
	}
	s.count, s.pads = int(binary.BigEndian.Uint64(b)), uint8(len(b)/padding)
	return nil
}

var errNoMachine = errors.New("no such machine")

var strictly = Config{
	Machine: func(name string) (chain.Machine, error) {
		if name == "unknown" {
			return nil, errNoMachine
		}
		return &strict{name: name}, nil
	},
	CheckKeys: func(*chain.Cluster) error { return nil },
}

// member has the agent key of its name, so that it can sign requests.
func member(name string) chain.Validator {
	return chain.Validator{Name: name, Org: "org0", PeerAddress: name + ":1", ClientAddress: name + ":2", Key: keyOf(name), BLSKey: []byte(name)}
}

func joiner(name string) chain.Validator {
	v := member(name)
	v.Joining = true
	return v
}

// founding has two validators each of org0 and org1, so that a change takes both "admin" and "neighbour".
func founding() *chain.Cluster {
	c := *cluster.File
	c.Validators, c.Agents = []chain.Validator{member("v0"), member("v1"), member("v2"), member("v3")}, slices.Clone(c.Agents)
	c.Validators[1].Org, c.Validators[3].Org = "org1", "org1"
	return &c
}

// A node drives a ledger from epoch to epoch.
type node struct {
	*Ledger
	t    testing.TB
	now  int64
	skip uint64 // views before the next block
	ids  uint64
}

func newNode(t testing.TB, file *chain.Cluster) *node {
	l, err := New(file, strictly)
	if err != nil {
		t.Fatal(err)
	}
	return &node{Ledger: l, t: t, now: start}
}

func (n *node) by(signer string, ops ...string) *chain.Request {
	var id [16]byte
	n.ids++
	binary.BigEndian.PutUint64(id[8:], n.ids)
	var list [][]byte
	for _, op := range ops {
		list = append(list, []byte(op))
	}
	return chain.NewRequest(n.cluster.ID, chaintest.AgentKey(signer), id, n.now+int64(40*time.Second), list)
}

func (n *node) child(requests ...*chain.Request) (*chain.Block, []*chain.Batch) {
	tip, leaders := n.Tip()
	view := tip.View + 1 + n.skip
	n.now, n.skip = n.now+int64(time.Second), 0
	block := chain.Block{Epoch: tip.Epoch, View: view, Height: tip.Height + 1, Parent: tip.Hash, ParentView: tip.View, Leader: leaders.Leader(view), Time: n.now}
	if len(requests) == 0 {
		return block.Seal(), nil
	}
	return block.Seal(), []*chain.Batch{cluster.Batch(0, requests...)}
}

func (n *node) apply(block *chain.Block, batches []*chain.Batch) Result {
	n.t.Helper()
	result, err := n.Apply(block, batches)
	if err != nil {
		n.t.Fatal(err)
	}
	return result
}

func (n *node) block(requests ...*chain.Request) Result {
	n.t.Helper()
	return n.apply(n.child(requests...))
}

func (n *node) want(want string, request *chain.Request) {
	n.t.Helper()
	if got := describe(n.block(request).Record.Outcomes[0]); got != want {
		n.t.Fatalf("got %.40q, want %.40q", got, want)
	}
}

func (n *node) propose(change func(*chain.Cluster)) string {
	next := (&membership.State{Cluster: n.cluster}).Next(nil)
	change(next)
	return string(membership.ProposeOp(next))
}

func (n *node) change(change func(*chain.Cluster)) {
	n.t.Helper()
	op := n.propose(change)
	if result := n.block(n.by("admin", op), n.by("neighbour", op)); result.Next == nil {
		n.t.Fatalf("the epoch did not close: %v", result.Record.Outcomes)
	}
}

func written(t testing.TB, state io.WriterTo) []byte {
	t.Helper()
	var b bytes.Buffer
	if n, err := state.WriteTo(&b); err != nil || n != int64(b.Len()) {
		t.Fatalf("wrote %d of %d bytes: %v", n, b.Len(), err)
	}
	return b.Bytes()
}

func (n *node) state() []byte { return written(n.t, n.Snapshot()) }

func (n *node) open(state []byte, file *chain.Cluster) {
	n.t.Helper()
	l, err := Restore(bytes.NewReader(state), file, n.config)
	if err != nil {
		n.t.Fatal(err)
	}
	n.Ledger = l
}

func (n *node) restore() {
	n.t.Helper()
	n.open(n.state(), n.cluster)
}
