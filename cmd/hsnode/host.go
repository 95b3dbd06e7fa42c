package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/monitor/probe"
	"github.com/hotgraph/hotgraph/internal/store"
)

// drainPatience is how long the calls in flight get at a signal.
const drainPatience = 5 * time.Second

// A host is what the validators of one process share.
type host struct {
	command *cobra.Command
	log     hclog.Logger
	jsonLog bool
	pprof   bool
	hurried context.Context // ends at a second signal
	ports   []*probe.Port   // for each validator; nil if it has none
}

// serving makes command run validators: it gives run a host, and a context that a signal ends.
func (a *app) serving(command *cobra.Command, run func(context.Context, *host) error) *cobra.Command {
	const levels = "trace, debug, info, warn, error or off"
	name := command.Flags().String("log-level", "info", "log from `LEVEL` up: "+levels)
	format := command.Flags().String("log-format", "text", "log as `FORMAT`: text or json, which --json implies")
	h := &host{command: command}
	command.Flags().BoolVar(&h.pprof, "pprof", false, "also serve Go's profiles, under /debug/pprof/")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *format != "text" && *format != "json" {
			return usagef("--log-format is %q: it must be text or json", *format)
		}
		level := hclog.LevelFromString(*name)
		if level == hclog.NoLevel {
			return usagef("--log-level is %q: it must be %s", *name, levels)
		}
		ctx, hurried, release := catchSignals(command.Context())
		defer release()
		h.hurried, h.jsonLog = hurried, a.json || *format == "json"
		h.log = hclog.New(&hclog.LoggerOptions{Level: level, Output: a.stderr, JSONFormat: h.jsonLog})
		defer h.closePorts()
		err := run(ctx, h)
		switch {
		case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, errInterrupted)):
			return nil // it was still starting
		case errors.Is(err, syscall.EADDRINUSE):
			return fmt.Errorf("%w\nStop what uses that port, or name another in settings.toml. For a new cluster, choose another --dir and --base-port", err)
		}
		return err
	}
	return command
}

// monitor opens the monitoring port of a validator that is about to start, so that it answers during the replay.
func (h *host) monitor(ctx context.Context, config *hotgraph.Config) error {
	folder, err := home.Load(config.Dir)
	if err != nil {
		return err
	}
	address, pprof := folder.HTTPListen, folder.Pprof
	if flag := h.command.Flag("http-listen"); flag != nil && flag.Changed {
		address = flag.Value.String()
	}
	if h.command.Flag("pprof").Changed {
		pprof = h.pprof
	}
	var port *probe.Port
	switch {
	case address != "":
		if port, err = probe.Listen(ctx, address, pprof, config.Logger); err != nil {
			return cmp.Or(store.CheckFree(config.Dir), err) // most often, it is this validator that runs already
		}
		config.Metrics = port.Registry
		config.Logger.Info("serving /metrics, /livez and /readyz", "address", port.Addr.String(), "pprof", pprof)
	case pprof:
		return errors.New("pprof needs a monitoring port: set http_listen in settings.toml")
	}
	h.ports = append(h.ports, port)
	return nil
}

// watch gives the ports their nodes, in the order in which they were opened.
func (h *host) watch(nodes ...*hotgraph.Node) {
	for i, port := range h.ports {
		if port != nil {
			port.Watch(nodes[i])
		}
	}
}

func (h *host) closePorts() {
	for _, port := range h.ports {
		if port != nil {
			port.Close()
		}
	}
}

// serve calls stop once ctx has ended or a node has stopped by itself, and returns why that did.
func (h *host) serve(ctx context.Context, stop func() error, nodes ...*hotgraph.Node) error {
	running, cancel := whileRunning(ctx, nodes...)
	defer cancel()
	<-running.Done()
	if ctx.Err() == nil {
		return errors.Join(context.Cause(running), stop())
	}
	h.log.Info("stopping on a signal")
	grace, end := context.WithTimeout(h.hurried, drainPatience)
	defer end()
	var draining sync.WaitGroup
	for _, node := range nodes {
		draining.Go(func() { node.Drain(grace) })
	}
	draining.Wait()
	h.log.SetLevel(max(h.log.GetLevel(), hclog.Error)) // the validators of one process would warn of each other's going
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
