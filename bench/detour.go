package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/hotgraph/hotgraph/bench/internal/liar"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// reroute starts all validators again, each set to dial its peers at the addresses that route gives.
func reroute(ctx context.Context, net *localnet.Net, route func(from, to int, address string) (string, error)) (err error) {
	for i := range net.Nodes {
		if err := net.Stop(i); err != nil {
			return err
		}
	}
	for from, self := range net.Cluster.Validators {
		addresses := map[string]string{}
		for to, peer := range net.Cluster.Validators {
			if to == from {
				continue
			}
			if addresses[peer.Name], err = route(from, to, peer.PeerAddress); err != nil {
				return err
			}
		}
		if err := setPeerAddresses(filepath.Join(net.Dir, self.Name, "settings.toml"), addresses); err != nil {
			return err
		}
		if err := net.Start(ctx, from); err != nil {
			return err
		}
	}
	return nil
}

func setPeerAddresses(settings string, byName map[string]string) error {
	text, err := os.ReadFile(settings)
	if err != nil {
		return err
	}
	table, err := toml.Marshal(map[string]any{"peer_addresses": byName})
	if err != nil {
		return err
	}
	return os.WriteFile(settings, append(text, table...), 0o600)
}

// corrupt puts a man in the middle of the last validator's links.
func (c *cluster) corrupt(ctx context.Context) (err error) {
	config := liar.Config{Conduct: c.Liar, Cluster: c.net.Cluster, Self: c.Nodes - 1}
	for _, v := range c.net.Cluster.Validators {
		folder, err := home.Load(filepath.Join(c.Dir, v.Name))
		if err != nil {
			return err
		}
		config.Keys, config.Timeout = append(config.Keys, folder.Keys[0]), time.Duration(folder.TimeoutMin)
	}
	if c.middle, err = liar.New(ctx, config); err != nil {
		return err
	}
	if err := reroute(ctx, c.net, c.middle.Route); err != nil {
		return err
	}
	c.middle.Start()
	return trial.Await(ctx, c.middle.Unconnected)
}

func (p plan) lying() bool { return p.Liar != "" && p.Liar != liar.Healthy }

// awaitLies keeps a run from ending before the misbehaviour has happened.
func (c *cluster) awaitLies() error {
	if c.lying() && c.middle.Lies() == 0 {
		return fmt.Errorf("the liar has not once misbehaved as %q says", c.Liar)
	}
	return nil
}
