package hotgraph_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"io"
	stdnet "net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/transport"
)

// post sends a body to a validator's client port, as the admin.
func (net *testNet) post(i int, path string, body []byte) (code int, answer string) {
	t, v := net.t, net.Cluster.Validators[i]
	link := &http.Transport{
		TLSClientConfig: must(transport.ClientTLS(net.Admin, ed25519.PublicKey(v.Key), "h2"))(t), ForceAttemptHTTP2: true,
	}
	defer link.CloseIdleConnections()
	request := must(http.NewRequestWithContext(deadline(t), http.MethodPost, "https://"+v.ClientAddress+path, bytes.NewReader(body)))(t)
	response, err := link.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}

func readBody(op []byte) []byte { return wire.AppendBytes(wire.AppendBytes(nil, op), "") }

func TestBadRequestsStayOutOfTheLog(t *testing.T) {
	t.Parallel()
	net := start(t, 1, func(c *chain.Cluster) {
		c.Limits.RequestBytes, c.Limits.RequestOps, c.Limits.Drift = 4096, 2, chain.Duration(time.Hour)
	})
	id, read, write := net.Cluster.ID, [][]byte{graph.GetGraphOp("g")}, graph.CancelOp("g", "")
	sign := func(cluster [32]byte, key ed25519.PrivateKey, left time.Duration, ops [][]byte) []byte {
		return chain.NewRequest(cluster, key, [16]byte{1}, time.Now().Add(left).UnixNano(), ops).Encode()
	}
	good := sign(id, net.Admin, 5*time.Minute, read)
	damaged := slices.Clone(good)
	damaged[len(damaged)-1]++
	for name, test := range map[string]struct {
		body []byte
		kind error
		text string
	}{
		"empty":               {nil, client.ErrRejected, "malformed"},
		"cut short":           {good[:len(good)-1], client.ErrRejected, "malformed"},
		"damaged":             {damaged, client.ErrRejected, "it is damaged"},
		"of another cluster":  {sign([32]byte{1}, net.Admin, 5*time.Minute, read), client.ErrRejected, "signed for another cluster"},
		"of another signer":   {sign(id, chaintest.AgentKey("x"), 5*time.Minute, read), client.ErrRejected, "not signed by the connection's key"},
		"from a clock behind": {sign(id, net.Admin, -2*time.Hour, read), client.ErrRejected, "check both clocks"},
		"from a clock ahead":  {sign(id, net.Admin, 2*time.Hour, read), client.ErrRejected, "check both clocks"},
		"just expired":        {sign(id, net.Admin, -time.Second, read), client.ErrUnavailable, "just expired"},
		"of too many ops":     {sign(id, net.Admin, 5*time.Minute, slices.Repeat(read, 3)), client.ErrRejected, "limit of 2"},
		"of too many bytes":   {sign(id, net.Admin, 5*time.Minute, [][]byte{make([]byte, 4096)}), client.ErrRejected, "4096"},
	} {
		if code, text := net.post(0, rpc.PathRequest, test.body); !errors.Is(rpc.Kind(code), test.kind) || !strings.Contains(text, test.text) {
			t.Errorf("a request %s: got %d %q, want %q", name, code, text, test.text)
		}
	}
	if _, text := net.post(0, rpc.PathRead, readBody(write)); !strings.Contains(text, "must go through the log") {
		t.Errorf("a write as a local read: got %q", text)
	}
	for _, c := range []*client.Client{net.embedded(0), dial(t, net)} {
		_, err := c.Complete(deadline(t), "g", "t", 1, make([]byte, 4096))
		if wantError(t, err, "limit of 4096"); !errors.Is(err, chain.ErrLimit) {
			t.Errorf("an oversize call: got %v", err)
		}
	}
	if height := net.status(0).Height; height != 0 {
		t.Errorf("the height is %d", height)
	}

	// An operation that makes no sense is a provable refusal.
	_, answer := net.post(0, rpc.PathRequest, sign(id, net.Admin, 5*time.Minute, [][]byte{{0x7f, 1, 2}}))
	var receipt chain.Receipt
	if err := receipt.UnmarshalBinary([]byte(answer)); err != nil {
		t.Fatalf("%v: %q", err, answer)
	}
	if _, err := graph.DecodeResult(receipt.Outcome.Results[0]); !errors.Is(err, graph.ErrInvalid) {
		t.Errorf("got %v", err)
	}
	submit(t, dial(t, net), "g")
}

func TestAStrangerIsToldSo(t *testing.T) {
	t.Parallel()
	ctx, net, key := deadline(t), start(t, 4, nil), chaintest.AgentKey("stranger")
	clients := []*client.Client{net.Nodes[0].Client(key), net.Nodes[0].Client(nil)}
	for range 10 {
		c := must(client.Dial(ctx, net.Cluster, key))(t)
		defer c.Close()
		clients = append(clients, c)
	}
	for _, c := range clients {
		_, write := c.Submit(ctx, "g", diamond...)
		_, read := c.Peek(ctx, "g")
		if !errors.Is(write, client.ErrUnregistered) || errors.Is(write, client.ErrOutcomeUnknown) || !errors.Is(read, client.ErrUnregistered) {
			t.Fatalf("a write: %v; a read: %v", write, read)
		}
	}
	// These ask each validator only once.
	for _, c := range clients[2:] {
		for _, s := range c.Status(ctx) {
			if s.Up || s.Problem != client.ErrUnregistered.Error() {
				t.Errorf("status: %+v", s)
			}
		}
		if _, err := c.Evidence(ctx); !errors.Is(err, client.ErrUnregistered) {
			t.Errorf("evidence: %v", err)
		}
	}
}

func TestAnotherClustersFile(t *testing.T) {
	t.Parallel()
	net, other := start(t, 4, nil), chaintest.Real(4).File
	other.Machine = net.Cluster.Machine
	for i, v := range net.Cluster.Validators {
		other.Validators[i].PeerAddress, other.Validators[i].ClientAddress = v.PeerAddress, v.ClientAddress
	}
	c := must(client.Dial(t.Context(), other, net.Admin))(t)
	defer c.Close()
	if _, err := c.Submit(deadline(t), "g", diamond...); !errors.Is(err, client.ErrWrongCluster) || errors.Is(err, client.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
}

func TestIdleStrangersKeepNobodyOut(t *testing.T) {
	t.Parallel()
	net := start(t, 2, nil)
	net.stop(1)
	v := net.Cluster.Validators[0]
	for _, address := range []string{v.PeerAddress, v.ClientAddress} {
		for i := range 1100 { // more than may be pending
			conn := must(stdnet.Dial("tcp", address))(t)
			defer conn.Close()
			if i%100 == 0 {
				_, _ = conn.Write([]byte("GET / HTTP/1.0\r\n\r\n")) // it may have been turned out already
			}
		}
	}
	net.restart(1)
	submit(t, dial(t, net), "g")
	eventually(t, "the crowded validator answers", func() bool { return dial(t, net).Status(deadline(t))[0].Ready })
}

func TestRefusalsAreTheSameEmbeddedAndRemote(t *testing.T) {
	t.Parallel()
	ctx, net := deadline(t), start(t, 1, nil)
	embedded, remote := net.embedded(0), dial(t, net)
	must(remote.Submit(ctx, "g", graph.Task{ID: "a", Lease: time.Hour}, graph.Task{ID: "b", Lease: time.Hour}))(t)
	claims := must(remote.Claim(ctx, graph.Filter{}, 2))(t)
	held, cancelled := claims[0], claims[1]
	must(remote.Cancel(ctx, "g", cancelled.Task))(t)
	submitting := func(name string, tasks ...graph.Task) func(*client.Client) (any, error) {
		return func(c *client.Client) (any, error) { return c.Submit(ctx, name, tasks...) }
	}
	for kind, call := range map[error]func(*client.Client) (any, error){
		graph.ErrCycle:         submitting("h", graph.Task{ID: "a", After: []string{"a"}}),
		graph.ErrUnknownParent: submitting("h", graph.Task{ID: "a", After: []string{"b"}}),
		graph.ErrDuplicateTask: submitting("h", graph.Task{ID: "a"}, graph.Task{ID: "a"}),
		graph.ErrInvalid:       submitting("h"),
		graph.ErrExists:        submitting("g", graph.Task{ID: "other"}),
		graph.ErrForbidden:     submitting("elsewhere/g", graph.Task{ID: "a"}),
		graph.ErrLimit:         func(c *client.Client) (any, error) { return c.Claim(ctx, graph.Filter{}, graph.MaxClaim+1) },
		graph.ErrNotFound:      func(c *client.Client) (any, error) { return c.Wait(ctx, "h", nil) },
		graph.ErrStaleToken:    func(c *client.Client) (any, error) { return c.Renew(ctx, "g", held.Task, held.Token+9) },
		graph.ErrCancelled: func(c *client.Client) (any, error) {
			return c.Complete(ctx, "g", cancelled.Task, cancelled.Token, nil)
		},
	} {
		_, near := call(embedded)
		_, far := call(remote)
		if !errors.Is(near, kind) || !errors.Is(far, kind) || near.Error() != far.Error() {
			t.Errorf("want %v; embedded: %v; remote: %v", kind, near, far)
		}
	}
}
