package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
	"github.com/hotgraph/hotgraph/bench/internal/wan"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// fitting returns how many of a plan's validators one process can run, if it may open so many files.
func (p plan) fitting(files int) int {
	// A validator dials each peer once for each of two lanes, and is dialled as often. A proxy doubles that, and listens.
	perPeer := 4
	if p.Delay > 0 {
		perPeer = 9
	}
	const others, spare = 20, 100
	return min(p.Nodes, (files-spare)/(perPeer*(p.Nodes-1)+others))
}

// A host is another process that runs some of the validators, until its input is closed.
type host struct {
	process *exec.Cmd
	input   io.Closer
}

func (h host) stop() error { return errors.Join(h.input.Close(), h.process.Wait()) }

// spread starts a cluster that has more connections than one process may: the first
// validators here, where the callers are, and the rest in hosts. A process runs up to each of them.
func (c *cluster) spread(ctx context.Context, each int) (err error) {
	if each < 1 || c.Crash || c.Liar != "" || c.Delay > 0 {
		return fmt.Errorf("this case needs its %d validators in one process, whose limit on open files has room for %d: raise that with ulimit -n", c.Nodes, max(each, 0))
	}
	ports, err := c.write(ctx)
	defer func() {
		for _, port := range ports {
			port.Close() // each validator has a copy
		}
	}()
	if err != nil {
		return err
	}
	c.say(fmt.Sprintf("%d validators run here, and the rest in other processes, since one may open too few files", each))
	var dirs []string
	for _, v := range c.net.Cluster.Validators {
		dirs = append(dirs, filepath.Join(c.Dir, v.Name))
	}
	for first := each; first < c.Nodes; first += each {
		end := min(first+each, c.Nodes)
		if err := c.startHost(dirs[first:end], ports[2*first:2*end]); err != nil {
			return err
		}
	}
	if c.net.Nodes, err = openAll(ctx, dirs[:each], ports); err != nil {
		return err
	}
	if c.observer, err = client.Dial(ctx, c.net.Cluster, c.net.Admin); err != nil {
		return err
	}
	return trial.Await(ctx, func() error {
		all := c.sound(ctx)
		if i := slices.IndexFunc(all, func(s client.Status) bool { return s.Peers < c.Nodes-1 }); i >= 0 {
			return fmt.Errorf("%s reaches only %d peers", all[i].Name, all[i].Peers)
		}
		return nil
	})
}

// write writes the cluster's files, and returns each validator's peer port and then its client port.
func (c *cluster) write(ctx context.Context) (ports []*os.File, err error) {
	addresses := make([]home.Addresses, c.Nodes)
	for i := range addresses {
		for _, address := range []*string{&addresses[i].Peer, &addresses[i].Client} {
			listener, err := wan.Listen(ctx)
			if err != nil {
				return ports, err
			}
			port, err := listener.(*net.TCPListener).File()
			if listener.Close(); err != nil {
				return ports, err
			}
			ports, *address = append(ports, port), listener.Addr().String()
		}
	}
	if err := home.Create(c.Dir, addresses, c.edit); err != nil {
		return ports, err
	}
	c.net = &localnet.Net{Dir: c.Dir}
	if c.net.Cluster, err = client.LoadCluster(filepath.Join(c.Dir, home.ClusterFile)); err == nil {
		c.net.Admin, err = client.LoadKey(filepath.Join(c.Dir, home.AdminKeyFile))
	}
	return ports, err
}

func (c *cluster) startHost(dirs []string, ports []*os.File) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	process := exec.Command(program, "host")
	for _, dir := range dirs {
		process.Args = append(process.Args, "--folder", dir)
	}
	process.ExtraFiles, process.Stderr = ports, os.Stderr
	input, err := process.StdinPipe()
	if err == nil {
		err = process.Start()
	}
	if err == nil {
		c.hosts = append(c.hosts, host{process, input})
	}
	return err
}

// openAll opens validators on copies of their ports. Those that failed are nil.
// All open at once, since one that runs keeps dialling the rest, and many would starve the next.
func openAll(ctx context.Context, dirs []string, ports []*os.File) ([]*hotgraph.Node, error) {
	nodes := make([]*hotgraph.Node, len(dirs))
	var opening errgroup.Group
	for i, dir := range dirs {
		opening.Go(func() (err error) {
			config := hotgraph.Config{Dir: dir}
			if config.PeerListener, err = net.FileListener(ports[2*i]); err != nil {
				return err
			}
			if config.ClientListener, err = net.FileListener(ports[2*i+1]); err != nil {
				return errors.Join(err, config.PeerListener.Close())
			}
			nodes[i], err = hotgraph.Open(ctx, config)
			return err
		})
	}
	return nodes, opening.Wait()
}

// defineHost is the other side of startHost.
func defineHost(flags *flag.FlagSet, _ *harness) runner {
	var dirs []string
	var ports []*os.File
	flags.Func("folder", "a validator's `folder`; its ports are the next two inherited files", func(dir string) error {
		const firstInherited = 3
		next := uintptr(firstInherited + len(ports))
		dirs, ports = append(dirs, dir), append(ports, os.NewFile(next, "peer port"), os.NewFile(next+1, "client port"))
		return nil
	})
	return func(ctx context.Context) (_ report, err error) {
		var running localnet.Net
		if running.Nodes, err = openAll(ctx, dirs, ports); err == nil {
			_, err = io.Copy(io.Discard, os.Stdin)
		}
		return nil, errors.Join(err, running.Close())
	}
}
