package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph/graph"
)

// A request is a call that has been read and admitted.
type request struct {
	call
	held hold
	// wait is how long it may poll, and allowed how long it may take in all.
	wait, allowed time.Duration
	body          []byte
}

func (g *Gateway) serveAPI(w http.ResponseWriter, r *http.Request) {
	q := &request{held: hold{}}
	err := g.admit(w, r, q)
	if keys := r.Header.Values(keyHeader); err == nil && r.Method == post && keys != nil {
		g.serveOnce(w, r, q, keys)
		return
	}
	defer q.held.release()
	if err != nil {
		g.answer(nil, err).send(w)
		return
	}
	if watch, ok := q.call.(*watchCall); ok {
		g.stream(w, r, watch)
		return
	}
	ctx, done := g.caller(r)
	defer done()
	g.answer(g.run(ctx, ctx, q, q.allowed)).send(w)
}

// admit reads a request into q, and takes what it will use from the budgets.
func (g *Gateway) admit(w http.ResponseWriter, r *http.Request, q *request) error {
	// These fail only on a connection that is gone. net/http lifts the read deadline once it has read a body.
	control := http.NewResponseController(w)
	if r.ContentLength != 0 {
		_ = control.SetReadDeadline(time.Now().Add(transferTimeout))
	}
	route, found := routes[strings.TrimPrefix(r.URL.Path, prefix)]
	switch {
	case !found:
		return problemf(codeNoRoute, "there is no route %q: %sopenapi.json lists them", r.URL.Path, prefix)
	case r.Method != route.method:
		w.Header().Set("Allow", route.method)
		return problemf(codeWrongMethod, "%s takes %s, not %s", r.URL.Path, route.method, r.Method)
	case r.Method == get && r.ContentLength != 0:
		return badRequest("a GET takes its arguments in the query, and no body")
	}
	if err := q.held.take(&g.calls, 1); err != nil {
		return err
	}
	q.call = route.new()
	if err := g.read(w, r, q); err != nil {
		return err
	}
	if err := q.check(); err != nil {
		return err
	}
	// A large graph travels in parts.
	q.allowed = g.timeout * time.Duration(1+len(q.body)/graph.DefaultPartSize)
	switch c := q.call.(type) {
	case *packCall:
		return q.held.take(&g.memory, int64(len(c.calls))*packedCost)
	case waiter:
		if q.wait = c.wait(); q.wait > 0 {
			q.allowed += q.wait
			q.held.give(&g.calls)
			return q.held.take(&g.waits, 1)
		}
	}
	return nil
}

func (g *Gateway) read(w http.ResponseWriter, r *http.Request, q *request) (err error) {
	file, takesFile := q.call.(filer)
	limit := int64(maxBody)
	switch {
	case r.Method == get:
		return decodeQuery(r.URL.RawQuery, q.call)
	case takesFile:
		limit, err = maxFileBody, decodeQuery(r.URL.RawQuery, q.call)
	case r.URL.RawQuery != "":
		err = badRequest("%s takes its arguments as JSON in the body, and no query", r.URL.Path)
	}
	if err == nil {
		q.body, err = g.readBody(w, r, limit, q.held)
	}
	if err != nil {
		return err
	}
	if takesFile {
		file.setFile(q.body)
		return q.held.take(&g.memory, yamlCost(q.body))
	}
	return decodeBody(q.body, q.call)
}

// run makes a call within limit. A long poll also ends with wanted, and at shutdown.
func (g *Gateway) run(ctx, wanted context.Context, q *request, limit time.Duration) (any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, noAnswer(limit))
	defer cancel()
	waiting, stopWaiting := context.WithTimeout(wanted, q.wait)
	defer stopWaiting()
	defer context.AfterFunc(g.open, stopWaiting)()
	return q.run(ctx, scope{g, waiting})
}

type noAnswer time.Duration

func (d noAnswer) Error() string { return fmt.Sprintf("no answer within %v", time.Duration(d)) }
func (d noAnswer) Unwrap() error { return context.DeadlineExceeded }

// A reply is a whole HTTP answer.
type reply struct {
	status int
	body   []byte
}

type failure struct {
	Error *problem `json:"error"`
}

func (g *Gateway) answer(result any, err error) reply {
	if err == nil {
		var body []byte
		if body, err = encode(result); err == nil {
			return reply{http.StatusOK, body}
		}
	}
	p := describe(err)
	if p.status == http.StatusInternalServerError {
		g.log.Error("a call failed", "error", hclog.Quote(err.Error()))
	}
	body, _ := encode(failure{p}) // it holds only strings
	return reply{p.status, body}
}

// encode returns one line of JSON, in which no character is markup or steers a terminal.
func encode(v any) ([]byte, error) {
	var text bytes.Buffer
	if err := json.NewEncoder(&text).Encode(v); err != nil {
		return nil, err
	}
	return escapeControls(text.Bytes()), nil
}

// escapeControls escapes DEL and the C1 controls, which encoding/json lets through.
func escapeControls(text []byte) []byte {
	if bytes.IndexByte(text, 0x7f) < 0 && bytes.IndexByte(text, 0xc2) < 0 {
		return text
	}
	escaped := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r >= 0x7f && r <= 0x9f {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = append(escaped, string(r)...)
		}
	}
	return escaped
}

func (a reply) send(w http.ResponseWriter) {
	h := w.Header()
	h.Set("Content-Type", "application/json")
	h.Set("Content-Length", strconv.Itoa(len(a.body)))
	if a.status == http.StatusServiceUnavailable {
		h.Set("Retry-After", "1")
	}
	w.WriteHeader(a.status)
	_ = write(w, a.body) // nobody is left to tell
}

// write gives up on a caller that does not read.
func write(w http.ResponseWriter, data []byte) error {
	control := http.NewResponseController(w)
	if err := control.SetWriteDeadline(time.Now().Add(transferTimeout)); err != nil {
		return err
	}
	if _, err := w.Write(data); err != nil {
		return err
	}
	return control.Flush()
}
