package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

func (a *app) startCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "start --dir DIR",
		Short: "Run one validator in the foreground",
		Long: `Run the validator whose folder is DIR, until Ctrl-C or SIGTERM. It then takes no
more requests, gives those in flight ` + drainPatience.String() + `, and exits 0.

It logs to standard error, and keeps its state in DIR/data. It serves /metrics,
/livez and /readyz where http_listen in DIR/settings.toml says.`,
		Example: `  hsnode init --dir net
  hsnode start --dir net/node0`,
		Args: arguments(),
		PreRunE: func(command *cobra.Command, _ []string) error {
			if address := command.Flag("http-listen").Value.String(); address != "" {
				if _, _, ok := home.SplitAddress(address); !ok {
					return usagef(`--http-listen is %q: it must be HOST:PORT, or "" for no port`, address)
				}
			}
			return need(command, "dir", "name a validator's folder that 'hsnode init' wrote, as in --dir net/node0")
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "the validator's `DIR`")
	command.Flags().String("http-listen", "", "serve monitoring at `HOST:PORT`, whatever the settings say; \"\" is nowhere")
	return a.serving(command, func(ctx context.Context, h *host) error {
		config := hotgraph.Config{Dir: dir, Logger: h.log}
		if err := h.monitor(ctx, &config); err != nil {
			return err
		}
		node, err := hotgraph.Open(ctx, config)
		if err != nil {
			return err
		}
		h.watch(node)
		return h.serve(ctx, node.Close, node)
	})
}

func (a *app) devCommand() *cobra.Command {
	var dir string
	var options hotgraph.InitOptions
	var pagePort uint16
	command := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole cluster in the foreground, and keep its state",
		Long: `Run all the validators of the cluster in --dir, until Ctrl-C or SIGTERM.
If there is none, write one first, as 'hsnode init' does.

It prints two export lines. Paste them into another terminal, and the other
commands reach this cluster. It also prints a link to its live page.`,
		Example: `  hsnode dev
  hsnode dev --dir net7 --validators 7 --base-port 7400`,
		Args: arguments(),
		PreRunE: func(command *cobra.Command, _ []string) error {
			return cmp.Or(notEmpty(command, "dir"), checkInit(options))
		},
	}
	command.Flags().StringVar(&dir, "dir", "devnet", "the cluster's `DIR`")
	command.Flags().Uint16Var(&pagePort, "page-port", 0, "serve the live page on this loopback `PORT` (default: a free one)")
	initFlags(command, &options)
	return a.serving(command, func(ctx context.Context, h *host) error {
		if _, err := os.Stat(filepath.Join(dir, home.ClusterFile)); errors.Is(err, fs.ErrNotExist) {
			if err := hotgraph.Init(dir, options); err != nil {
				return err
			}
		} else if err := checkShape(command, dir, options); err != nil {
			return err
		}
		net, err := localnet.OpenWith(ctx, dir, h.log, func(config *hotgraph.Config) error { return h.monitor(ctx, config) })
		if err != nil {
			return err
		}
		h.watch(net.Nodes...)
		if err := net.Connected(ctx); err != nil {
			return errors.Join(err, net.Close())
		}
		link, stopPage, err := servePage(ctx, net, pagePort)
		if err != nil {
			return errors.Join(err, net.Close())
		}
		defer stopPage()
		if !h.jsonLog {
			a.stderr.say("\nThe cluster in %s is up, with %s. Ctrl-C stops it.\nWatch it at %s\nIn another terminal:", word(dir), count(len(net.Nodes), "validator"), link)
		}
		if err := a.printExports(dir, link); err != nil {
			return errors.Join(err, net.Close())
		}
		return h.serve(ctx, net.Close, net.Nodes...)
	})
}

// checkShape refuses flags that ask for another cluster than the one in dir.
func checkShape(command *cobra.Command, dir string, options hotgraph.InitOptions) error {
	cluster, err := client.LoadCluster(filepath.Join(dir, home.ClusterFile))
	if err != nil {
		return err
	}
	n, address := len(cluster.Validators), cluster.Validators[0].PeerAddress
	if command.Flag("validators").Changed && n != options.Validators ||
		command.Flag("base-port").Changed && !strings.HasSuffix(address, fmt.Sprintf(":%d", options.BasePort)) {
		return fmt.Errorf("%q already holds a cluster of %s from %s on: leave out --validators and --base-port, or choose another --dir",
			dir, count(n, "validator"), address)
	}
	return nil
}
