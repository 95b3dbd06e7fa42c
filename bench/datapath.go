package main

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hotgraph/hotgraph/bench/internal/load"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/bench/internal/wan"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/transport"
)

const (
	batchTasks = 1000
	idBytes    = 8
	taskBytes  = idBytes + trial.PayloadBytes
	// maxBatchesInFlight is few enough for one lane's queue to hold them all.
	maxBatchesInFlight = 512
)

var floorCluster = qc.Hash{'f', 'l', 'o', 'o', 'r'}

// A dataPath copies tasks to all parties, durably, and agrees on nothing. A batch is
// a [chain.Request] of one operation, so it is encoded, hashed and signed by the engine's own code.
type dataPath struct {
	parties []*party
	callers []caller
	tasks   []byte // each room for an id, and an input
	limits  chain.Limits
	writers sync.WaitGroup
	// fail ends every call, since a batch that is lost is never sent again.
	life context.Context
	fail context.CancelCauseFunc
}

type party struct {
	key      ed25519.PrivateKey
	mesh     *transport.Mesh
	shelf    *shelf
	verified chan *chain.Request
}

// A caller has one batch in flight. It learns through memory, which costs nothing, that all parties have it.
type caller struct {
	missing atomic.Int64
	done    chan struct{}
}

func openDataPath(ctx context.Context, dir string, parties, callers int) (_ *dataPath, err error) {
	d := &dataPath{callers: make([]caller, callers), tasks: make([]byte, batchTasks*taskBytes), limits: chain.DefaultLimits()}
	d.life, d.fail = context.WithCancelCause(ctx)
	rand.Read(d.tasks)
	for i := range d.callers {
		d.callers[i].done = make(chan struct{}, 1)
	}
	listeners, peers := make([]net.Listener, 0, parties), make([]transport.Peer, parties)
	defer func() {
		if err != nil {
			err = errors.Join(err, d.close())
			for _, listener := range listeners {
				listener.Close()
			}
		}
	}()
	for i := range peers {
		listener, err := wan.Listen(ctx)
		if err != nil {
			return nil, err
		}
		listeners = append(listeners, listener)
		peers[i] = transport.Peer{Name: fmt.Sprint("party", i), Address: listener.Addr().String()}
		p := &party{verified: make(chan *chain.Request, callers)}
		if peers[i].Key, p.key, err = ed25519.GenerateKey(nil); err != nil {
			return nil, err
		}
		if p.shelf, err = openShelf(filepath.Join(dir, peers[i].Name)); err != nil {
			return nil, err
		}
		d.parties = append(d.parties, p)
	}
	for i, p := range d.parties {
		p.mesh, err = transport.Listen(transport.Config{
			Cluster: floorCluster, Self: i, Key: p.key, Peers: peers, Listener: listeners[i],
			MaxControl: 1, MaxBulk: d.limits.BlockBytes,
			Receive: func(_ int, frame transport.Frame) error { return d.receive(p, frame.Body) },
		})
		if err != nil {
			return nil, err
		}
	}
	for _, p := range d.parties {
		p.mesh.Start()
		d.writers.Go(func() { d.fail(d.write(p)) })
	}
	return d, nil
}

func (d *dataPath) close() error {
	d.fail(nil)
	d.writers.Wait()
	var errs []error
	for _, p := range d.parties {
		if p.mesh != nil {
			errs = append(errs, p.mesh.Close())
		}
		errs = append(errs, p.shelf.close())
	}
	return errors.Join(errs...)
}

func (d *dataPath) work() load.Work {
	return load.Work{Callers: len(d.callers), Call: func(ctx context.Context, caller, turn int) (int, error) {
		return batchTasks, d.copyBatch(ctx, caller, turn)
	}}
}

// copyBatch returns once every party has a new batch on its disk, and its tasks in a map.
func (d *dataPath) copyBatch(ctx context.Context, number, turn int) error {
	c, origin := &d.callers[number], number%len(d.parties)
	first := uint64(turn*len(d.callers)+number) * batchTasks
	tasks := bytes.Clone(d.tasks)
	for i := range batchTasks {
		binary.LittleEndian.PutUint64(tasks[i*taskBytes:], first+uint64(i))
	}
	var id [16]byte
	binary.LittleEndian.PutUint32(id[:], uint32(number))
	c.missing.Store(int64(len(d.parties)))

	p := d.parties[origin]
	batch := chain.NewRequest(floorCluster, p.key, id, 0, [][]byte{tasks})
	for to := range d.parties {
		if to != origin && !p.mesh.SendBody(to, transport.Bulk, 0, streamed{batch}) {
			return fmt.Errorf("party %d could not send a batch to party %d", origin, to)
		}
	}
	if err := d.admit(p, batch); err != nil {
		return err
	}
	select {
	case <-c.done:
		return nil
	case <-d.life.Done():
		return context.Cause(d.life)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// streamed goes to each connection without a copy, as the engine's large batches do.
type streamed struct{ *chain.Request }

func (s streamed) WriteTo(w io.Writer) (int64, error) { return io.Copy(w, s.Reader()) }

func (d *dataPath) receive(p *party, body []byte) error {
	batch, err := chain.ParseRequest(body)
	if err == nil {
		err = d.admit(p, batch)
	}
	if err != nil {
		d.fail(err)
	}
	return err
}

func (d *dataPath) admit(p *party, batch *chain.Request) error {
	if err := batch.Verify(floorCluster, d.limits, nil); err != nil {
		return err
	}
	p.verified <- batch // it has room for all that can be in flight
	return nil
}

// write stores, in one transaction, whatever came during the last one.
func (d *dataPath) write(p *party) error {
	for {
		var group []*chain.Request
		select {
		case batch := <-p.verified:
			group = append(group, batch)
		case <-d.life.Done():
			return nil
		}
		for range len(p.verified) {
			group = append(group, <-p.verified)
		}
		if err := p.shelf.add(group); err != nil {
			return err
		}
		for _, batch := range group {
			if c := &d.callers[binary.LittleEndian.Uint32(batch.ID[:])]; c.missing.Add(-1) == 0 {
				c.done <- struct{}{}
			}
		}
	}
}
