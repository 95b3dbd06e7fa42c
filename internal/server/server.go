// Package server is a validator's client port: the HTTP handlers that put a
// [client.Backend] on the network for registered agents, and serve handovers and backups.
package server

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/transport"
)

// All limits are per agent, so that one can crowd out only itself.
const (
	connections = 1024
	// budget caps the bytes of an agent's calls in flight. Each call counts for at least callCost.
	budget   = 256 << 20
	callCost = 32 << 10
	// transferTimeout is how long a body may take, either way.
	transferTimeout = time.Minute
	idleTimeout     = 2 * time.Minute
)

// Config is what a server is made of.
type Config struct {
	Listener net.Listener // plain TCP
	Key      ed25519.PrivateKey
	// Limits returns those of the epoch in force.
	Limits func() chain.Limits
	Logger hclog.Logger
	// Backend returns the validator as an agent sees it, or nil if the key is not an agent's.
	Backend func(agent ed25519.PublicKey) client.Backend
	// Member reports whether a key is that of a member, present or past. Such a caller gets only handovers.
	Member func(key ed25519.PublicKey) bool
	// Epochs returns the handovers that lead on from an epoch. The server cuts them to a page.
	Epochs func(after uint64) []*chain.Handover
	// Backup writes a backup, for a caller that holds the server's own key.
	Backup func(io.Writer) error
}

// A Server serves until it is closed.
type Server struct {
	config   Config
	http     *http.Server
	listener net.Listener
	identity atomic.Pointer[identity]

	mu       sync.Mutex
	inFlight map[string]int64 // by agent
}

type identity struct {
	key ed25519.PublicKey
	tls *tls.Config
}

// New returns a server that owns config.Listener.
func New(config Config) (*Server, error) {
	s := &Server{config: config, inFlight: map[string]int64{}}
	if err := s.SetKey(config.Key); err != nil {
		config.Listener.Close()
		return nil, err
	}
	present := s.identity.Load().tls.Clone()
	present.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return s.identity.Load().tls, nil }
	s.listener = transport.Guard(config.Listener, present, connections)
	mux := http.NewServeMux()
	requestBytes := func() int { return config.Limits().RequestBytes }
	mux.Handle("POST "+rpc.PathRequest, s.forAgents(requestBytes, serveRequest))
	mux.Handle("POST "+rpc.PathRead, s.forAgents(requestBytes, serveRead))
	// A receipt may be from an epoch with higher limits.
	mux.Handle("POST "+rpc.PathReissue, s.forAgents(func() int { return chain.MaxAnswerBytes + rpc.ProofBytes }, serveReissue))
	mux.Handle("GET "+rpc.PathStatus, s.forAgents(requestBytes, func(r *http.Request, b client.Backend, _ []byte) ([]byte, error) {
		return asJSON(b.Status(r.Context()))
	}))
	mux.Handle("GET "+rpc.PathEvidence, s.forAgents(requestBytes, func(r *http.Request, b client.Backend, _ []byte) ([]byte, error) {
		return asJSON(b.Evidence(r.Context()))
	}))
	mux.Handle("GET "+rpc.PathEpochs, s.handler(s.serveEpochs))
	mux.HandleFunc("GET "+rpc.PathBackup, s.serveBackup)
	s.http = &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: idleTimeout, MaxHeaderBytes: 8 << 10,
		ErrorLog:  config.Logger.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
		Protocols: new(http.Protocols),
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: budget / callCost, SendPingTimeout: 30 * time.Second, WriteByteTimeout: transferTimeout,
			MaxReceiveBufferPerConnection: 2 << 20, MaxReceiveBufferPerStream: 2 << 20,
		},
	}
	s.http.Protocols.SetHTTP2(true)
	return s, nil
}

// Serve returns nil once the server is closed.
func (s *Server) Serve() error {
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

// Drain takes no more calls, and waits until those in flight are answered or ctx ends.
func (s *Server) Drain(ctx context.Context) { _ = s.http.Shutdown(ctx) }

// Close closes the listener and every connection.
func (s *Server) Close() {
	s.http.Close()
	s.listener.Close() // in case Serve never ran
}

// SetKey has new connections served under another key, as after a re-key.
func (s *Server) SetKey(key ed25519.PrivateKey) error {
	config, err := transport.ServerTLS(key, s.admits, "h2")
	if err != nil {
		return err
	}
	s.identity.Store(&identity{key.Public().(ed25519.PublicKey), config})
	return nil
}

func (s *Server) admits(key ed25519.PublicKey) bool {
	return s.config.Backend(key) != nil || s.config.Member(key) || s.identity.Load().key.Equal(key)
}

// A callFunc answers a call. It passes the size of what it is about to allocate to hold.
type callFunc func(w http.ResponseWriter, r *http.Request, hold func(int64) error) ([]byte, error)

func (s *Server) handler(call callFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		agent := transport.PeerKey(*r.TLS)
		var held int64
		defer func() { s.charge(agent, -held) }()
		hold := func(bytes int64) error {
			if !s.charge(agent, bytes) {
				return fmt.Errorf("%w: this agent has over %d MiB of calls in flight", rpc.ErrUnavailable, budget>>20)
			}
			held += bytes
			return nil
		}
		answer, err := call(w, r, hold)
		if err == nil {
			err = hold(int64(len(answer)))
		}
		// Neither this nor the write can fail but for a connection that is gone.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
		if err != nil {
			http.Error(w, err.Error(), rpc.Code(err))
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Length", strconv.Itoa(len(answer)))
		_, _ = w.Write(answer)
	}
}

// charge adds to an agent's bytes in flight, unless that would exceed the budget.
func (s *Server) charge(agent ed25519.PublicKey, bytes int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	total := s.inFlight[string(agent)] + bytes
	if total == 0 {
		delete(s.inFlight, string(agent))
	} else if total <= budget {
		s.inFlight[string(agent)] = total
	}
	return total <= budget
}
