package hotgraph

import (
	"crypto/ed25519"
	"fmt"
	"net"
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

// peer bounds what one other validator can make this one hold.
type peer struct {
	control, bulk chan struct{} // a token for each waiting message
	fetches       chan replica.Query
	complainedAt  time.Time // the loop's
}

func newPeers(n int) []peer {
	peers := make([]peer, n)
	for i := range peers {
		peers[i] = peer{
			control: make(chan struct{}, controlWaiting), bulk: make(chan struct{}, bulkWaiting),
			fetches: make(chan replica.Query, fetchesWaiting),
		}
	}
	return peers
}

func (n *Node) newMesh(listener net.Listener) (*transport.Mesh, error) {
	batchBytes := min(n.cluster.Limits.BlockBytes, chain.MaxBatchBytes)
	config := transport.Config{
		Cluster: n.cluster.ID, Self: n.self, Key: n.key.Identity(), Listener: listener, Logger: n.log,
		MaxControl: controlBytes, MaxBulk: max(batchBytes, (replica.MaxRangeBlocks+1)*blockBytes),
		Receive: n.receive,
		Connected: func(peer int) {
			put(n, n.events, func(r *replica.Replica, now time.Time) { r.Connected(now, peer) })
		},
	}
	for _, v := range n.cluster.Validators {
		config.Peers = append(config.Peers, transport.Peer{Name: v.Name, Address: v.PeerAddress, Key: ed25519.PublicKey(v.Key)})
	}
	return transport.Listen(config)
}

// receive runs on the connection's goroutine, so hashing and request signatures never delay a vote.
func (n *Node) receive(from int, frame transport.Frame) error {
	m, err := message.Decode(frame.Kind, frame.Body)
	if err != nil {
		return err
	}
	if err := message.Check(n.set, n.cluster.Limits, from, m); err != nil {
		return err
	}
	p := &n.peers[from]
	waiting := p.control
	if message.Bulk(m) || len(frame.Body) > controlBytes {
		waiting = p.bulk
	}
	if !put(n, waiting, struct{}{}) {
		return nil
	}
	put(n, n.events, func(r *replica.Replica, now time.Time) {
		<-waiting
		if err := r.Receive(now, from, m); err != nil && now.Sub(p.complainedAt) > complaintGap {
			p.complainedAt = now
			n.log.Warn("refused a message", "peer", n.cluster.Validators[from].Name, "error", err)
		}
	})
	return nil
}

// send never blocks. What is dropped, the protocol sends again.
func (n *Node) send(envelopes []replica.Envelope) {
	for _, e := range envelopes {
		var frame transport.Frame
		frame.Kind, frame.Body = message.Encode(e.Message)
		lane := transport.Control
		if message.Bulk(e.Message) {
			lane = transport.Bulk
		}
		for to := range n.peers {
			if to != n.self && (e.To == to || e.To == replica.Everyone) {
				n.mesh.Send(to, lane, frame)
			}
		}
	}
}

// serveFetches answers one peer's fetches, one at a time.
func (n *Node) serveFetches(peer int) error {
	for {
		select {
		case query := <-n.peers[peer].fetches:
			if n.mesh.Backlog(peer) > fetchBacklog {
				continue
			}
			messages, err := query.Answer(n.store)
			if err != nil {
				return fmt.Errorf("the validator stops, since it cannot read its state: %w", err)
			}
			for _, m := range messages {
				n.send([]replica.Envelope{{To: peer, Message: m}})
			}
		case <-n.life.Done():
			return nil
		}
	}
}
