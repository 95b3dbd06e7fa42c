package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// maxLocalValidators is how many fit on the hundred ports of a loopback cluster.
const maxLocalValidators = 50

func validatorsFlag(command *cobra.Command, n *int) {
	command.Flags().IntVar(n, "validators", 4, "the cluster has `N` validators, of which fewer than a third may lie")
}

func initFlags(command *cobra.Command, options *hotgraph.InitOptions) {
	validatorsFlag(command, &options.Validators)
	command.Flags().IntVar(&options.BasePort, "base-port", home.DefaultBasePort, "use the loopback ports from `PORT` on, two for each validator")
}

func checkInit(options hotgraph.InitOptions) error {
	if _, err := home.Loopback(options.Validators, options.BasePort); err != nil {
		return exitError{err, exitUsage}
	}
	return nil
}

func (a *app) initCommand() *cobra.Command {
	var dir string
	var options hotgraph.InitOptions
	command := &cobra.Command{
		Use:   "init --dir DIR",
		Short: "Write the keys and settings of a cluster on this machine",
		Long: `Write a cluster on loopback ports into DIR. Nothing is ever overwritten.

  DIR/cluster.json        who the validators are; it holds no secret
  DIR/node0/ ...          each validator's keys and settings, and later its data/
  DIR/admin.key           an agent that may do everything in the first organisation, org0
  DIR/admin-org1.key ...  the same for each other validator's organisation`,
		Example: `  hsnode init --dir net
  hsnode init --dir net7 --validators 7 --base-port 7400`,
		Args: arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := cmp.Or(need(command, "dir", "name a folder for the cluster, as in --dir net"), checkInit(options)); err != nil {
				return err
			}
			if err := hotgraph.Init(dir, options); err != nil {
				return err
			}
			a.stderr.say("Wrote a cluster of %s. Start each with 'hsnode start --dir %s',\nor all with 'hsnode dev --dir %s'.\n%s Clients need:",
				count(options.Validators, "validator"), shellWord(filepath.Join(dir, "node0")), shellWord(dir), adminKeysText(options.Validators))
			return a.printExports(dir)
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "the `DIR` to write to")
	initFlags(command, &options)
	return command
}

// adminKeysText says whose keys a cluster of n validators comes with.
func adminKeysText(n int) string {
	text := home.AdminKeyFile + " is the admin of org0"
	if n > 1 {
		text += ", " + home.AdminKeyOf(1) + " that of org1"
	}
	if n > 2 {
		text += ", and so on"
	}
	return text + "."
}

type exportsReport struct {
	Cluster string `json:"cluster"`
	Key     string `json:"key"`
}

func (r exportsReport) String() string {
	return fmt.Sprintf("export %s=%s\nexport %s=%s", clusterVariable, shellWord(r.Cluster), keyVariable, shellWord(r.Key))
}

func (a *app) printExports(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return a.print(exportsReport{filepath.Join(dir, home.ClusterFile), filepath.Join(dir, home.AdminKeyFile)})
}

var plainPath = regexp.MustCompile(`^[\pL\pN/._-]+$`)

// shellWord returns a path as one word of a POSIX shell.
func shellWord(path string) string {
	if plainPath.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

func (a *app) startCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "start --dir DIR",
		Short: "Run one validator in the foreground",
		Long: `Run the validator whose folder is DIR, until Ctrl-C or SIGTERM.
It logs to standard error, and keeps its state in DIR/data.`,
		Example: `  hsnode init --dir net
  hsnode start --dir net/node0`,
		Args: arguments(),
		PreRunE: func(command *cobra.Command, _ []string) error {
			return need(command, "dir", "name a validator's folder that 'hsnode init' wrote, as in --dir net/node0")
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "the validator's `DIR`")
	return a.serving(command, func(ctx context.Context, log hclog.Logger) error {
		node, err := hotgraph.Open(ctx, hotgraph.Config{Dir: dir, Logger: log})
		if err != nil {
			return err
		}
		return serve(ctx, log, node.Close, node)
	})
}

func (a *app) devCommand() *cobra.Command {
	var dir string
	var options hotgraph.InitOptions
	command := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole cluster in the foreground, and keep its state",
		Long: `Run all the validators of the cluster in --dir, until Ctrl-C or SIGTERM.
If there is none, write one first, as 'hsnode init' does.

It prints two export lines. Paste them into another terminal, and the other
commands reach this cluster.`,
		Example: `  hsnode dev
  hsnode dev --dir net7 --validators 7 --base-port 7400`,
		Args: arguments(),
		PreRunE: func(command *cobra.Command, _ []string) error {
			return cmp.Or(notEmpty(command, "dir"), checkInit(options))
		},
	}
	command.Flags().StringVar(&dir, "dir", "devnet", "the cluster's `DIR`")
	initFlags(command, &options)
	return a.serving(command, func(ctx context.Context, log hclog.Logger) error {
		if _, err := os.Stat(filepath.Join(dir, home.ClusterFile)); errors.Is(err, fs.ErrNotExist) {
			if err := hotgraph.Init(dir, options); err != nil {
				return err
			}
		} else if err := checkShape(command, dir, options); err != nil {
			return err
		}
		net, err := localnet.Open(ctx, dir, log)
		if err != nil {
			return err
		}
		if err := net.Connected(ctx); err != nil {
			return errors.Join(err, net.Close())
		}
		if !a.json {
			a.stderr.say("\nThe cluster in %s is up, with %s. Ctrl-C stops it.\nIn another terminal:", word(dir), count(len(net.Nodes), "validator"))
		}
		if err := a.printExports(dir); err != nil {
			return errors.Join(err, net.Close())
		}
		return serve(ctx, log, net.Close, net.Nodes...)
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

// serving makes command run validators: it gives run a log, and a context that a signal ends.
func (a *app) serving(command *cobra.Command, run func(context.Context, hclog.Logger) error) *cobra.Command {
	const levels = "trace, debug, info, warn, error or off"
	name := command.Flags().String("log-level", "info", "log from `LEVEL` up: "+levels)
	command.RunE = func(command *cobra.Command, _ []string) error {
		level := hclog.LevelFromString(*name)
		if level == hclog.NoLevel {
			return usagef("--log-level is %q: it must be %s", *name, levels)
		}
		ctx, _, release := catchSignals(command.Context())
		defer release()
		err := run(ctx, hclog.New(&hclog.LoggerOptions{Level: level, Output: a.stderr, JSONFormat: a.json}))
		switch {
		case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, errInterrupted)):
			return nil // it was still starting
		case errors.Is(err, syscall.EADDRINUSE):
			return fmt.Errorf("%w\nStop what uses that port, or write a cluster into another --dir with another --base-port", err)
		}
		return err
	}
	return command
}

// serve calls stop once ctx has ended or a node has stopped by itself, and returns why that did.
func serve(ctx context.Context, log hclog.Logger, stop func() error, nodes ...*hotgraph.Node) error {
	running, cancel := whileRunning(ctx, nodes...)
	defer cancel()
	<-running.Done()
	if ctx.Err() == nil {
		return errors.Join(context.Cause(running), stop())
	}
	log.Info("stopping on a signal")
	log.SetLevel(max(log.GetLevel(), hclog.Error)) // the validators of one process would warn of each other's going
	return stop()
}

// whileRunning returns a context that also ends when one of the nodes stops.
func whileRunning(ctx context.Context, nodes ...*hotgraph.Node) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	for _, node := range nodes {
		go func() {
			select {
			case <-node.Done():
				cancel(fmt.Errorf("validator %s has stopped by itself", node.Name()))
			case <-ctx.Done():
			}
		}()
	}
	return ctx, func() { cancel(nil) }
}
