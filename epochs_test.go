package hotgraph_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	stdnet "net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

// change has the founders agree on an edit of the cluster, through one node, and returns the epoch that it starts.
func (net *testNet) change(through int, edit func(next *chain.Cluster)) uint64 {
	t := net.t
	t.Helper()
	ctx := deadline(t)
	next := must(net.embedded(through).Members(ctx))(t).Next(net.Cluster)
	edit(next)
	for i := range net.Cluster.Validators {
		admin := net.Nodes[through].Client(must(client.LoadKey(filepath.Join(net.Dir, home.AdminKeyOf(i))))(t))
		if must(admin.Propose(ctx, next))(t).Accepted {
			return next.Epoch
		}
	}
	t.Fatal("no quorum has accepted the proposal")
	return 0
}

func (net *testNet) becomes(node *hotgraph.Node, epoch uint64, role string) {
	net.t.Helper()
	eventually(net.t, fmt.Sprintf("%s is %s in epoch %d", node.Name(), role, epoch), func() bool {
		s := node.Client(net.Admin).Status(net.t.Context())[0]
		return s.Epoch == epoch && s.Role == role && (s.Ready || role == client.RoleOutside)
	})
}

// newcomer starts a node that has only the genesis file, and is no member yet.
func (net *testNet) newcomer(name string) (*hotgraph.Node, *card.Card) {
	t := net.t
	config := hotgraph.Config{Dir: t.TempDir(), Logger: net.logger.Named(name)}
	config.PeerListener, config.ClientListener = must(stdnet.Listen("tcp", "127.0.0.1:0"))(t), must(stdnet.Listen("tcp", "127.0.0.1:0"))(t)
	made := must(home.Keygen(config.Dir, card.Details{
		Name: name, Org: name, PeerAddress: config.PeerListener.Addr().String(), ClientAddress: config.ClientListener.Addr().String(),
	}, ""))(t)
	writeFile(t, filepath.Join(config.Dir, home.ClusterFile), must(os.ReadFile(filepath.Join(net.Dir, home.ClusterFile)))(t))
	node := must(hotgraph.Open(deadline(t), config))(t)
	t.Cleanup(func() {
		if err := node.Close(); err != nil {
			t.Error(err)
		}
	})
	return node, made.Card
}

func (net *testNet) rekey(i int) func(*chain.Cluster) {
	fresh := must(home.Rekey(net.folder(i), home.Addresses{}))(net.t).Card.Member
	return func(next *chain.Cluster) {
		v := &next.Validators[slices.IndexFunc(next.Validators, func(v chain.Validator) bool { return v.Name == fresh.Name })]
		v.Key, v.BLSKey, v.Possession, v.Fence = fresh.Key, fresh.BLSKey, fresh.Possession, v.Fence+1
	}
}

// load submits through clients until the function that it returns is called. No call may fail, and none may run twice.
func (net *testNet) load(clients ...*client.Client) (stop func()) {
	running, cancel := context.WithCancel(net.t.Context())
	var writers sync.WaitGroup
	for i, c := range clients {
		writers.Go(func() {
			for n := 0; running.Err() == nil; n++ {
				run, err := c.Submit(deadline(net.t), fmt.Sprintf("load-%d-%d", i, n), graph.Task{ID: "a"})
				if err != nil || !run.Created {
					net.t.Errorf("write %d of client %d gave %+v, %v", n, i, run, err)
					return
				}
			}
		})
	}
	stop = func() { cancel(); writers.Wait() }
	net.t.Cleanup(stop)
	return stop
}

func TestMembersChangeUnderLoadAndNoRequestIsLost(t *testing.T) {
	t.Parallel()
	net := start(t, 4, nil)
	remote := dial(t, net)
	stop := net.load(remote, net.embedded(1), net.embedded(2))

	joiner, joining := net.newcomer("joiner")
	net.becomes(joiner, 1, client.RoleOutside)
	epoch := net.change(1, func(next *chain.Cluster) {
		joining.Member.Joining = true
		next.Followers, next.Agents = append(next.Followers, joining.Member), joining.Admins()
	})
	net.becomes(joiner, epoch+1, client.RoleValidator)

	net.becomes(net.Nodes[2], net.change(1, net.rekey(2)), client.RoleValidator)

	// Everybody's number changes.
	epoch = net.change(1, func(next *chain.Cluster) { next.Validators, next.Limits.RequestOps = next.Validators[1:], 64 })
	net.becomes(net.Nodes[0], epoch, client.RoleOutside)
	net.becomes(joiner, epoch, client.RoleValidator)
	_ = failsWith(t, net.embedded(0), "has been removed")
	net.stop(0, 3) // the joiner and the new key are now needed
	submit(t, remote, "last")
	stop()
	if got := remote.Cluster(); got.Epoch != epoch || got.Limits.RequestOps != 64 {
		t.Errorf("the client is in %+v", got)
	}
	net.restart(1, 2)
	net.wantWhole(2, "last", len(diamond))
}

func TestAFollowerTakesRequestsAndDoesNotVote(t *testing.T) {
	t.Parallel()
	for _, n := range []int{1, 4} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			ctx, net := deadline(t), start(t, n, often)
			submit(t, net.embedded(0), "before")
			net.churn()
			follower, following := net.newcomer("follower")
			epoch := net.change(0, func(next *chain.Cluster) { next.Followers = append(next.Followers, following.Member) })
			net.becomes(follower, epoch, client.RoleFollower)
			c := follower.Client(net.Admin)
			submit(t, c, "through the follower")
			receipt := must(c.Receipt(ctx, "before", ""))(t)
			if signers := qc.Bitmap(receipt.Attestation.Signers); signers.Has(n) || c.Status(ctx)[0].Signing {
				t.Errorf("the receipt is signed by %v", signers.List())
			}
			net.wantWhole(0, "through the follower", len(diamond))
		})
	}
}

func TestOneThatSleptThroughEveryOthersRekeyCatchesUpUnaided(t *testing.T) {
	t.Parallel()
	net := start(t, 4, nil)
	submit(t, net.embedded(3), "before")
	net.stop(3)
	var epoch uint64
	for i := range 3 {
		epoch = net.change(0, net.rekey(i))
		net.becomes(net.Nodes[0], epoch, client.RoleValidator)
		submit(t, net.embedded(0), fmt.Sprint("in ", epoch))
	}
	net.restart(3)
	net.becomes(net.Nodes[3], epoch, client.RoleValidator)
	net.stop(0)
	net.wantWhole(3, "in 2", len(diamond))
}

func TestAfterARekeyTheFencedKeyProvesNothingNew(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 4, nil)
	var stolen []qc.Signer
	for i := range net.Nodes {
		stolen = append(stolen, must(home.LoadKeys(net.folder(i)))(t)[0])
	}
	remote := dial(t, net)
	submit(t, remote, "before")
	old := must(remote.Receipt(ctx, "before", ""))(t)
	net.becomes(net.Nodes[0], net.change(1, net.rekey(0)), client.RoleValidator)
	fresh := must(remote.Receipt(ctx, "before", ""))(t)
	genesis, current := must(net.Cluster.Set())(t), must(remote.Cluster().Set())(t)
	if current.Epoch != 2 || remote.Cluster().Validators[0].Fence != 1 || fresh.Verify(current) != nil {
		t.Fatalf("the client is in %+v", remote.Cluster())
	}

	// The old key completes a quorum for today's history, in today's epoch and in its own.
	for _, set := range []*qc.Set{current, genesis} {
		forged, a := *fresh, &fresh.Attestation
		c := qctest.Certify(set, stolen, qc.Statement{Kind: qc.Attestation, Height: a.Height, Hash: a.Root}, 0, 1, 2)
		forged.Handovers, forged.Attestation = nil, chain.Attestation{Epoch: c.Epoch, Height: a.Height, Root: a.Root, Signers: chain.Hex(c.Signers), Signature: c.Signature}
		if err := forged.Verify(current); !errors.Is(err, qc.ErrInvalid) {
			t.Errorf("signed with the fenced key in epoch %d: %v", set.Epoch, err)
		}
	}
	if err := old.Verify(current); !errors.Is(err, qc.ErrInvalid) {
		t.Errorf("the receipt from before the re-key: %v", err)
	}
	if again := must(remote.Reissue(ctx, old))(t); again.Verify(current) != nil || again.Entry != old.Entry {
		t.Errorf("issued again as %+v", again)
	}
	if key := ed25519.PublicKey(net.Cluster.Validators[0].Key); remote.Cluster().Member(key) >= 0 {
		t.Error("the fenced key is still a member's")
	}
}

func TestTheMachineChangesWithAnEpoch(t *testing.T) {
	t.Parallel()
	net := start(t, 1, nil)
	submit(t, net.embedded(0), "before")
	next := must(net.embedded(0).Members(deadline(t)))(t).Next(net.Cluster)
	next.Machine = "graph/next"
	// The answer may be lost, since the validator stops.
	_, _ = net.embedded(0).Propose(deadline(t), next)
	<-net.Nodes[0].Done()
	wantError(t, net.Stop(0), `state machine "graph/next"`)

	net.configure(0, anyPorts)
	node := must(hotgraph.Open(deadline(t), hotgraph.Config{
		Dir: net.folder(0), Machines: map[string]func() chain.Machine{next.Machine: func() chain.Machine { return graph.New() }},
	}))(t)
	net.Nodes[0] = node
	net.becomes(node, 2, client.RoleValidator)
	net.wantWhole(0, "before", len(diamond))
}

func TestOneThatMissedTheChangeOfItsOwnAddressLearnsOfIt(t *testing.T) {
	t.Parallel()
	net, elsewhere := start(t, 4, nil), must(stdnet.Listen("tcp", "127.0.0.1:0"))(t)
	defer elsewhere.Close()
	net.stop(3)
	epoch := net.change(0, func(next *chain.Cluster) { next.Validators[3].PeerAddress = elsewhere.Addr().String() })
	for _, node := range net.Nodes[:3] {
		net.becomes(node, epoch, client.RoleValidator)
	}
	net.restart(3) // it reaches them, and they send to where it is not yet
	eventually(t, "it is in the new epoch", func() bool { return net.status(3).Epoch == epoch })
}
