package main

import (
	"crypto/ed25519"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/transport"
)

// vote signs a vote of view 1 with the key in a validator's folder.
func (s *site) vote(name string, block byte) (*qc.Share, *qc.Set) {
	v, err := home.Load(s.path("net", name))
	must(s.t, err)
	set, err := v.Cluster.Set()
	must(s.t, err)
	return set.Sign(v.Keys[0], v.Cluster.Member(v.Keys[0].Public().Identity), qc.Statement{Kind: qc.Vote, View: 1, Height: 1, Hash: qc.Hash{block}}), set
}

// speakAs sends a message to the others in place of a stopped validator.
func (s *site) speakAs(name string, m message.Message) {
	v, err := home.Load(s.path("net", name))
	must(s.t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.t, err)
	var frame transport.Frame
	frame.Kind, frame.Body = message.Encode(m)
	var mesh *transport.Mesh
	config := transport.Config{
		Cluster: v.Cluster.ID, Self: v.Cluster.Member(v.Keys[0].Public().Identity), Key: v.Keys[0].Identity(), Listener: listener, MaxControl: 1 << 20, MaxBulk: 1 << 20,
		Receive:   func(int, transport.Frame) error { return nil },
		Connected: func(peer int) { mesh.Send(peer, transport.Control, frame) },
	}
	for _, peer := range v.Cluster.Validators {
		config.Peers = append(config.Peers, transport.Peer{Name: peer.Name, Address: peer.PeerAddress, Key: ed25519.PublicKey(peer.Key)})
	}
	mesh, err = transport.Listen(config)
	must(s.t, err)
	s.t.Cleanup(func() { mesh.Close() })
	mesh.Start()
}

func TestADoubleVoteIsListedAndVerified(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cluster := s.startInProcess(4)
	must(t, cluster.Stop(3))
	a, _ := s.vote("node3", 0xaa)
	b, _ := s.vote("node3", 0xbb)
	s.speakAs("node3", &equivocation.Evidence{A: a, B: b})
	eventually(t, "node0 names the culprit", func() bool { return slices.Equal(s.status().Validators[0].Culprits, []string{"node3"}) })

	const charge = "node3 signed a vote for both block aa00"
	s.hsnode("evidence", "list").exits(exitDone).prints(charge)
	file := s.hsnode("evidence", "list", "--json").exits(exitDone).stdout.String()
	must(t, cluster.Close())
	s.write("evidence.json", file)
	s.hsnode("evidence", "verify", "evidence.json", "--key", "absent").exits(exitDone).prints(charge)
	s.hsnode("evidence", "verify", "evidence.json", "--json").exits(exitDone).prints(`"culprits":["node3"]`)

	s.write("framed.json", strings.ReplaceAll(file, "node3", "node1"))
	s.hsnode("evidence", "verify", "framed.json").exits(exitFailed).says("proves nothing")
}

func TestAForkHaltsAndNamesItsSigners(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	must(t, s.startInProcess(4).Stop(3))
	certify := func(block byte, names ...string) *qc.Certificate {
		share, set := s.vote(names[0], block)
		tally := qc.NewTally(set, 1)
		for _, name := range names {
			share, _ = s.vote(name, block)
			tally.Add(share)
		}
		return tally.Certify(share.Statement)
	}
	s.speakAs("node3", &equivocation.Fork{A: certify(0xaa, "node0", "node2", "node3"), B: certify(0xbb, "node1", "node2", "node3")})
	eventually(t, "three have halted", func() bool { return len(s.status().names(func(v client.Status) bool { return v.Halted })) == 3 })

	status := s.hsnode("status").exits(exitFailed)
	status.prints(client.Halt)
	status.prints("node2, node3 signed both")
	s.hsnode("get", "g").exits(exitUnknown).says("found a new cluster")
	s.write("fork.json", s.hsnode("evidence", "list", "--json").exits(exitDone).stdout.String())
	s.hsnode("evidence", "verify", "fork.json").exits(exitDone).prints("node2, node3 signed both sides")
}
