package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/hotgraph/hotgraph/bench/internal/liar"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// reroute starts all validators again, each with a copy of the cluster file in which its peers have the addresses that route gives.
func reroute(ctx context.Context, net *localnet.Net, route func(from, to int, address string) (string, error)) (err error) {
	for i := range net.Nodes {
		if err := net.Stop(i); err != nil {
			return err
		}
	}
	for from, self := range net.Cluster.Validators {
		own := *net.Cluster
		own.Validators = slices.Clone(own.Validators)
		for to := range own.Validators {
			if address := &own.Validators[to].PeerAddress; to != from {
				if *address, err = route(from, to, *address); err != nil {
					return err
				}
			}
		}
		if err := giveClusterFile(filepath.Join(net.Dir, self.Name), &own); err != nil {
			return err
		}
		if err := net.Start(ctx, from); err != nil {
			return err
		}
	}
	return nil
}

// giveClusterFile puts a cluster file in a validator's folder, and names it in the settings.
func giveClusterFile(dir string, cluster *chain.Cluster) error {
	path := filepath.Join(dir, "settings.toml")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var settings map[string]any
	if err := toml.Unmarshal(text, &settings); err != nil {
		return err
	}
	settings["cluster"] = home.ClusterFile
	if text, err = toml.Marshal(settings); err != nil {
		return err
	}
	file, err := json.Marshal(cluster)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path, text, 0o600), os.WriteFile(filepath.Join(dir, home.ClusterFile), file, 0o600))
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
