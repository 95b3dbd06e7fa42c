package hotgraph_test

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/pacemaker"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/transport"
)

// A liar stands in for a validator of four, with its key and its port, and sends what the test tells it to.
type liar struct {
	net  *testNet
	self int
	set  *qc.Set
	keys []qc.Signer // of all validators
	mesh *transport.Mesh
	// voted says whose votes it has received.
	voted [4]atomic.Bool
}

// The leader of the first view lies, and these are the others.
var (
	firstLeader = pacemaker.NewLeaders(4, 1).Leader(1)
	ann, bob    = (firstLeader + 1) % 4, (firstLeader + 2) % 4
	cat         = (firstLeader + 3) % 4
)

// newLiar stops the first leader, and returns once its stand-in reaches all that run.
func newLiar(t *testing.T, net *testNet) *liar {
	net.stop(firstLeader)
	l := &liar{net: net, self: firstLeader, set: must(net.Cluster.Set())(t)}
	config := transport.Config{
		Cluster: net.Cluster.ID, Self: l.self, Listener: net.PeerListener(l.self), MaxControl: 1 << 20, MaxBulk: 1 << 20,
		Receive: func(from int, f transport.Frame) error {
			m, err := message.Decode(f.Kind, f.Body)
			if share, ok := m.(*qc.Share); ok && share.Kind == qc.Vote && share.Signer == from {
				l.voted[from].Store(true)
			}
			if status, ok := m.(*message.Status); ok && status.Ask != 0 { // or those that have just started would not vote
				kind, body := message.Encode(&message.Witness{Epoch: status.Epoch, Ask: status.Ask})
				l.mesh.Send(from, transport.Control, transport.Frame{Kind: kind, Body: body})
			}
			return err
		},
	}
	running := 0
	for i, v := range net.Cluster.Validators {
		key := must(home.Load(net.folder(i)))(t).Keys[0]
		l.keys = append(l.keys, key)
		config.Peers = append(config.Peers, transport.Peer{Name: v.Name, Address: v.PeerAddress, Key: ed25519.PublicKey(v.Key)})
		if i == l.self {
			config.Key = key.Identity()
		}
		if net.Nodes[i] != nil {
			running++
		}
	}
	l.mesh = must(transport.Listen(config))(t)
	t.Cleanup(func() { l.mesh.Close() })
	l.mesh.Start()
	eventually(t, "the liar is connected", func() bool { return l.mesh.Reachable() == running })
	return l
}

func (l *liar) send(to int, messages ...message.Message) {
	for _, m := range messages {
		kind, body := message.Encode(m)
		l.sendFrame(to, kind, body)
	}
}

func (l *liar) sendFrame(to int, kind byte, body []byte) {
	l.net.t.Helper()
	if !l.mesh.Send(to, transport.Control, transport.Frame{Kind: kind, Body: body}) {
		l.net.t.Fatalf("the liar cannot send to %s", l.net.name(to))
	}
}

// block returns an empty block of the first view. No two are the same.
func (l *liar) block(variant int64) *chain.Block {
	return chain.Block{
		Epoch: l.set.Epoch, View: 1, Height: 1, Parent: l.set.Digest, Leader: l.self,
		Time: time.Now().Truncate(time.Second).UnixNano() + variant,
	}.Seal()
}

func (l *liar) sign(kind qc.Kind, b *chain.Block) *qc.Share {
	return l.set.Sign(l.keys[l.self], l.self, b.Statement(kind))
}

func (l *liar) propose(b *chain.Block) *consensus.Proposal {
	return &consensus.Proposal{Block: b, Signature: l.sign(qc.Proposal, b), QC: l.set.Genesis(qc.Vote)}
}

func (net *testNet) reaches(i int, condition string) client.Status {
	net.t.Helper()
	eventually(net.t, net.name(i)+" is in condition "+condition, func() bool { return net.status(i).Condition == condition })
	return net.status(i)
}

func TestMalformedFramesHarmNothing(t *testing.T) {
	t.Parallel()
	net := start(t, 4, nil)
	l := newLiar(t, net)
	submit(t, net.embedded(ann), "before")
	for kind := range byte(16) {
		for _, body := range []string{"", "\xc0", "\x90", "\x93\xc0\xc0\xc0", "\xdd\xff\xff\xff\xff", "not a message"} {
			l.sendFrame(ann, kind, []byte(body))
		}
	}
	forged := qctest.Certify(l.set, l.keys, qc.Statement{Kind: qc.Vote, View: 1000, Height: 1000}, l.self)
	l.send(ann,
		&message.FetchRange{}, &message.FetchRange{From: math.MaxUint64}, &message.FetchBlock{}, &message.FetchBlock{Height: math.MaxUint64},
		&message.FetchBatches{Batches: chain.Hashes{{1}}}, &message.Blocks{}, &equivocation.Evidence{}, &consensus.Proposal{},
		&message.Certificates{QC: forged})
	net.logs(ann, "dropped a frame", net.name(l.self), "unknown kind 0")
	net.logs(ann, "refused a message", net.name(l.self))
	submit(t, net.embedded(ann), "after") // no quorum can do without it
	if s := net.status(ann); !s.Ready || s.View >= 1000 || len(s.Culprits) > 0 {
		t.Errorf("got %+v", s)
	}
}

func TestAVoteThatCannotBeStoredIsNeverSent(t *testing.T) {
	t.Parallel()
	net := start(t, 4, nil)
	net.stop(cat)
	l := newLiar(t, net)
	eventually(t, "both can answer", func() bool { return net.status(ann).Peers == 2 && net.status(bob).Peers == 2 })
	net.breakDisk(ann)
	proposal := l.propose(l.block(0))
	l.send(ann, proposal)
	<-net.Nodes[ann].Done()
	wantError(t, net.Stop(ann), "cannot store its state")
	l.send(bob, proposal)
	eventually(t, "the sound validator votes", l.voted[bob].Load)
	if l.voted[ann].Load() {
		t.Error("the vote was sent")
	}
}

func TestADoubleVoteIsProvedEverywhereAndRemembered(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 4, nil)
	l := newLiar(t, net)
	culprit := net.name(l.self)
	check := func(d *equivocation.Dossier) {
		t.Helper()
		d = must(equivocation.ParseDossier(must(json.Marshal(d))(t)))(t)
		if err := d.Verify(chain.Lineage{{Next: net.Cluster}}, l.set); err != nil || len(d.Evidence) != 1 || d.Evidence[0].Culprit != culprit || d.Evidence[0].Kind != "vote" {
			t.Fatalf("got %+v, %v", d, err)
		}
	}
	subscribe := func(i int) {
		t.Helper()
		for d := range net.Nodes[i].Evidence(ctx) {
			check(d)
			return
		}
		t.Fatalf("%s has no evidence", net.name(i))
	}
	remote := dial(t, net)
	if d := must(remote.Evidence(ctx))(t); len(d.Evidence) > 0 {
		t.Fatalf("got %+v", d)
	}
	l.send(ann, l.sign(qc.Vote, l.block(0)), l.sign(qc.Vote, l.block(1)))
	for _, i := range []int{ann, bob, cat} {
		subscribe(i)
		net.logs(i, "signed twice", "culprit="+culprit)
		if s := remote.Status(ctx)[i]; !slices.Equal(s.Culprits, []string{culprit}) || s.Condition != "" {
			t.Errorf("got %+v", s)
		}
	}
	check(must(remote.Evidence(ctx))(t))
	submit(t, remote, "g")

	net.stop(ann, bob, cat)
	net.restart(bob) // alone, so that nobody can remind it
	subscribe(bob)
	check(must(net.embedded(bob).Evidence(ctx))(t))
}

func TestAHoldIsShownUntilACommitSettlesIt(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 4, nil)
	net.stop(cat)
	net.configure(ann, `hold_window = "1h"`)
	net.configure(bob, `hold_window = "50ms"`)
	net.restart(ann, bob)
	l := newLiar(t, net)

	// The liar's vote completes a QC, and without its commit vote nothing is final.
	b := l.block(0)
	for _, i := range []int{ann, bob} {
		l.send(i, l.propose(b), l.sign(qc.Vote, b))
	}
	eventually(t, "both hold the QC", func() bool { return net.status(ann).View == 2 && net.status(bob).View == 2 })
	l.send(ann, l.sign(qc.Vote, l.block(1)))

	for i, kind := range map[int]error{ann: client.ErrHold, bob: client.ErrSuspected} {
		s := net.reaches(i, kind.Error())
		if !strings.Contains(s.Problem, net.name(l.self)+" signed a vote for both") || !strings.Contains(s.Problem, b.Hash.Short()) || s.Height != 0 {
			t.Errorf("got %+v", s)
		}
		net.logs(i, kind.Error(), b.Hash.Short())
		for _, c := range []*client.Client{net.embedded(i), dial(t, net)} {
			if err := failsWith(t, c, kind.Error()); !errors.Is(err, kind) {
				t.Errorf("got %v, want %v", err, kind)
			}
		}
	}
	if _, text := net.post(bob, rpc.PathRead, readBody(graph.GetGraphOp("g"))); !strings.Contains(text, "Local reads are refused") {
		t.Errorf("a local read under suspicion: got %q", text)
	}
	if _, err := net.embedded(ann).Peek(ctx, "g"); !errors.Is(err, graph.ErrNotFound) {
		t.Errorf("a local read under a hold: got %v", err)
	}

	net.restart(cat)
	submit(t, net.embedded(bob), "g")
	for _, i := range []int{ann, bob} {
		net.reaches(i, "")
		net.logs(i, "settled the hold")
	}
	must(net.embedded(bob).Peek(ctx, "g"))(t)
}

func TestAForkHaltsEveryHonestValidatorForGood(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 4, nil)
	net.stop(cat) // it lends the liar its key
	l := newLiar(t, net)
	for _, i := range []int{ann, bob} {
		side := qctest.Certify(l.set, l.keys, l.block(int64(i)).Statement(qc.Vote), l.self, cat, i)
		l.send(i, &message.Certificates{QC: side})
	}
	liars := net.Cluster.Names(slices.Sorted(slices.Values([]int{l.self, cat})))
	halted := func(i int) {
		t.Helper()
		s := net.reaches(i, client.Halt)
		if !s.Halted || s.Ready || !slices.Equal(s.Culprits, liars) || !strings.Contains(s.Problem, strings.Join(liars, ", ")+" signed both") {
			t.Errorf("got %+v", s)
		}
		net.logs(i, "[ERROR]", "HALT", "signed both")
		_, write := net.embedded(i).Submit(ctx, "g", diamond...)
		_, read := net.embedded(i).Peek(ctx, "g")
		if !errors.Is(write, client.ErrHalted) || !errors.Is(read, client.ErrHalted) {
			t.Errorf("a write: %v; a read: %v", write, read)
		}
	}
	halted(ann)
	halted(bob)
	remote := dial(t, net)
	if _, err := remote.Submit(ctx, "g", diamond...); !errors.Is(err, client.ErrHalted) {
		t.Errorf("got %v", err)
	}
	if d := must(remote.Evidence(ctx))(t); d.Fork == nil || !slices.Equal(d.Fork.DoubleSigners, liars) {
		t.Errorf("got %+v", d)
	}
	net.stop(ann, bob)
	for _, i := range []int{ann, bob} { // each alone, so that nobody can remind it
		net.restart(i)
		halted(i)
		net.stop(i)
	}
}
