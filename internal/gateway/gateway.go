package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/gateway/guard"
)

// Config is what a gateway is made of.
type Config struct {
	// Client makes every call. It stays the caller's to close.
	Client *client.Client
	Guard  guard.Guard
	// Timeout is how long the cluster has to answer a call. Zero means 30 seconds.
	Timeout time.Duration
	// Logger may be nil.
	Logger hclog.Logger
}

// A Gateway is an HTTP server that acts as one agent.
type Gateway struct {
	client  *client.Client
	guard   guard.Guard
	timeout time.Duration
	log     hclog.Logger
	mux     *http.ServeMux

	// Waits have a budget of their own, so that idle workers never keep a report out.
	calls, waits, memory budget
	keys                 *keyTable

	// open ends when shutdown begins, and life when calls in flight have had their time.
	open, life  context.Context
	drain, kill context.CancelCauseFunc
	detached    sync.WaitGroup // calls under a key, which outlast their requests
}

var errStopped = errors.New("the gateway has stopped")

// New returns a gateway, which [Gateway.Serve] starts.
func New(config Config) *Gateway {
	g := &Gateway{
		client: config.Client, guard: config.Guard,
		timeout: cmp.Or(config.Timeout, 30*time.Second), log: cmp.Or(config.Logger, hclog.NewNullLogger()),
		mux:    http.NewServeMux(),
		calls:  budget{limit: maxCalls, of: "calls in flight"},
		waits:  budget{limit: maxWaits, of: "watches and waits"},
		memory: budget{limit: maxMemory, of: "bytes for calls in flight"},
		keys:   newKeyTable(),
	}
	g.life, g.kill = context.WithCancelCause(context.Background())
	g.open, g.drain = context.WithCancelCause(g.life)
	g.Mount(prefix, http.HandlerFunc(g.serveAPI))
	g.MountPublic("GET "+prefix+"openapi.json", http.HandlerFunc(serveDocument))
	return g
}

// Mount serves a pattern of [http.ServeMux] to callers that bring the token.
// A handler that streams must return when its request's context ends, as it does at shutdown.
func (g *Gateway) Mount(pattern string, handler http.Handler) {
	g.MountPublic(pattern, g.guard.Bearer(handler))
}

// MountPublic is [Gateway.Mount] without the token, for files that hold no secret: a browser
// sends no token when it opens a page. Other sites are still kept out.
func (g *Gateway) MountPublic(pattern string, handler http.Handler) { g.mux.Handle(pattern, handler) }

// Serve answers on listener until ctx ends. It then takes no more calls, ends watches and
// waits, and lets the calls in flight finish, for as long as one may take. It may be called once.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: g.guard.Site(g.mux), BaseContext: func(net.Listener) context.Context { return g.open },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
		ErrorLog: g.log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	var err error
	select {
	case <-ctx.Done():
	case err = <-served:
		err = fmt.Errorf("cannot take connections: %w", err)
	}
	g.drain(errStopped)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.timeout+time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		server.Close()
	}
	// What is left has nobody to answer, and its key is about to be forgotten.
	g.kill(errStopped)
	g.keys.close()
	g.detached.Wait()
	return err
}

// caller returns a context that ends when the request's caller hangs up, but not as shutdown begins.
func (g *Gateway) caller(r *http.Request) (context.Context, func()) {
	ctx, cancel := context.WithCancel(g.life)
	stop := context.AfterFunc(r.Context(), func() {
		if g.open.Err() == nil {
			cancel()
		}
	})
	return ctx, func() { stop(); cancel() }
}
