package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
)

// The environment variables that stand in for --cluster and --key.
const (
	clusterVariable = "HSNODE_CLUSTER"
	keyVariable     = "HSNODE_KEY"
)

// A session is one agent's dealings with a cluster.
type session struct {
	*client.Client
	cluster *chain.Cluster
	org     string // the agent's, or "" before identify
	timeout time.Duration
}

// identify learns the agent's organisation. That takes a quorum, unless the cluster file names the agent.
func (s *session) identify(ctx context.Context) (err error) {
	s.org, err = ask(ctx, s, s.Org)
	return err
}

// short returns a graph's name as its own organisation writes it: without "ORG/", where that means the same graph.
func (s *session) short(name string) string {
	if rest, own := strings.CutPrefix(name, s.org+"/"); own && !strings.Contains(rest, "/") {
		return rest
	}
	return name
}

// An action is what a client command does.
type action = func(ctx context.Context, s *session, args []string) error

// connected turns an action into cobra's RunE.
func (a *app) connected(run action) func(*cobra.Command, []string) error {
	return a.dialled(func(ctx context.Context, s *session, args []string) error {
		if err := s.identify(ctx); err != nil {
			return err
		}
		return run(ctx, s, args)
	})
}

// dialled is connected for an action that must start even if there is no quorum, or the key is fenced.
func (a *app) dialled(run action) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		cluster, err := a.loadCluster()
		if err != nil {
			return err
		}
		key, err := loadNamed("key file", "--key", a.keyFile, keyVariable, "admin.key", client.LoadKey)
		if err != nil {
			return err
		}
		c, err := client.Dial(command.Context(), cluster, key)
		if err != nil {
			return err
		}
		defer c.Close()
		return run(command.Context(), &session{Client: c, cluster: cluster, timeout: a.timeout}, args)
	}
}

func (a *app) loadCluster() (*chain.Cluster, error) {
	return loadNamed("cluster file", "--cluster", a.clusterFile, clusterVariable, "cluster.json", client.LoadCluster)
}

// loadNamed loads the file that a flag names, or else an environment variable.
func loadNamed[T any](what, flag, value, variable, usual string, load func(string) (T, error)) (none T, _ error) {
	path := cmp.Or(value, os.Getenv(variable))
	if path == "" {
		return none, usagef("no %s: pass %s FILE or set %s.\n'hsnode dev' and 'hsnode init' write one, named %s", what, flag, variable, usual)
	}
	if value == "" {
		flag = variable
	}
	loaded, err := load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return none, fmt.Errorf("the %s %q, which %s names, does not exist", what, path, flag)
	}
	return loaded, err
}

// ask makes a call that is safe to repeat, within --timeout. That may be longer than one request lives.
func ask[T any](ctx context.Context, s *session, call func(context.Context) (T, error)) (T, error) {
	return askInSteps(ctx, s, func(ctx context.Context, allow func(time.Duration)) (T, error) {
		allow(s.timeout)
		return call(ctx)
	})
}

// askInSteps is ask for a call of any length, which says as each step begins how long that may take.
// When the call is repeated, the steps that it has been through before get no more time.
func askInSteps[T any](ctx context.Context, s *session, call func(ctx context.Context, allow func(time.Duration)) (T, error)) (T, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(math.MaxInt64, func() { cancel(exitError{fmt.Errorf("no answer within %v", s.timeout), exitUnknown}) })
	defer timer.Stop()
	for furthest := 0; ; {
		step := 0
		answer, err := call(ctx, func(d time.Duration) {
			if step++; step > furthest {
				furthest = step
				timer.Reset(d)
			}
		})
		lasting := errors.Is(err, client.ErrHalted) || errors.Is(err, client.ErrRejected) || errors.Is(err, client.ErrClosed)
		if !errors.Is(err, client.ErrOutcomeUnknown) || lasting || ctx.Err() != nil {
			return answer, err
		}
	}
}

// pause reports whether all of d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
