package gateway

import (
	"crypto/ed25519"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.submit("g", "a")
	const attempt = `{"graph": "g", "task": "a", "token": 1, `
	for _, c := range []struct {
		request, body string
		status        int
		code, saying  string
	}{
		{"GET nothing", "", 404, "no_route", "openapi.json"},
		{"GET cancel?graph=g", "", 405, "wrong_method", "takes POST"},
		{"GET graph", "", 400, "bad_request", `"graph" is missing`},
		{"GET graph", `{"graph": "g"}`, 400, "bad_request", "in the query"},
		{"GET graph?graph=g&graph=h", "", 400, "bad_request", "repeated"},
		{"GET graph?graph=%zz", "", 400, "bad_request", "percent-encode"},
		{"GET graph?grpah=g", "", 400, "bad_request", `"grpah": this call takes graph, local, wait`},
		{"GET graph?graph=g&wait=5", "", 400, "bad_request", `"wait" must be a duration`},
		{"GET graph?graph=g&wait=1h", "", 400, "bad_request", "limit of 10m"},
		{"GET graph?graph=g&wait=1s&local=true", "", 400, "bad_request", "does not go with"},
		{"GET graph?graph=h", "", 404, "not_found", `h"`},
		{"GET receipt?graph=g&task=", "", 400, "bad_request", `"task" is empty`},
		{"GET graphs?limit=many", "", 400, "bad_request", "a whole number"},
		{"GET graphs?limit=10001", "", 400, "bad_request", "from 1 to 10000"},
		{"GET graphs?state=odd", "", 422, "invalid", "odd"},
		{"GET parents?graph=g&task=a&after=-1", "", 400, "bad_request", `"next"`},
		{"POST cancel?task=a", `{"graph": "g"}`, 400, "bad_request", "no query"},
		{"POST cancel", `{"graph": "g", "task": ""}`, 400, "bad_request", "leave it out"},
		{"POST cancel", `{"graph": "g", "task": null}`, 400, "bad_request", "leave it out"},
		{"POST cancel", `{"graph": "g", "tsak": "a"}`, 400, "bad_request", `"tsak"`},
		{"POST cancel", `{"graph": "g"} {"task": "a"}`, 400, "bad_request", "goes on"},
		{"POST cancel", `{"graph": "g"`, 400, "bad_request", "malformed"},
		{"POST cancel", `["g"]`, 400, "bad_request", "must be an object"},
		{"POST claim", `{"max": -1}`, 400, "bad_request", `"max" is -1`},
		{"POST claim", `{"wait": 30}`, 400, "bad_request", `"wait" must be a duration`},
		{"POST claim", `{"wait": "30"}`, 400, "bad_request", "with its unit"},
		{"POST renew", `{"graph": "g", "task": "a", "token": "1"}`, 400, "bad_request", `"token" must be a whole number`},
		{"POST complete", attempt + `"result": "\ud800"}`, 400, "bad_request", "half of a"},
		{"POST complete", attempt + "\"result\": \"\xff\"}", 400, "bad_request", "not UTF-8"},
		{"POST complete", attempt + `"result": "", "result_base64": ""}`, 400, "bad_request", "not both"},
		{"POST complete", attempt + `"result_base64": "?"}`, 400, "bad_request", "base64"},
		{"POST complete", attempt + `"spawn": {"tasks": [{"id": "b", "aftre": []}]}}`, 400, "bad_request", `did you mean "after"`},
		{"POST complete", attempt + `"result": "` + strings.Repeat("x", graph.MaxResult+1) + `"}`, 422, "limit", "65536"},
		{"POST submit", "", 400, "bad_request", "file is missing"},
		{"POST submit", `{"tasks": [{"id": "a"}]}`, 400, "bad_request", "no name"},
		{"POST submit?name=g", `{"tasks": [{"id": "b"}]}`, 409, "exists", ""},
		{"POST submit?name=org1/g", `{"tasks": [{"id": "b"}]}`, 403, "forbidden", ""},
		{"POST submit?name=h", `{"tasks": [{"id": "a", "after": ["a"]}]}`, 422, "cycle", `"a"`},
		{"POST submit?name=h&inputs=base64", `{"tasks": [{"id": "a", "input": "?"}]}`, 400, "bad_request", `task "a"`},
		{"POST add?graph=g", `{"tasks": [{"id": "b", "after": ["x"]}]}`, 422, "unknown_parent", `"x"`},
		{"POST delete", `{"graph": "g"}`, 409, "wrong_state", ""},
		{"POST rerun", `{"graph": "g"}`, 409, "wrong_state", ""},
		{"POST agent/add", `{"name": "w", "proof": "x"}`, 400, "bad_request", "agent prove"},
		{"POST pack", "", 400, "bad_request", "looks like"},
		{"POST pack", `[]`, 400, "bad_request", "looks like"},
		{"POST pack", `{"calls": [{}]}`, 400, "bad_request", "calls[0]"},
		{"POST pack", `{"calls": [{"claim": {}, "cancel": {"graph": "g"}}]}`, 400, "bad_request", "one key"},
		{"POST pack", `{"calls": [{"claim": {}}, {"pack": {}}]}`, 400, "bad_request", `calls[1]: "pack" cannot`},
		{"POST pack", `{"calls": [{"claim": {"wait": "1s"}}]}`, 400, "bad_request", `"wait" cannot`},
		{"POST pack", `{"calls": [{"claim": {"max": 10000}}, {"claim": {}}]}`, 413, "too_large", "10001 tasks"},
		{"POST pack", `{"calls": [` + strings.Repeat(`{"claim": {}},`, maxPack) + `{"claim": {}}]}`, 413, "too_large", "10000 calls"},
	} {
		t.Run(c.request, func(t *testing.T) {
			method, path, _ := strings.Cut(c.request, " ")
			got := r.send(r.request(t.Context(), method, path, c.body))
			got.t = t
			got.fails(c.status, c.code, c.saying)
		})
	}
	r.get("graphs").is("graphs.#", 1).is("graphs.0.counts.ready", 1)
}

func TestBodiesAreReadAsTheyAreSaved(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	utf16 := func(ascii string) string { return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00" }
	const form = "application/x-www-form-urlencoded" // what curl -d says
	r.post("submit", utf16("{\"name\": \"g\",\r\n\"tasks\": [{\"id\": \"a\"}]}"), "Content-Type", form).is("tasks", 1)
	r.post("claim", "\ufeff{\"graph\": \"g\"}\r\n", "Content-Type", form).is("claims.#", 1)
	r.post("cancel", utf16(`{"graph": "g"}`), "Content-Type", form).is("state", "cancelled")
}

func TestAnUnknownOutcomeIsNeverCalledARefusal(t *testing.T) {
	for _, kind := range kinds {
		if p := describe(fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, kind.err)); p.status != http.StatusGatewayTimeout {
			t.Errorf("with %v it is %s", kind.err, p.Code)
		}
	}
	if p := describe(fmt.Errorf("%w: %w", client.ErrOutcomeUnknown, client.ErrHalted)); p.Cause != "halted" {
		t.Errorf("a halt has the cause %q", p.Cause)
	}
}

func TestAStrangersKeyIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(g *Gateway) {
		g.client = must(client.Dial(t.Context(), g.client.Cluster(), ed25519.NewKeyFromSeed(make([]byte, 32))))(t)
		t.Cleanup(g.client.Close)
	})
	r.post("claim", nil).fails(http.StatusForbidden, "unregistered", "key")
}

func TestLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(g *Gateway) { g.waits.limit, g.calls.limit, g.memory.limit = 1, 2, 2*packedCost })
	idle := func() { eventually(t, "no call is in flight", func() bool { return r.calls.used.Load() == 0 }) }
	poll := r.later(r.request(t.Context(), post, "claim", `{"wait": "10m"}`))
	r.waiting(1)
	busy := r.get("watch", "graph", "g").fails(http.StatusServiceUnavailable, "busy", "limit of 1 watches and waits")
	if busy.header.Get("Retry-After") == "" {
		t.Error("busy comes without Retry-After")
	}
	idle()
	r.submit("g", "a")
	(<-poll).is("claims.#", 1)

	idle()
	r.post("claim", strings.Repeat(" ", 3*packedCost)).fails(http.StatusServiceUnavailable, "busy", "bytes")
	r.post("pack", `{"calls": [{"claim": {}}, {"claim": {}}]}`).fails(http.StatusServiceUnavailable, "busy", "bytes")
	idle()
	// announce sends the head of a request, and keeps back its body.
	announce := func(length int) net.Conn {
		conn := must(net.Dial("tcp", strings.TrimPrefix(r.url, "http://")))(t)
		t.Cleanup(func() { conn.Close() })
		must(fmt.Fprintf(conn, "POST /v1/claim HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", testToken, length))(t)
		return conn
	}
	if got := string(must(io.ReadAll(announce(maxBody + 1)))(t)); !strings.Contains(got, " 413 ") || !strings.Contains(got, "64 MiB") {
		t.Errorf("a body over the limit got %q", got)
	}
	idle()
	announce(10)
	announce(10)
	eventually(t, "both are in flight", func() bool { return r.calls.used.Load() == 2 })
	r.get("usage").fails(http.StatusServiceUnavailable, "busy", "limit of 2 calls")
}

func TestShutdownEndsWaitsAndLetsCallsFinish(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.submit("g", "a")
	report := r.claim(nil)
	poll := r.later(r.request(t.Context(), post, "claim", `{"wait": "10m"}`, keyHeader, "k"))
	wait := r.later(r.request(t.Context(), get, "graph?graph=g&wait=10m", nil))
	r.waiting(2)
	check(t, r.net.Stop(0))
	eventually(t, "no call is in flight", func() bool { return r.calls.used.Load() == 0 })
	renewal := r.later(r.request(t.Context(), post, "renew", report))
	eventually(t, "the renewal is in flight", func() bool { return r.calls.used.Load() == 1 })

	go r.stop()
	<-r.Gateway.open.Done()
	check(t, r.net.Start(t.Context(), 0))
	(<-renewal).is("state", "running")
	(<-poll).is("claims.#", 0)
	(<-wait).is("state", "running")
	r.stop()
	if got := r.get("usage"); got.status != 0 {
		t.Fatalf("it still answers: %v", got)
	}
}

func TestEveryRouteAndMountIsGuarded(t *testing.T) {
	t.Parallel()
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	r := newRig(t, func(g *Gateway) { g.Mount("/data/", hello); g.MountPublic("GET /{$}", hello) })
	status := func(method, path string, headers ...string) int {
		q := r.request(t.Context(), method, "", nil, headers...)
		q.URL.Path, q.Host = path, q.Header.Get("Host")
		answer, err := r.http.Do(q)
		check(t, err)
		defer answer.Body.Close()
		return answer.StatusCode
	}
	public := map[string]bool{"/": true, prefix + "openapi.json": true}
	methods := map[string]string{"/": get, "/data/x": get, prefix + "openapi.json": get}
	for name, route := range routes {
		methods[prefix+name] = route.method
	}
	for path, method := range methods {
		if got := status(method, path, "Authorization", ""); (got == http.StatusUnauthorized) == public[path] {
			t.Errorf("%s without the token: status %d", path, got)
		}
		for _, foreign := range [][]string{{"Host", "other.example"}, {"Origin", "http://other.example"}, {"Sec-Fetch-Site", "cross-site"}} {
			if got := status(method, path, foreign...); got != http.StatusForbidden {
				t.Errorf("%s with %q: status %d", path, foreign, got)
			}
		}
	}
	if status(get, "/data/x") != http.StatusNoContent || status(get, "/", "Authorization", "") != http.StatusNoContent {
		t.Error("a mounted handler is not reached")
	}
	r.post("claim", nil, "Authorization", "").fails(http.StatusUnauthorized, "unauthorized", "Bearer")
	r.post("claim", nil, "Origin", "null").fails(http.StatusForbidden, "cross_origin", "")
}
