package main

import (
	"crypto/ed25519"
	"crypto/tls"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"time"

	"github.com/hashicorp/raft"

	"github.com/hotgraph/hotgraph/bench/internal/wan"
	"github.com/hotgraph/hotgraph/transport"
)

// A raftStream is a [raft.StreamLayer] with the mutual TLS that hotgraph uses.
type raftStream struct {
	net.Listener
	client *tls.Config
	routes map[raft.ServerAddress]string
}

// stream returns node i's side of the links. All nodes share one key.
func (r *rafts) stream(i int, key ed25519.PrivateKey, links *wan.Network) (*raftStream, error) {
	public := key.Public().(ed25519.PublicKey)
	server, err := transport.ServerTLS(key, func(k ed25519.PublicKey) bool { return k.Equal(public) })
	if err != nil {
		return nil, err
	}
	s := &raftStream{Listener: tls.NewListener(r.ports[i], server), routes: map[raft.ServerAddress]string{}}
	for to := range r.Nodes {
		if s.routes[raft.ServerAddress(r.address(to))], err = links.Route(i, to, r.address(to)); err != nil {
			return nil, err
		}
	}
	s.client, err = transport.ClientTLS(key, public)
	return s, err
}

func (s *raftStream) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	return tls.DialWithDialer(&net.Dialer{Timeout: timeout}, "tcp", s.routes[address], s.client)
}

// A raftMachine is a [raft.BatchingFSM].
type raftMachine struct{ state *state }

func (m raftMachine) Apply(entry *raft.Log) any {
	if entry.Type == raft.LogCommand {
		m.state.apply(entry.Data)
	}
	return nil
}

func (m raftMachine) ApplyBatch(entries []*raft.Log) []any {
	for _, entry := range entries {
		m.Apply(entry)
	}
	return make([]any, len(entries))
}

func (m raftMachine) Snapshot() (raft.FSMSnapshot, error) {
	m.state.mu.Lock()
	defer m.state.mu.Unlock()
	return raftSnapshot(m.state.log), nil
}

// Restore clears nothing, since a snapshot extends what the node holds.
func (m raftMachine) Restore(from io.ReadCloser) error {
	for decoder := gob.NewDecoder(from); ; {
		var request []byte
		if err := decoder.Decode(&request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		m.state.apply(request)
	}
}

type raftSnapshot [][]byte

func (s raftSnapshot) Persist(sink raft.SnapshotSink) error {
	encoder := gob.NewEncoder(sink)
	for _, request := range s {
		if err := encoder.Encode(request); err != nil {
			return errors.Join(err, sink.Cancel())
		}
	}
	return sink.Close()
}

func (raftSnapshot) Release() {}
