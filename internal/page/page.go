package page

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"path"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/gateway/guard"
)

//go:embed files
var files embed.FS

// policy admits the page's own files and nothing else, and lets no string become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// types does not depend on the system's table, in which a wrong entry would keep the scripts from running.
var types = map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

const (
	// patience is how long the cluster has to answer, and then the browser to read.
	patience = 15 * time.Second
	maxReads = 32
)

// A Page is an HTTP handler for the root of a server, which must put [guard.Guard.Site] in front of it.
type Page struct {
	client *client.Client
	guard  guard.Guard
	mux    *http.ServeMux
	reads  chan struct{} // holds a token for each one in flight
}

// New returns a page that shows what a client may read. The page's token follows from
// secret and does not reveal it, so a link opens the page and nothing else.
func New(c *client.Client, secret string) *Page {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("hotgraph page 1"))
	p := &Page{
		client: c, guard: guard.Guard{Token: base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])},
		mux: http.NewServeMux(), reads: make(chan struct{}, maxReads),
	}
	p.mux.HandleFunc("GET /{$}", serveFile)
	p.mux.HandleFunc("GET /files/{name}", serveFile)
	for pattern, read := range map[string]read{
		"GET /data/status": p.status, "GET /data/evidence": p.evidence, "GET /data/graphs": p.graphs,
		"GET /data/drawing": p.drawing, "GET /data/changes": p.changes, "GET /data/tasks": p.tasks,
		"GET /data/task": p.task, "POST /data/receipt": p.receipt,
	} {
		p.mux.Handle(pattern, p.guard.Bearer(p.answer(read)))
	}
	return p
}

// Link opens the page on the server at base. The token is in the fragment, which browsers send nowhere.
func (p *Page) Link(base string) string { return base + "/#token=" + p.guard.Token }

// ServeHTTP serves the files to anyone, and data to those who bring the link's token.
func (p *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	// No route takes a body, and net/http would wait without end for one that was announced.
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second)) // the caller may be gone
	}
	p.mux.ServeHTTP(w, r)
}

// Server returns a server of the page alone, for a loopback listener. Calls end with ctx.
func (p *Page) Server(ctx context.Context) *http.Server {
	return &http.Server{
		Handler: p.guard.Site(p), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: patience, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
	}
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	if name == "" {
		name = "index.html"
	}
	content, err := fs.ReadFile(files, "files/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(content) // the caller may be gone
}

// A read answers a query with something that encodes as JSON.
type read func(ctx context.Context, query url.Values) (any, error)

func (p *Page) answer(read read) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var result any
		err := errors.New("too many pages are reading at once")
		select {
		case p.reads <- struct{}{}:
			defer func() { <-p.reads }()
			ctx, cancel := context.WithTimeoutCause(r.Context(), patience, errors.New("the cluster does not answer"))
			defer cancel()
			result, err = read(ctx, r.URL.Query())
		default:
		}
		status := http.StatusOK
		if err != nil {
			status, result = statusOf(err), map[string]any{"error": map[string]string{"message": err.Error()}}
		}
		// Neither fails unless the caller is gone.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(result)
	})
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, graph.ErrNotFound), errors.Is(err, graph.ErrForbidden):
		return http.StatusNotFound
	case errors.Is(err, graph.ErrInvalid):
		return http.StatusBadRequest
	}
	return http.StatusServiceUnavailable
}
