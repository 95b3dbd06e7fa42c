package server

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/transport"
)

type serveFunc func(r *http.Request, backend client.Backend, body []byte) ([]byte, error)

// forAgents serves registered agents, and takes bodies of at most bodyBytes.
func (s *Server) forAgents(bodyBytes func() int, serve serveFunc) http.HandlerFunc {
	return s.handler(func(w http.ResponseWriter, r *http.Request, hold func(int64) error) ([]byte, error) {
		backend := s.config.Backend(transport.PeerKey(*r.TLS))
		if backend == nil {
			return nil, rpc.ErrUnregistered
		}
		if limit := bodyBytes(); r.ContentLength < 0 || r.ContentLength > int64(limit) {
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
	})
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

func serveReissue(r *http.Request, backend client.Backend, body []byte) ([]byte, error) {
	old := new(chain.Receipt)
	if err := old.UnmarshalBinary(body); err != nil {
		return nil, fmt.Errorf("%w: %w", rpc.ErrRejected, err)
	}
	receipt, err := backend.Reissue(r.Context(), old)
	if err != nil {
		return nil, err
	}
	return receipt.MarshalBinary()
}

func (s *Server) serveEpochs(_ http.ResponseWriter, r *http.Request, hold func(int64) error) ([]byte, error) {
	if !s.admits(transport.PeerKey(*r.TLS)) {
		return nil, rpc.ErrUnregistered
	}
	after, err := strconv.ParseUint(r.URL.Query().Get("after"), 10, 64)
	if err != nil {
		return nil, fmt.Errorf(`%w: "after" must be the number of an epoch`, rpc.ErrRejected)
	}
	if err := hold(rpc.EpochsBytes); err != nil {
		return nil, err
	}
	return rpc.EncodeEpochs(s.config.Epochs(after))
}

// serveBackup sets no deadline: the connection's own ends a stream that stands still.
func (s *Server) serveBackup(w http.ResponseWriter, r *http.Request) {
	if !s.identity.Load().key.Equal(transport.PeerKey(*r.TLS)) {
		http.Error(w, "a backup is only for the holder of this validator's key", http.StatusForbidden)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Trailer", rpc.TrailerOutcome)
	w.WriteHeader(http.StatusOK)
	outcome := rpc.Complete
	if err := s.config.Backup(w); err != nil {
		outcome = fmt.Sprintf("failed: %.300s", rpc.Printable(err.Error()))
	}
	w.Header().Set(rpc.TrailerOutcome, outcome)
}
