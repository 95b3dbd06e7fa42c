// Package server is a validator's client port: the HTTP handlers that put a
// [client.Backend] on the network, for registered agents only.
package server

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/internal/wire"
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
	Limits   chain.Limits
	Logger   hclog.Logger
	// Backend returns the validator as an agent sees it, or nil if the key is not an agent's.
	Backend func(agent ed25519.PublicKey) client.Backend
}

// A Server serves until it is closed.
type Server struct {
	config   Config
	http     *http.Server
	listener net.Listener

	mu       sync.Mutex
	inFlight map[string]int64 // by agent
}

// New returns a server that owns config.Listener.
func New(config Config) (*Server, error) {
	tlsConfig, err := transport.ServerTLS(config.Key, func(key ed25519.PublicKey) bool { return config.Backend(key) != nil }, "h2")
	if err != nil {
		config.Listener.Close()
		return nil, err
	}
	s := &Server{config: config, listener: transport.Guard(config.Listener, tlsConfig, connections), inFlight: map[string]int64{}}
	mux := http.NewServeMux()
	mux.Handle("POST "+rpc.PathRequest, s.handler(serveRequest))
	mux.Handle("POST "+rpc.PathRead, s.handler(serveRead))
	mux.Handle("GET "+rpc.PathStatus, s.handler(func(r *http.Request, b client.Backend, _ []byte) ([]byte, error) {
		return asJSON(b.Status(r.Context()))
	}))
	mux.Handle("GET "+rpc.PathEvidence, s.handler(func(r *http.Request, b client.Backend, _ []byte) ([]byte, error) {
		return asJSON(b.Evidence(r.Context()))
	}))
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

// Close closes the listener and every connection.
func (s *Server) Close() {
	s.http.Close()
	s.listener.Close() // in case Serve never ran
}

type serveFunc func(r *http.Request, backend client.Backend, body []byte) ([]byte, error)

func (s *Server) handler(serve serveFunc) http.HandlerFunc {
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
		answer, err := s.answer(w, r, agent, hold, serve)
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

func (s *Server) answer(w http.ResponseWriter, r *http.Request, agent ed25519.PublicKey, hold func(int64) error, serve serveFunc) ([]byte, error) {
	backend := s.config.Backend(agent)
	if backend == nil {
		return nil, rpc.ErrUnregistered
	}
	if limit := s.config.Limits.RequestBytes; r.ContentLength < 0 || r.ContentLength > int64(limit) {
		return nil, fmt.Errorf("%w: a body needs a Content-Length of at most %d", rpc.ErrRejected, limit)
	}
	if err := hold(callCost + r.ContentLength); err != nil {
		return nil, err
	}
	if err := http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout)); err != nil {
		return nil, err
	}
	body := make([]byte, r.ContentLength)
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return nil, fmt.Errorf("%w: reading the body: %w", rpc.ErrUnavailable, err)
	}
	return serve(r, backend, body)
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

func serveRequest(r *http.Request, backend client.Backend, body []byte) ([]byte, error) {
	request, err := chain.ParseRequest(body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", rpc.ErrRejected, err)
	}
	receipt, err := backend.Do(r.Context(), request, true)
	if err != nil {
		return nil, err
	}
	return receipt.MarshalBinary()
}

func serveRead(r *http.Request, backend client.Backend, body []byte) ([]byte, error) {
	var op, unlike []byte
	if err := wire.Decode("read", body, func(in *wire.Reader) { op, unlike = in.Bytes(), in.Bytes() }); err != nil {
		return nil, fmt.Errorf("%w: %w", rpc.ErrRejected, err)
	}
	return backend.Read(r.Context(), op, unlike)
}

func asJSON(v any, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(v)
}
