package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/gateway/guard"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

const (
	testToken = "a-token-for-the-tests"
	// patience is reached only by a test that fails.
	patience = 50 * time.Second
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A rig is a gateway on loopback, over a remote client of a real cluster.
type rig struct {
	*Gateway
	t    testing.TB
	net  *localnet.Net
	url  string
	http *http.Client
	// stop shuts the gateway down, and returns when it has.
	stop func()
	// answered has the paths that have given a 200.
	answered sync.Map
}

func newCluster(t testing.TB, validators int) *localnet.Net {
	cluster := must(localnet.Create(t.Context(), t.TempDir(), validators, nil, nil))(t)
	t.Cleanup(func() { cluster.Close() })
	check(t, cluster.Connected(t.Context()))
	return cluster
}

func newRig(t testing.TB, edits ...func(*Gateway)) *rig { return serve(t, newCluster(t, 1), edits...) }

func serve(t testing.TB, cluster *localnet.Net, edits ...func(*Gateway)) *rig {
	c := must(client.Dial(t.Context(), cluster.Cluster, cluster.Admin))(t)
	t.Cleanup(c.Close)
	g := New(Config{Client: c, Guard: guard.Guard{Token: testToken}, Timeout: patience})
	for _, edit := range edits {
		edit(g)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := g.Serve(ctx, listener); err != nil {
			t.Error(err)
		}
	})
	r := &rig{Gateway: g, t: t, net: cluster, url: "http://" + listener.Addr().String()}
	r.http = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	r.stop = func() { cancel(); serving.Wait() }
	t.Cleanup(func() {
		r.http.CloseIdleConnections()
		r.stop()
		eventually(t, "all budgets are given back", func() bool { return g.calls.used.Load()|g.waits.used.Load()|g.memory.used.Load() == 0 })
	})
	return r
}

type object = map[string]any

// A response is an answer that has been held against the OpenAPI document.
type response struct {
	t      testing.TB
	status int
	header http.Header
	text   string
}

// request takes a body as text, or as a value to encode, and headers as names and values in turn.
func (r *rig) request(ctx context.Context, method, path string, body any, headers ...string) *http.Request {
	text, isText := body.(string)
	if !isText && body != nil {
		text = string(must(json.Marshal(body))(r.t))
	}
	q := must(http.NewRequestWithContext(ctx, method, r.url+prefix+path, strings.NewReader(text)))(r.t)
	q.Header.Set("Authorization", "Bearer "+testToken)
	q.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		q.Header.Set(headers[i], headers[i+1])
	}
	return q
}

// send may be called from any goroutine. A status of zero means that no answer came.
func (r *rig) send(q *http.Request) response {
	r.t.Helper()
	answer, err := r.http.Do(q)
	if err != nil {
		return response{t: r.t, text: err.Error()}
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err != nil {
		return response{t: r.t, text: err.Error()}
	}
	got := response{r.t, answer.StatusCode, answer.Header, string(text)}
	if err := conforms(q, got); err != nil {
		r.t.Errorf("%s %s departs from the document: %.1000v", q.Method, q.URL, err)
	}
	if got.status == http.StatusOK {
		r.answered.Store(q.URL.Path, true)
	}
	return got
}

func (r *rig) post(path string, body any, headers ...string) response {
	r.t.Helper()
	return r.send(r.request(r.t.Context(), post, path, body, headers...))
}

// get takes the query as names and values in turn.
func (r *rig) get(path string, query ...string) response {
	r.t.Helper()
	return r.send(r.request(r.t.Context(), get, withQuery(path, query...), nil))
}

func withQuery(path string, query ...string) string {
	values := url.Values{}
	for i := 0; i < len(query); i += 2 {
		values.Add(query[i], query[i+1])
	}
	return path + "?" + values.Encode()
}

// later sends a request in the background.
func (r *rig) later(q *http.Request) <-chan response {
	got := make(chan response, 1)
	go func() { got <- r.send(q) }()
	return got
}

func (r *rig) waiting(n int64) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(n, " wait"), func() bool { return r.waits.used.Load() == n })
}

// submit commits a graph of tasks that wait for nothing.
func (r *rig) submit(name string, ids ...string) {
	r.t.Helper()
	var tasks []object
	for _, id := range ids {
		tasks = append(tasks, object{"id": id, "lease": "1h"})
	}
	r.post("submit", object{"name": name, "tasks": tasks}).is("created", true)
}

// claim takes one task, and returns the arguments of a report on it, with more added.
func (r *rig) claim(more object) object {
	r.t.Helper()
	return r.post("claim", nil).attempt(more)
}

func (a response) attempt(more object) object {
	a.t.Helper()
	report := object{"graph": a.at("claims.0.graph"), "task": a.at("claims.0.task"), "token": a.at("claims.0.token")}
	for name, value := range more {
		report[name] = value
	}
	return report
}

// at returns what a path such as "claims.0.task" leads to, or nil. "#" is a list's length.
func (a response) at(path string) (v any) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.text), &v); err != nil {
		a.t.Fatalf("status %d, and no JSON: %s", a.status, a.text)
	}
	for step := range strings.SplitSeq(path, ".") {
		var i int
		list, _ := v.([]any)
		fields, _ := v.(object)
		if _, err := fmt.Sscan(step, &i); err == nil && i < len(list) {
			v = list[i]
		} else if v = fields[step]; step == "#" && list != nil {
			v = len(list)
		}
	}
	return v
}

func (a response) has(status int, path string, want any) response {
	a.t.Helper()
	if a.status != status || fmt.Sprint(a.at(path)) != fmt.Sprint(want) {
		a.t.Fatalf("got %d %.500s\nwant %d with %s = %.200q", a.status, a.text, status, path, fmt.Sprint(want))
	}
	return a
}

func (a response) is(path string, want any) response {
	a.t.Helper()
	return a.has(http.StatusOK, path, want)
}

func (a response) fails(status int, code, saying string) response {
	a.t.Helper()
	if message := a.has(status, "error.code", code).at("error.message").(string); !strings.Contains(message, saying) {
		a.t.Fatalf("the message %q does not say %q", message, saying)
	}
	return a
}
