package client_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/server"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/qc"
)

// A reign is a book as the validators of one epoch serve it.
type reign struct {
	honest
	by      *chaintest.Cluster
	lineage chain.Lineage
}

func (r reign) attest(receipt *chain.Receipt, err error) (*chain.Receipt, error) {
	if err != nil {
		return nil, err
	}
	a := &receipt.Attestation
	c := r.by.Certify(qc.Statement{Kind: qc.Attestation, Height: a.Height, Hash: a.Root})
	a.Epoch, a.Signers, a.Signature = c.Epoch, chain.Hex(c.Signers), c.Signature
	return receipt, nil
}

func (r reign) Do(ctx context.Context, request *chain.Request, _ bool) (*chain.Receipt, error) {
	return r.attest(r.honest.Do(ctx, request, true))
}

func (r reign) Reissue(ctx context.Context, old *chain.Receipt) (*chain.Receipt, error) {
	return r.attest(r.honest.Reissue(ctx, old))
}

func (r reign) Status(context.Context) (*client.Status, error) {
	return &client.Status{Ready: true, Role: client.RoleValidator, Epoch: r.by.File.Epoch}, nil
}

func (r reign) Epochs(_ context.Context, after uint64) ([]*chain.Handover, error) {
	return r.lineage.After(after), nil
}

func (r reign) then(edit func(*chain.Cluster), rekeyed ...int) reign {
	next, handover := r.by.Rekeyed(edit, rekeyed...)
	return reign{r.honest, next, append(slices.Clip(r.lineage), handover)}
}

// A post is a client port whose validator can be replaced.
type post struct {
	*server.Server
	address string
	backend atomic.Pointer[client.Backend]
}

func newPosts(t *testing.T, n int) (posts []*post) {
	for range n {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
		p := &post{address: listener.Addr().String()}
		p.Server = must(server.New(server.Config{
			Listener: listener, Key: chaintest.AgentKey("nobody"), Limits: chain.DefaultLimits, Logger: hclog.NewNullLogger(),
			Backend: func(ed25519.PublicKey) client.Backend { return *p.backend.Load() },
			Epochs: func(after uint64) []*chain.Handover {
				handovers, _ := (*p.backend.Load()).Epochs(t.Context(), after)
				return handovers
			},
		}))(t)
		go p.Serve() //nolint:errcheck // a failure shows in the calls
		t.Cleanup(p.Close)
		posts = append(posts, p)
	}
	return posts
}

func at(posts []*post) func(*chain.Cluster) {
	return func(c *chain.Cluster) {
		for i, p := range posts {
			c.Validators[i].ClientAddress = p.address
		}
	}
}

// staff has posts served under r's keys, by the given backends in order and then by r.
func (r reign) staff(t *testing.T, posts []*post, backends ...client.Backend) {
	for i, p := range posts {
		p.backend.Store(new(append(backends, r, r, r, r)[i]))
		if err := p.SetKey(r.by.Keys[i].(*qc.SecretKey).Identity()); err != nil {
			t.Fatal(err)
		}
	}
}

// found returns the first epoch of a cluster in which g has two tasks, and a client that has not connected yet.
func found(t *testing.T) (reign, []*post, *client.Client) {
	b, posts := filled(t, 2), newPosts(t, 4)
	at(posts)(b.File)
	first := reign{b.as("admin"), b.Cluster, chain.Lineage{{Next: b.File}}}
	first.staff(t, posts)
	return first, posts, dialFile(t, b.File)
}

func dialFile(t *testing.T, file *chain.Cluster) *client.Client {
	c := must(client.Dial(t.Context(), file, chaintest.AgentKey("admin")))(t)
	t.Cleanup(c.Close)
	return c
}

// historian replaces a backend's Epochs.
type historian struct {
	client.Backend
	epochs func(ctx context.Context, after uint64) []*chain.Handover
}

func (h historian) Epochs(ctx context.Context, after uint64) ([]*chain.Handover, error) {
	return h.epochs(ctx, after), nil
}

func failing(b client.Backend, err error) client.Backend {
	return doer{b, func(ctx context.Context, _ *chain.Request, _ bool) (*chain.Receipt, error) {
		if err == nil {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		return nil, err
	}}
}

func TestAClientWithTheFirstFileFindsTheNewestEpoch(t *testing.T) {
	t.Parallel()
	// moved leaves the first epoch's validators behind, refusing as err says.
	moved := func(err error, running int) func(*testing.T, reign, []*post) reign {
		return func(t *testing.T, first reign, posts []*post) reign {
			elsewhere := newPosts(t, 4)
			next := first.then(nil).then(at(elsewhere), 0, 1, 2, 3)
			next.staff(t, elsewhere)
			first.staff(t, posts, slices.Repeat([]client.Backend{failing(next, err)}, 4)...)
			for _, p := range posts[running:] {
				p.Close()
			}
			return next
		}
	}
	inPlace := func(epochs int, rekeyed ...int) func(*testing.T, reign, []*post) reign {
		return func(t *testing.T, r reign, posts []*post) reign {
			for range epochs {
				r = r.then(nil, rekeyed...)
			}
			r.staff(t, posts)
			return r
		}
	}
	for name, change := range map[string]func(*testing.T, reign, []*post) reign{
		"by a later receipt":          inPlace(1),
		"over more than a page":       inPlace(66),
		"when every key is another":   inPlace(2, 0, 1, 2, 3),
		"from the one that is left":   moved(client.ErrUnavailable, 1),
		"when all are silent":         moved(nil, 4),
		"when all refuse the key":     moved(client.ErrUnregistered, 4),
		"when all reject the request": moved(client.ErrRejected, 4),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first, posts, c := found(t)
			want := change(t, first, posts).by.File
			receipt := must(c.Receipt(deadline(t), "g", ""))(t)
			if c.Cluster().Digest() != want.Digest() {
				t.Errorf("the client is in epoch %d", c.Cluster().Epoch)
			}
			if signer := must(receipt.VerifyFrom(first.File))(t); signer.Epoch != want.Epoch {
				t.Errorf("epoch %d signed", signer.Epoch)
			}
		})
	}
}

func TestOneHonestMemberIsEnoughToMoveOn(t *testing.T) {
	t.Parallel()
	first, posts, c := found(t)
	next := first.then(nil).then(nil)
	telling := func(handovers ...*chain.Handover) client.Backend {
		return historian{next, func(context.Context, uint64) []*chain.Handover { return handovers }}
	}
	forged := *next.lineage[1]
	forged.Next = first.then(nil, 0, 1, 2).by.File
	silent := historian{next, func(ctx context.Context, _ uint64) []*chain.Handover { <-ctx.Done(); return nil }}
	next.staff(t, posts, silent, telling(&forged), telling(next.lineage[1]))
	must(c.Graph(deadline(t), "g"))(t)
	if c.Cluster().Digest() != next.by.Set.Digest {
		t.Errorf("the client is in epoch %d", c.Cluster().Epoch)
	}
}

func TestCallsShareOneLookAndALiarCannotHurryIt(t *testing.T) {
	t.Parallel()
	first, posts, c := found(t)
	var looks, lies atomic.Int32
	ctx, enough := context.WithCancel(deadline(t))
	defer enough()
	next := first.then(nil)
	wolf := historian{doer{first, func(ctx context.Context, r *chain.Request, _ bool) (*chain.Receipt, error) {
		if lies.Add(1) == 200 {
			enough()
		}
		return next.Do(ctx, r, true)
	}}, func(context.Context, uint64) []*chain.Handover { looks.Add(1); return nil }}
	first.staff(t, posts, wolf, wolf, wolf, wolf)
	began := time.Now()
	var calls sync.WaitGroup
	for range 10 {
		calls.Go(func() {
			if _, err := c.Receipt(ctx, "g", ""); !errors.Is(err, client.ErrOutcomeUnknown) || !strings.Contains(err.Error(), "later epoch") {
				t.Errorf("got %v", err)
			}
		})
	}
	calls.Wait()
	if got, allowed := looks.Load(), int32(len(posts))*int32(1+time.Since(began)/(500*time.Millisecond)); got == 0 || got > allowed {
		t.Errorf("%d looks, and %d are allowed", got, allowed)
	}
}

func TestACallInFlightCrossesOverAsTheSameRequest(t *testing.T) {
	t.Parallel()
	first, posts, c := found(t)
	elsewhere := newPosts(t, 4)
	next := first.then(func(c *chain.Cluster) { at(elsewhere)(c); c.Limits.RequestBytes = 2048 }, 0)
	next.staff(t, elsewhere)
	closing := doer{next, func(ctx context.Context, r *chain.Request, _ bool) (*chain.Receipt, error) {
		_, _ = first.Do(ctx, r, true)
		return nil, client.ErrUnavailable
	}}
	first.staff(t, posts, closing, closing, closing, closing)
	ctx := deadline(t)
	claims := must(c.Claim(ctx, graph.Filter{}, 1))(t)
	sent := first.requests()[1:]
	if len(sent) < 2 || slices.ContainsFunc(sent, func(o ordered) bool { return o.Digest != sent[0].Digest }) {
		t.Errorf("%d attempts were not all one request", len(sent))
	}
	if running := must(c.Graph(ctx, "g"))(t).Counts[graph.Running]; len(claims) != 1 || running != 1 {
		t.Errorf("%d claims, and %d tasks run", len(claims), running)
	}
	if _, err := c.Complete(ctx, "g", "0", 1, make([]byte, 4096)); !errors.Is(err, chain.ErrLimit) {
		t.Errorf("over the new limit: got %v", err)
	}
}

func TestAFirstCallMeetsTheNewestLimits(t *testing.T) {
	t.Parallel()
	first, posts, c := found(t)
	ctx, task := deadline(t), graph.Task{ID: "t", Input: make([]byte, 4096)}
	lowered := first.then(func(c *chain.Cluster) { c.Limits.RequestBytes = 2048 })
	lowered.staff(t, posts, slices.Repeat([]client.Backend{failing(lowered, client.ErrRejected)}, 4)...)
	if _, err := c.Add(ctx, "g", 0, task); !errors.Is(err, client.ErrOutcomeUnknown) || errors.Is(err, client.ErrRejected) {
		t.Errorf("signed under the old limit: got %v", err)
	}
	if _, err := c.Add(ctx, "g", 0, task); !errors.Is(err, chain.ErrLimit) {
		t.Errorf("repeated: got %v", err)
	}
	lowered.then(func(c *chain.Cluster) { c.Limits.RequestBytes = 8192 }).staff(t, posts)
	must(c.Add(ctx, "g", 0, task))(t)
}

func TestAnOlderEpochProvesNothingFresh(t *testing.T) {
	t.Parallel()
	first, posts, c := found(t)
	next := first.then(nil, 0)
	next.staff(t, posts)
	must(c.Graph(deadline(t), "g"))(t)
	ctx, enough := context.WithCancel(deadline(t))
	defer enough()
	var asks atomic.Int32
	old := doer{next, func(ctx context.Context, r *chain.Request, _ bool) (*chain.Receipt, error) {
		if asks.Add(1) == 12 {
			enough()
		}
		return first.Do(ctx, r, true)
	}}
	next.staff(t, posts, old, old, old, old)
	if _, err := c.Graph(ctx, "g"); !errors.Is(err, client.ErrOutcomeUnknown) || !strings.Contains(err.Error(), "of epoch 1, not 2") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherClustersHandoversLeadNowhere(t *testing.T) {
	t.Parallel()
	first, posts, _ := found(t)
	first.then(nil, 0, 1, 2, 3).staff(t, posts)
	other := *first.File
	other.ID[0]++
	if _, err := dialFile(t, &other).Graph(deadline(t), "g"); !errors.Is(err, client.ErrWrongCluster) {
		t.Errorf("got %v", err)
	}
}

func TestStatusCoversTheNewestEpochsFollowers(t *testing.T) {
	t.Parallel()
	first, posts, c := found(t)
	first.then(func(c *chain.Cluster) {
		c.Validators, c.Followers = c.Validators[:2], c.Validators[2:]
		c.Followers[1].Joining = true
	}, 2).staff(t, posts)
	var got []string
	for _, s := range c.Status(deadline(t)) {
		got = append(got, fmt.Sprint(s.Name, " ", s.Role, " ", s.Up))
	}
	if want := []string{"node0 validator true", "node1 validator true", "node2 follower true", "node3 joining true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// reissuer answers every call of Reissue with one receipt.
type reissuer struct {
	client.Backend
	receipt *chain.Receipt
}

func (r reissuer) Reissue(context.Context, *chain.Receipt) (*chain.Receipt, error) {
	return r.receipt, nil
}

func TestAReceiptIsIssuedAgainUnderTheNewestKeys(t *testing.T) {
	t.Parallel()
	first, posts, c := found(t)
	ctx := deadline(t)
	old := must(c.Receipt(ctx, "g", "0"))(t)
	next := first.then(nil, 3)
	other := must(next.attest(c.Receipt(ctx, "g", "1")))(t)
	altered := *must(next.Reissue(ctx, old))(t)
	altered.Outcome = other.Outcome
	next.staff(t, posts, reissuer{next, old}, reissuer{next, other}, reissuer{next, &altered})
	for range 4 { // each starts at a validator of its own choice
		fresh := must(dialFile(t, first.File).Reissue(ctx, old))(t)
		if signer := must(fresh.VerifyFrom(first.File))(t); signer.Epoch != 2 || fresh.Entry != old.Entry || fresh.Outcome.Request != old.Outcome.Request {
			t.Errorf("got %+v", fresh)
		}
	}
	next.staff(t, posts)
	old.Entry.Time++
	if _, err := c.Reissue(ctx, old); !errors.Is(err, client.ErrRejected) || errors.Is(err, client.ErrOutcomeUnknown) {
		t.Errorf("a receipt that was never issued: got %v", err)
	}
}

func TestEvidenceOutlivesItsEpoch(t *testing.T) {
	t.Parallel()
	first, posts, c := found(t)
	next := first.then(nil, 1)
	twice := func(r reign, signer int) *equivocation.Evidence {
		vote := func(block byte) *qc.Share {
			return r.by.Sign(signer, qc.Statement{Kind: qc.Vote, View: 1, Hash: qc.Hash{block}})
		}
		return &equivocation.Evidence{A: vote(1), B: vote(2)}
	}
	holder := accuser{next, equivocation.NewDossier(next.lineage, []*equivocation.Evidence{twice(first, 1), twice(next, 1)}, nil)}
	next.staff(t, posts, holder, holder, holder, holder)
	all := must(c.Evidence(deadline(t)))(t)
	lineage, _, err := first.File.Follow(all.Handovers)
	if err = errors.Join(err, all.Verify(lineage)); err != nil || len(all.Evidence) != 2 {
		t.Errorf("from the first file: %d charges, %v", len(all.Evidence), err)
	}
	if err := all.Verify(next.lineage[1:]); !errors.Is(err, qc.ErrInvalid) {
		t.Errorf("without the first epoch: got %v", err)
	}
	if later := must(dialFile(t, next.by.File).Evidence(deadline(t)))(t); len(later.Evidence) != 1 || later.Evidence[0].Epoch != 2 {
		t.Errorf("from the second file: got %+v", later.Evidence)
	}
}

func TestProposalsAreMadeApprovedAndWithdrawn(t *testing.T) {
	t.Parallel()
	b, ctx := newBook(chaintest.Real(4)), deadline(t)
	ours, theirs := b.client(t, "admin"), b.client(t, "neighbour")
	next := must(ours.Members(ctx))(t).Next(ours.Cluster())
	next.Limits.RequestOps--
	if _, err := b.client(t, "worker").Propose(ctx, next); !errors.Is(err, membership.ErrForbidden) {
		t.Errorf("by a worker: got %v", err)
	}
	id := must(ours.Propose(ctx, next))(t).ID
	if p := must(theirs.Approve(ctx, id))(t); p.Votes != 2 || p.Accepted {
		t.Errorf("approved: got %+v", p)
	}
	if p := must(theirs.Withdraw(ctx, id))(t); p.Votes != 1 || len(must(theirs.Members(ctx))(t).Proposals) != 1 {
		t.Errorf("withdrawn: got %+v", p)
	}
}
