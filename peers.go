package hotgraph

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/transport"
)

const (
	// blockBytes is above the encoding of any block.
	blockBytes = chain.MaxBlockBatches*len(qc.Hash{}) + 256
	// controlBytes is above any proposal with its certificates.
	controlBytes = 2 * blockBytes
	// A peer has at most this many messages of each lane waiting for the loop, and fetches waiting for the disk.
	controlWaiting, bulkWaiting, fetchesWaiting = 32, 4, 8
	// fetchBacklog is how many bytes may wait to go to a peer before its fetches are dropped.
	fetchBacklog = 32 << 20
	// complaintGap is how often one peer's bad messages are logged.
	complaintGap = 10 * time.Second
)

// peer bounds what one other member can make this one hold.
type peer struct {
	control, bulk chan struct{} // a token for each waiting message
	fetches       chan replica.Query
	sameEpoch     atomic.Bool // by its last status since our link came up
	complainedAt  time.Time   // the loop's
}

func (s *session) newMesh(listener net.Listener) (*transport.Mesh, error) {
	n := s.node
	config := transport.Config{
		Cluster: s.Set.Cluster, Self: s.Self, Key: s.key.Identity(), Listener: listener, Logger: n.log,
		MaxControl: controlBytes, MaxBulk: max(s.largestBatch(), (replica.MaxRangeBlocks+1)*blockBytes),
		Receive: s.receive,
		Connected: func(peer int) {
			s.peers[peer].sameEpoch.Store(false) // a new epoch may be why the link broke
			s.tell(func(r *replica.Replica, now time.Time) { r.Connected(now, peer) })
		},
		Disconnected: func(peer int) {
			s.tell(func(r *replica.Replica, now time.Time) { r.Disconnected(now, peer) })
		},
	}
	s.peers = make([]peer, len(s.members))
	for i, v := range s.members {
		p := &s.peers[i]
		p.control, p.bulk = make(chan struct{}, controlWaiting), make(chan struct{}, bulkWaiting)
		p.fetches = make(chan replica.Query, fetchesWaiting)
		address := cmp.Or(n.home.PeerAddresses[v.Name], v.PeerAddress)
		config.Peers = append(config.Peers, transport.Peer{Name: v.Name, Address: address, Key: ed25519.PublicKey(v.Key)})
	}
	return transport.Listen(config)
}

// largestBatch covers earlier epochs too, whose last blocks may still be fetched.
func (s *session) largestBatch() (bytes int) {
	for _, h := range s.Lineage {
		bytes = max(bytes, h.Next.Limits.BlockBytes)
	}
	return min(bytes, chain.MaxBatchBytes)
}

// serve runs the mesh until the session ends.
func (s *session) serve() {
	s.mesh.Start()
	for i := range s.peers {
		s.node.tasks.Go(func() error { return s.serveFetches(i) })
	}
	s.node.tasks.Go(func() error {
		<-s.life.Done()
		return s.mesh.Close()
	})
}

// tell hands the replica an event, unless the session is over by then: peers' numbers would mean others.
func (s *session) tell(e event) {
	select {
	case s.node.events <- func(r *replica.Replica, now time.Time) {
		if r.Epoch() == s.Epoch {
			e(r, now)
		}
	}:
	case <-s.life.Done():
	}
}

// receive runs on the connection's goroutine, so hashing and request signatures never delay a vote.
func (s *session) receive(from int, frame transport.Frame) error {
	m, err := message.Decode(frame.Kind, frame.Body)
	if err != nil {
		return err
	}
	p := &s.peers[from]
	if status, ok := m.(*message.Status); ok {
		p.sameEpoch.Store(status.Epoch == s.Set.Epoch)
	}
	if err := message.Check(s.Set, s.Cluster.Limits, &s.signers, from, m); err != nil {
		if !p.sameEpoch.Load() {
			return nil // it may be right in its own epoch
		}
		return err
	}
	waiting := p.control
	if message.Bulk(m) || len(frame.Body) > controlBytes {
		waiting = p.bulk
	}
	select {
	case waiting <- struct{}{}:
	case <-s.life.Done():
		return nil
	}
	s.tell(func(r *replica.Replica, now time.Time) {
		<-waiting
		err := r.Receive(now, from, m)
		if err != nil && !errors.Is(err, replica.ErrOtherEpoch) && now.Sub(p.complainedAt) > complaintGap {
			p.complainedAt = now
			s.node.log.Warn("refused a message", "peer", s.members[from].Name, "error", err)
		}
	})
	return nil
}

// send never blocks. What is dropped, the protocol sends again.
func (s *session) send(envelopes []replica.Envelope) {
	for _, e := range envelopes {
		kind, body := encode(e.Message)
		lane := transport.Control
		if message.Bulk(e.Message) {
			lane = transport.Bulk
		}
		for to := range s.peers {
			if to != s.Self && (e.To == to || e.To == replica.Everyone) {
				s.mesh.SendBody(to, lane, kind, body)
			}
		}
	}
}

// encode leaves a batch of large operations to be written straight to each connection.
// One of small operations takes less time, and less memory in a queue, as bytes.
func encode(m message.Message) (kind byte, body transport.Body) {
	const largeOp = 512
	if batch, ok := m.(*chain.Batch); ok && batch.Size() >= largeOp*batch.Ops {
		return message.Kind(m), batch
	}
	kind, encoded := message.Encode(m)
	return kind, transport.Bytes(encoded)
}

// serveFetches answers one peer's fetches, one at a time.
func (s *session) serveFetches(peer int) error {
	for {
		select {
		case query := <-s.peers[peer].fetches:
			if s.mesh.Backlog(peer) > fetchBacklog {
				continue
			}
			messages, err := query.Answer(s.node.store)
			if err != nil {
				return fmt.Errorf("the validator stops, since it cannot read its state: %w", err)
			}
			for _, m := range messages {
				s.send([]replica.Envelope{{To: peer, Message: m}})
			}
		case <-s.life.Done():
			return nil
		}
	}
}
