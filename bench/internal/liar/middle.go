package liar

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/wan"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/transport"
)

// maxFrame is above any message. The validators at both ends keep their own limits.
const maxFrame = 2 * chain.MaxBatchBytes

// Config says whom to turn into a liar.
type Config struct {
	Conduct Conduct
	Cluster *chain.Cluster
	Self    int
	// Keys are those of all validators. The others' only let it read what Self sends them; it signs with none.
	Keys []*qc.SecretKey
	// Timeout is the shortest time that the others give a leader.
	Timeout time.Duration
}

// A Middle is the man in the middle.
type Middle struct {
	Config
	set *qc.Set
	// meshes[Self] faces the others as Self, and each other one faces Self as that validator.
	meshes    []*transport.Mesh
	addresses []string
	lies      atomic.Int64
	forged    forgeries
}

// New takes the ports that [Middle.Route] names.
func New(ctx context.Context, config Config) (_ *Middle, err error) {
	m := &Middle{Config: config}
	if m.set, err = config.Cluster.Set(); err != nil {
		return nil, err
	}
	var peers []transport.Peer
	for _, v := range config.Cluster.Validators {
		peers = append(peers, transport.Peer{Name: v.Name, Address: v.PeerAddress, Key: ed25519.PublicKey(v.Key)})
	}
	for i := range peers {
		listener, err := wan.Listen(ctx)
		if err != nil {
			return nil, errors.Join(err, m.Close())
		}
		mesh, err := transport.Listen(m.face(i, peers, listener))
		if err != nil {
			return nil, errors.Join(err, m.Close())
		}
		m.meshes, m.addresses = append(m.meshes, mesh), append(m.addresses, listener.Addr().String())
	}
	return m, nil
}

// Start begins to connect. By then the validators must dial as [Middle.Route] says.
func (m *Middle) Start() {
	for _, mesh := range m.meshes {
		mesh.Start()
	}
}

// face describes the mesh that passes for validator i.
func (m *Middle) face(i int, peers []transport.Peer, listener net.Listener) transport.Config {
	config := transport.Config{Cluster: m.Cluster.ID, Key: m.Keys[i].Identity(), Listener: listener, MaxControl: maxFrame, MaxBulk: maxFrame}
	if i == m.Self {
		config.Self, config.Peers = i, peers
		config.Receive = func(from int, frame transport.Frame) error {
			_, lane, err := open(frame)
			m.meshes[from].Send(0, lane, transport.Frame{Kind: frame.Kind, Body: bytes.Clone(frame.Body)})
			return err
		}
		return config
	}
	config.Self, config.Peers = 1, []transport.Peer{peers[m.Self], peers[i]}
	config.Receive = func(_ int, frame transport.Frame) error {
		said, lane, err := open(frame)
		if told := m.tell(i, said); told != nil {
			if told != said {
				frame.Kind, frame.Body = message.Encode(told)
			} else {
				frame.Body = bytes.Clone(frame.Body)
			}
			m.meshes[m.Self].Send(i, lane, frame)
		}
		return err
	}
	return config
}

// anyBatch stands for every batch, since decoding one would hash it.
var (
	anyBatch     = new(chain.Batch)
	batchKind, _ = message.Encode(anyBatch)
)

func open(frame transport.Frame) (message.Message, transport.Lane, error) {
	if frame.Kind == batchKind {
		return anyBatch, transport.Bulk, nil
	}
	said, err := message.Decode(frame.Kind, frame.Body)
	if message.Bulk(said) {
		return said, transport.Bulk, err
	}
	return said, transport.Control, err
}

// Route returns the address at which validator from must look for validator to, which listens on address.
func (m *Middle) Route(from, to int, address string) (string, error) {
	if from == m.Self || to == m.Self {
		return m.addresses[to], nil
	}
	return address, nil
}

// Unconnected returns nil once the middle reaches the validators on both sides.
func (m *Middle) Unconnected() error {
	for i, mesh := range m.meshes {
		if reached := mesh.Reachable(); reached == 0 || i == m.Self && reached < len(m.meshes)-1 {
			return fmt.Errorf("the stand-in for %s reaches %d validators", m.Cluster.Validators[i].Name, reached)
		}
	}
	return nil
}

// Lies returns how many proposals it has forged or delayed, or batches it has withheld.
func (m *Middle) Lies() int64 { return m.lies.Load() }

// Close cuts all links.
func (m *Middle) Close() error {
	var errs []error
	for _, mesh := range m.meshes {
		errs = append(errs, mesh.Close())
	}
	return errors.Join(errs...)
}
