package main

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/bench/internal/wan"
)

// nodes is what the clusters of all systems have in common.
type nodes struct {
	requests
	// ports are held until their nodes start, so that no connection in between takes one.
	ports  []net.Listener
	dead   atomic.Int64 // the node that was killed, or -1
	killed chan struct{}
}

func (n *nodes) reserve(ctx context.Context, plan trial.Plan) error {
	n.requests, n.killed = newRequests(plan), make(chan struct{})
	n.dead.Store(-1)
	for range plan.Nodes {
		port, err := wan.Listen(ctx)
		if err != nil {
			return err
		}
		n.ports = append(n.ports, port)
	}
	return nil
}

func (n *nodes) release() {
	for _, port := range n.ports {
		port.Close()
	}
}

func (n *nodes) address(i int) string { return n.ports[i].Addr().String() }
func (n *nodes) name(i int) string    { return "node" + strconv.Itoa(i) }
func (n *nodes) folder(i int) string  { return filepath.Join(n.Dir, n.name(i)) }
func (n *nodes) alive(i int) bool     { return n.dead.Load() != int64(i) }

// bury tells callers that a node is gone.
func (n *nodes) bury(i int) {
	n.dead.Store(int64(i))
	close(n.killed)
}

// loss returns a channel that is closed once some node is killed, or nil if one has been and it was not node i.
func (n *nodes) loss(i int) <-chan struct{} {
	if dead := n.dead.Load(); dead >= 0 && dead != int64(i) {
		return nil
	}
	return n.killed
}

var errNoLeader = errors.New("no node leads")

// leader returns a live node that believes that it leads.
func (n *nodes) leader(leads func(node int) bool) (int, error) {
	for i := range n.Nodes {
		if n.alive(i) && leads(i) {
			return i, nil
		}
	}
	return 0, errNoLeader
}

// atLeader makes a call at the leader, which saves it a hop, and again until it succeeds.
// A system that trusts its nodes checks a caller's signature only there.
func (n *nodes) atLeader(ctx context.Context, request []byte, leads func(node int) bool, call func(node int) error) (int, error) {
	if err := n.verify(request); err != nil {
		return 0, err
	}
	return n.Commands, trial.Await(ctx, func() error {
		i, err := n.leader(leads)
		if err != nil {
			return err
		}
		return call(i)
	})
}

// started returns a system that has started, and closes one that has not.
func started(system trial.System, err error) (trial.System, error) {
	if err != nil {
		return nil, errors.Join(err, system.Close())
	}
	return system, nil
}
