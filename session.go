package hotgraph

import (
	"cmp"
	"context"
	"fmt"
	"net"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/port"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/transport"
)

// A session is the node's part in one epoch. Peers' numbers and keys hold only that long, so each has a mesh of its own.
type session struct {
	*replica.Epoch
	node    *Node
	members []chain.Validator
	me      chain.Validator
	key     *qc.SecretKey
	mesh    *transport.Mesh // nil unless we are a member
	peers   []peer
	signers chain.KeyCache

	life context.Context
	end  context.CancelFunc
}

func (n *Node) session() *session { return n.current.Load() }

// enter starts the session of an epoch.
func (n *Node) enter(epoch *replica.Epoch) (err error) {
	s := &session{Epoch: epoch, node: n, members: epoch.Cluster.Members()}
	s.me, s.key = n.lastSeat(epoch)
	if err := n.listenAs(s.me); err != nil {
		return err
	}
	if n.server != nil {
		if err := n.server.SetKey(s.key.Identity()); err != nil {
			return err
		}
	}
	if s.Self >= 0 {
		if s.mesh, err = s.newMesh(n.peerDoor.Lend()); err != nil {
			return err
		}
	}
	s.life, s.end = context.WithCancel(n.life)
	n.current.Store(s)
	n.log.Info("entered an epoch", "epoch", s.Set.Epoch, "role", s.role(), "validators", s.Set.Size(), "followers", s.Set.Followers)
	n.tasks.Go(s.scout)
	if s.mesh != nil {
		s.serve()
	}
	return nil
}

func (s *session) role() string {
	switch {
	case s.Self < 0:
		return client.RoleOutside
	case s.Votes():
		return client.RoleValidator
	case s.me.Joining:
		return client.RoleJoining
	}
	return client.RoleFollower
}

func (s *session) reaches(member int) bool { return s.mesh != nil && s.mesh.Reaches(member) }

// validatorsReached counts the other validators in reach.
func (s *session) validatorsReached() (count int) {
	for i := range s.Set.Size() {
		if s.reaches(i) {
			count++
		}
	}
	return count
}

// takePorts comes before the replay, so that a port in use is reported at once.
// Until the node serves, callers are hung up on and go elsewhere.
func (n *Node) takePorts() error {
	saved, err := n.store.Saved()
	if err != nil {
		return err
	}
	for _, d := range []*door{&n.peerDoor, &n.clientDoor} {
		if !d.given {
			d.Lend().Close()
		}
	}
	return n.listenAs(n.home.Self(saved.Epochs))
}

func (n *Node) listenAs(me chain.Validator) error {
	if err := n.peerDoor.open(n.life, cmp.Or(n.home.PeerListen, me.PeerAddress), "peers"); err != nil {
		return err
	}
	return n.clientDoor.open(n.life, cmp.Or(n.home.ClientListen, me.ClientAddress), "clients")
}

// A door is a port that follows our address from epoch to epoch, unless the embedder has given a listener.
type door struct {
	port.Port
	given   bool
	address string
}

func (d *door) take(listener net.Listener) {
	if d.given = listener != nil; d.given {
		d.Move(listener)
	}
}

func (d *door) open(ctx context.Context, address, whom string) error {
	if d.given || address == d.address || address == "" {
		return nil
	}
	d.Move(nil) // the new address may differ only in its host
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("cannot listen for %s: %w", whom, err)
	}
	d.Move(listener)
	d.address = address
	return nil
}
