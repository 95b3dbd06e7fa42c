package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	bolt "go.etcd.io/bbolt"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/bench/internal/wan"
)

const (
	raftUsualAppends = "appends of 64 entries"
	raftLargeAppends = "appends of 1,024 entries"
)

var raftTunings = []string{raftUsualAppends, raftLargeAppends}

// rafts is a cluster of hashicorp/raft nodes on raft-boltdb. A call is one entry, applied at the leader.
type rafts struct {
	nodes
	servers []*raft.Raft
	states  []*state
	opened  []io.Closer
}

func startRaft(ctx context.Context, plan trial.Plan, links *wan.Network) (trial.System, error) {
	r := new(rafts)
	return started(r, r.start(ctx, plan, links))
}

func (r *rafts) start(ctx context.Context, plan trial.Plan, links *wan.Network) error {
	if err := r.reserve(ctx, plan); err != nil {
		return err
	}
	var members raft.Configuration
	for i := range r.Nodes {
		members.Servers = append(members.Servers, raft.Server{ID: raft.ServerID(r.name(i)), Address: raft.ServerAddress(r.address(i))})
	}
	key := trial.NewKey()
	for i := range r.Nodes {
		stream, err := r.stream(i, key, links)
		if err != nil {
			return err
		}
		if err := r.startNode(i, stream); err != nil {
			return err
		}
		if err := r.servers[i].BootstrapCluster(members).Error(); err != nil && !errors.Is(err, raft.ErrCantBootstrap) { // a leader got there first
			return err
		}
	}
	return trial.Await(ctx, func() error {
		_, err := r.leader(r.leads)
		return err
	})
}

func (r *rafts) startNode(i int, stream raft.StreamLayer) error {
	c := raft.DefaultConfig()
	c.LocalID, c.Logger, c.BatchApplyCh = raft.ServerID(r.name(i)), hclog.NewNullLogger(), true
	if r.Tuning == raftLargeAppends {
		c.MaxAppendEntries = 1024
	}
	wire := &raft.NetworkTransportConfig{Stream: stream, Logger: c.Logger, MaxPool: 3, Timeout: 10 * time.Second, MsgpackUseNewTimeFormat: true}
	if r.Delay > 0 {
		wire.MaxRPCsInFlight = 130 // its manual keeps a deep pipeline for long links
	}
	if err := os.Mkdir(r.folder(i), 0o700); err != nil {
		return err
	}
	store, err := raftboltdb.New(raftboltdb.Options{
		Path: filepath.Join(r.folder(i), "raft.db"), MsgpackUseNewTimeFormat: true,
		BoltOptions: &bolt.Options{NoFreelistSync: true, FreelistType: bolt.FreelistMapType, InitialMmapSize: 1 << 30},
	})
	if err != nil {
		return err
	}
	network := raft.NewNetworkTransportWithConfig(wire)
	r.opened = append(r.opened, network, store)
	cache, err := raft.NewLogCache(8192, store)
	if err != nil {
		return err
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(r.folder(i), 1, c.Logger)
	if err != nil {
		return err
	}
	machine := raftMachine{newState()}
	server, err := raft.NewRaft(c, machine, cache, store, snapshots, network)
	if err == nil {
		r.servers, r.states = append(r.servers, server), append(r.states, machine.state)
	}
	return err
}

func (r *rafts) leads(i int) bool { return r.servers[i].State() == raft.Leader }

func (r *rafts) Call(ctx context.Context, caller, turn int) (int, error) {
	request := r.request(caller, turn)
	return r.atLeader(ctx, request, r.leads, func(i int) error {
		if !r.Crash {
			return r.servers[i].Apply(request, 0).Error()
		}
		// A node that shuts down leaves some of its futures unanswered for good.
		answer := make(chan error, 1)
		go func() { answer <- r.servers[i].Apply(request, 0).Error() }()
		select {
		case err := <-answer:
			return err
		case <-r.loss(i):
			return raft.ErrRaftShutdown
		}
	})
}

func (r *rafts) Kill() error {
	i, err := r.leader(r.leads)
	if err != nil {
		return err
	}
	r.bury(i)
	return r.servers[i].Shutdown().Error()
}

func (r *rafts) Check(ctx context.Context, ops int64) (trial.Findings, error) {
	return agree(ctx, r.Nodes, int(r.dead.Load()), ops, func(i int) (standing, error) { return r.states[i].standing(r.Commands) })
}

func (r *rafts) Close() error {
	defer r.release()
	var errs []error
	for _, server := range r.servers {
		errs = append(errs, server.Shutdown().Error())
	}
	for _, c := range r.opened {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}
