package page

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
)

// do calls the page with its token, unless edit takes that away.
func (r *rig) do(method, path string, edit func(*http.Request)) (int, http.Header, []byte) {
	request := must(http.NewRequestWithContext(r.t.Context(), method, r.server.URL+path, nil))(r.t)
	request.Header.Set("Authorization", "Bearer "+r.page.guard.Token)
	if edit != nil {
		edit(request)
	}
	response, err := r.server.Client().Do(request)
	check(r.t, err)
	defer response.Body.Close()
	return response.StatusCode, response.Header, must(io.ReadAll(response.Body))(r.t)
}

func data[T any](r *rig, method, path string) (v T) {
	r.t.Helper()
	status, _, body := r.do(method, "/data/"+path, nil)
	if err := json.Unmarshal(body, &v); err != nil || status != http.StatusOK {
		r.t.Fatalf("%s: %d %s", path, status, body)
	}
	return v
}

var localReads = []string{"status", "evidence", "graphs", "drawing?graph=g", "changes?graph=g", "tasks?graph=g", "task?graph=g&task=t0"}

func TestOnlyAReceiptGoesThroughTheLog(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.submit("g", flat(2)...)
	// A receipt's answer waits for its block's attestation, by when the block has been counted.
	operations := func() uint64 { return data[statusView](r, "GET", "status").Validators[0].Operations }
	before := operations()
	summary := data[drawingView](r, "GET", "drawing?graph=g").Summary
	start := summary.Cursor[:strings.LastIndexByte(string(summary.Cursor), '.')] + ".0"
	for _, path := range append(localReads, "changes?graph=g&revision=1&cursor="+string(start)) {
		data[any](r, "GET", path)
	}
	proof := data[proofView](r, "POST", "receipt?graph=g&task=t0")
	if got := operations(); before != 1 || got != 2 {
		t.Errorf("the log held %d operations, and then %d", before, got)
	}
	must(must(chain.ParseReceipt([]byte(proof.File)))(t).VerifyFrom(r.net.Cluster))(t)
	if s := r.Status(t.Context())[0]; s.Leader != "node0" || s.Requests != 2 || s.RequestTime <= 0 {
		t.Errorf("got %+v", s)
	}
}

func TestChangesFollowAGraph(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.submit("g", flat(2)...)
	path := "changes?graph=g&revision=1&cursor=" + string(data[drawingView](r, "GET", "drawing?graph=g").Summary.Cursor)
	must(r.Cancel(t.Context(), "g", "t1"))(t)
	if v := data[changesView](r, "GET", path); v.Redraw || len(v.Events) != 1 || v.Events[0].State != graph.Cancelled {
		t.Errorf("after a cancel: %+v", v)
	}
	if v := data[changesView](r, "GET", path+"00"); v.Redraw || len(v.Events) != 0 {
		t.Errorf("ahead of the validator: %+v", v)
	}
	must(r.Add(t.Context(), "g", 0, graph.Task{ID: "new"}))(t)
	if !data[changesView](r, "GET", path).Redraw {
		t.Error("a graph that has grown is not drawn again")
	}
	if _, err := r.PeekOutline(t.Context(), "g", 2); err == nil {
		t.Error("three tasks pass a limit of two")
	}
	must(r.Cancel(t.Context(), "g", ""))(t)
	must(r.Delete(t.Context(), "g"))(t)
	r.submit("g", flat(2)...)
	if !data[changesView](r, "GET", path).Redraw {
		t.Error("another graph of the name is not drawn again")
	}
}

func TestWhatIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.submit("g", flat(1)...)
	want := func(status int, method, path string, edit func(*http.Request)) {
		t.Helper()
		if got, _, body := r.do(method, path, edit); got != status {
			t.Errorf("%s %s: got %d, want %d: %s", method, path, got, status, body)
		}
	}
	secret := func(q *http.Request) { q.Header.Set("Authorization", "Bearer secret") }
	for _, path := range localReads {
		want(http.StatusUnauthorized, "GET", "/data/"+path, secret)
	}
	want(http.StatusUnauthorized, "POST", "/data/receipt?graph=g&task=t0", secret)
	want(http.StatusForbidden, "GET", "/data/status", func(q *http.Request) { q.Host = "rebound.example" })
	want(http.StatusForbidden, "GET", "/", func(q *http.Request) { q.Header.Set("Origin", "http://other.example") })
	want(http.StatusMethodNotAllowed, "GET", "/data/receipt?graph=g&task=t0", nil)
	want(http.StatusBadRequest, "POST", "/data/receipt?graph=g", nil)
	want(http.StatusBadRequest, "GET", "/data/drawing", nil)
	want(http.StatusNotFound, "GET", "/data/drawing?graph=missing", nil)
	want(http.StatusNotFound, "GET", "/data/drawing?graph=other/g", nil)
	want(http.StatusNotFound, "GET", "/files/..%2Fpage.go", nil)
	if status, header, _ := r.do("GET", "/", secret); status != http.StatusOK || !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("the page comes with %d and %v", status, header)
	}
	for range maxReads {
		r.page.reads <- struct{}{}
	}
	want(http.StatusServiceUnavailable, "GET", "/data/status", nil)
}
