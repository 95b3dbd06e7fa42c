package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	// livePatience is how long a node may take to answer, unless the query's timeout says otherwise.
	livePatience = 5 * time.Second
	// connections keeps strangers from taking the file descriptors that the validator needs.
	connections = 64
	idleTimeout = 2 * time.Minute
)

// A Node is what the port reports on.
type Node interface {
	Live(context.Context) error
	Ready() error
}

// A Port serves until it is closed. It is live, but not ready, until it is given its node.
type Port struct {
	// Registry is what /metrics shows. It starts with the metrics of the Go runtime and the process.
	Registry *prometheus.Registry
	// Addr is where it listens.
	Addr net.Addr

	node   atomic.Pointer[Node]
	open   atomic.Int64
	server *http.Server
	done   chan struct{}
}

// Listen opens a port.
func Listen(ctx context.Context, address string, profiles bool, log hclog.Logger) (*Port, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for monitoring: %w", err)
	}
	p := &Port{Registry: prometheus.NewRegistry(), Addr: listener.Addr(), done: make(chan struct{})}
	p.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	p.server = &http.Server{
		Handler: p.routes(profiles), ConnState: p.count, MaxHeaderBytes: 8 << 10,
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: idleTimeout,
		ErrorLog: log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	go func() {
		defer close(p.done)
		if err := p.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the monitoring port has failed", "error", err)
		}
	}()
	return p, nil
}

// Watch gives the port its node, once that has started.
func (p *Port) Watch(node Node) { p.node.Store(&node) }

// Close frees the port, and ends every connection.
func (p *Port) Close() {
	p.server.Close()
	<-p.done
}

func (p *Port) count(conn net.Conn, state http.ConnState) {
	switch {
	case state == http.StateNew && p.open.Add(1) > connections:
		conn.Close()
	case state == http.StateClosed:
		p.open.Add(-1)
	}
}

func (p *Port) routes(profiles bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(p.Registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /livez", p.live)
	mux.HandleFunc("GET /readyz", p.ready)
	if profiles {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	return mux
}

func (p *Port) live(w http.ResponseWriter, r *http.Request) {
	patience, err := livePatience, error(nil)
	if query := r.URL.Query(); query.Has("timeout") {
		if patience, err = time.ParseDuration(query.Get("timeout")); err != nil || patience <= 0 || patience > 30*time.Second {
			http.Error(w, "timeout must be a duration of up to 30s, as in ?timeout=2s", http.StatusBadRequest)
			return
		}
	}
	// A restart would not shorten a replay, so one that is starting is live.
	if node := p.node.Load(); node != nil {
		ctx, cancel := context.WithTimeoutCause(r.Context(), patience, fmt.Errorf("%v have passed", patience))
		defer cancel()
		err = (*node).Live(ctx)
	}
	answer(w, err)
}

func (p *Port) ready(w http.ResponseWriter, _ *http.Request) {
	err := errors.New("it is starting")
	if node := p.node.Load(); node != nil {
		err = (*node).Ready()
	}
	answer(w, err)
}

func answer(w http.ResponseWriter, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
