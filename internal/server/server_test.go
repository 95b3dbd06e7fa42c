package server

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// echo answers a read with its operation, and a request with its digest.
type echo struct{ client.Backend }

func (echo) Read(_ context.Context, op, _ []byte) ([]byte, error) { return op, nil }

func (echo) Do(_ context.Context, r *chain.Request, _ bool) (*chain.Receipt, error) {
	return &chain.Receipt{Outcome: chain.Outcome{Request: r.Digest}}, nil
}

func (echo) Reissue(_ context.Context, old *chain.Receipt) (*chain.Receipt, error) { return old, nil }

func (echo) Status(context.Context) (*client.Status, error) { return nil, client.ErrHalted }

func public(name string) ed25519.PublicKey {
	return chaintest.AgentKey(name).Public().(ed25519.PublicKey)
}

type fixture struct {
	*Server
	t       *testing.T
	revoked atomic.Bool // all agents are
}

func serve(t *testing.T, backend client.Backend, edits ...func(*Config)) *fixture {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{t: t}
	config := Config{
		Listener: listener, Key: chaintest.AgentKey("server"), Limits: chain.DefaultLimits, Logger: hclog.NewNullLogger(),
		Member: func(ed25519.PublicKey) bool { return false },
		Backend: func(ed25519.PublicKey) client.Backend {
			if f.revoked.Load() {
				return nil
			}
			return backend
		},
	}
	for _, edit := range edits {
		edit(&config)
	}
	if f.Server, err = New(config); err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- f.Serve() }()
	t.Cleanup(func() {
		if f.Close(); <-served != nil {
			t.Error("Serve failed")
		}
	})
	return f
}

// link returns an agent's connection, which goes to the fixture whatever host a request names.
func (f *fixture) link(agent string) *http.Transport {
	config, err := transport.ClientTLS(chaintest.AgentKey(agent), public("server"), "h2")
	if err != nil {
		f.t.Fatal(err)
	}
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&tls.Dialer{Config: config}).DialContext(ctx, network, f.listener.Addr().String())
	}
	return &http.Transport{DialTLSContext: dial, ForceAttemptHTTP2: true}
}

// call returns the answer's status and body, or the error, as text.
func call(ctx context.Context, link *http.Transport, method, url string, length int64, body io.Reader) string {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return err.Error()
	}
	request.ContentLength = length
	response, err := link.RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, text)
}

const site = "https://127.0.0.1"

func readBody(op string) []byte { return wire.AppendBytes(wire.AppendBytes(nil, op), "") }

func read(ctx context.Context, link *http.Transport, op string) string {
	body := readBody(op)
	return call(ctx, link, http.MethodPost, site+rpc.PathRead, int64(len(body)), bytes.NewReader(body))
}

// stalled is a body that never comes.
type stalled struct{ context.Context }

func (s stalled) Read([]byte) (int, error) {
	<-s.Done()
	return 0, s.Err()
}

func (f *fixture) holds(bytes int64) {
	f.t.Helper()
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		f.mu.Lock()
		held, agents := f.inFlight[string(public("greedy"))], len(f.inFlight)
		f.mu.Unlock()
		if held == bytes && (bytes > 0 || agents == 0) {
			return
		}
		if time.Since(began) > transferTimeout {
			f.t.Fatalf("the agent holds %d bytes, not %d", held, bytes)
		}
	}
}

func TestBadCallsAreToldWhyAndHarmNothing(t *testing.T) {
	f := serve(t, echo{})
	ctx, link := t.Context(), f.link("agent")
	for _, test := range []struct {
		method, url string
		length      int64
		want        string
	}{
		{"POST", site + rpc.PathRequest, 5, "400 rejected: request is malformed"},
		{"POST", site + rpc.PathRead, 5, "400 rejected: read is malformed"},
		{"POST", site + rpc.PathRequest, -1, "400 rejected: a body needs a Content-Length of at most 25165824"},
		{"PUT", site + rpc.PathRequest, 5, "405"},
		{"POST", site + "/v2/request", 5, "404"},
		{"GET", site + rpc.PathStatus, 5, "410 HALT"},
	} {
		if got := call(ctx, link, test.method, test.url, test.length, strings.NewReader("noise")); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s %s: got %q, want %q", test.method, test.url, got, test.want)
		}
	}
	huge := int64(f.config.Limits().RequestBytes) + 1
	if got := call(ctx, link, "POST", site+rpc.PathRequest, huge, bytes.NewReader(make([]byte, huge))); !strings.Contains(got, "at most 25165824") {
		t.Errorf("an oversize body: got %q", got)
	}
	if got := read(ctx, link, "hello"); got != "200 hello" {
		t.Errorf("got %q", got)
	}
	f.revoked.Store(true)
	if got := read(ctx, link, "hello"); !strings.HasPrefix(got, "403") {
		t.Errorf("on a connection that outlives its agent: got %q", got)
	}
	f.holds(0)
}

func TestAnAgentCrowdsOutOnlyItself(t *testing.T) {
	f := serve(t, echo{})
	greedy := f.link("greedy")
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	const calls = 16
	for range calls {
		go call(ctx, greedy, "POST", site+rpc.PathRequest, budget/calls-callCost, stalled{ctx})
	}
	f.holds(budget)
	if got := read(ctx, greedy, "more"); !strings.HasPrefix(got, "503") || !strings.Contains(got, "256 MiB") {
		t.Errorf("over its budget: got %q", got)
	}
	if got := read(ctx, f.link("modest"), "mine"); got != "200 mine" {
		t.Errorf("another agent: got %q", got)
	}
	giveUp()
	f.holds(0)
	if got := read(t.Context(), greedy, "again"); got != "200 again" {
		t.Errorf("afterwards: got %q", got)
	}
}

func TestEveryKindOfErrorCrossesTheWire(t *testing.T) {
	for _, kind := range []error{rpc.ErrUnavailable, rpc.ErrUnregistered, rpc.ErrHalted, rpc.ErrSuspected, rpc.ErrHold, rpc.ErrRejected} {
		if got := rpc.Kind(rpc.Code(fmt.Errorf("why: %w", kind))); !errors.Is(got, kind) {
			t.Errorf("%v became %v", kind, got)
		}
	}
	if got := rpc.Kind(rpc.Code(client.ErrClosed)); !errors.Is(got, rpc.ErrUnavailable) {
		t.Errorf("a validator that is closing is %v", got)
	}
}

func FuzzBodies(f *testing.F) {
	f.Add(readBody("op"))
	f.Add(chaintest.Model(1).Request("admin", 1, 1, "op").Encode())
	request := httptest.NewRequest(http.MethodPost, "/", nil)
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, serve := range []serveFunc{serveRequest, serveRead, serveReissue} {
			fuzztest.BoundAllocation(t, body, func() {
				if _, err := serve(request, echo{}, body); err != nil && !errors.Is(err, rpc.ErrRejected) {
					t.Fatalf("got %v", err)
				}
			})
		}
	})
}
