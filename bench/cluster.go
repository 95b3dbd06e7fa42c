package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/localnet"
	"github.com/hotgraph/hotgraph/qc"
)

// patience is how long validators have to connect, and at the end to agree.
const patience = time.Minute

// onCluster starts a cluster and has cases measure it. The first case stands for the scenario.
// There is no report unless the validators agree afterwards.
func (h *harness) onCluster(ctx context.Context, cases func(*localnet.Net) ([]measured, error)) (report, error) {
	r := &speedReport{setting: h.setting()}
	err := h.inFolder(func(dir string) (err error) {
		h.sayf("starting a cluster of %d", h.validators)
		net, err := localnet.Create(ctx, dir, h.validators, nil, raiseQuotas)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, net.Close()) }()
		connecting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := net.Connected(connecting); err != nil {
			return err
		}
		if r.Cases, err = cases(net); err != nil {
			return err
		}
		r.tip, err = agreement(ctx, func() []client.Status { return statuses(ctx, net) })
		return err
	})
	if err != nil {
		return nil, err
	}
	r.Figures = r.Cases[0].Figures
	return r, nil
}

// raiseQuotas is the only departure from a new cluster's settings.
func raiseQuotas(cluster *chain.Cluster) {
	cluster.Limits.RepeatBytes = math.MaxInt32
	cluster.Limits.OrgBytes = 1 << 50
}

// An access is how callers reach a cluster.
type access string

const (
	embedded access = "embedded"
	remote   access = "remote" // over TLS, and verifying a receipt for each request
)

// connect returns the i-th client. An embedded one sits on validator i; a remote one picks its own.
func (a access) connect(ctx context.Context, net *localnet.Net, i int) (*client.Client, error) {
	if a == remote {
		return client.Dial(ctx, net.Cluster, net.Admin)
	}
	return net.Nodes[i].Client(net.Admin), nil
}

// A tip is where a log ends.
type tip struct {
	Height uint64  `json:"height"`
	Digest qc.Hash `json:"digest"`
}

func statuses(ctx context.Context, net *localnet.Net) []client.Status {
	var all []client.Status
	for _, node := range net.Nodes {
		c := node.Client(net.Admin)
		all = append(all, c.Status(ctx)...)
		c.Close()
	}
	return all
}

// agreement polls until all validators stand at one height, and fails if they differ there.
func agreement(ctx context.Context, poll func() []client.Status) (tip, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		all := poll()
		heights := make([]uint64, len(all))
		for i, s := range all {
			if !s.Up || s.Halted {
				return tip{}, fmt.Errorf("%s has stopped: %s", s.Name, s.Problem)
			}
			if heights[i] = s.Height; s.Height == all[0].Height && s.Digest != all[0].Digest {
				return tip{}, fmt.Errorf("%s and %s disagree at height %d: their digests are %s and %s",
					all[0].Name, s.Name, s.Height, all[0].Digest.Short(), s.Digest.Short())
			}
		}
		if slices.Min(heights) == slices.Max(heights) {
			return tip{all[0].Height, all[0].Digest}, nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return tip{}, fmt.Errorf("the validators stay at different heights, %v: %w", heights, context.Cause(ctx))
		}
	}
}
