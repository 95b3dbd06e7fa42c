package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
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
	org     string // the agent's, or "" if that is not known
	timeout time.Duration
}

func (a *app) newSession(c *client.Client, cluster *chain.Cluster, key ed25519.PrivateKey) *session {
	return &session{c, cluster, organisationOf(cluster, key), a.timeout}
}

func organisationOf(cluster *chain.Cluster, key ed25519.PrivateKey) string {
	for _, agent := range cluster.Agents {
		if bytes.Equal(agent.Key, key.Public().(ed25519.PublicKey)) {
			return agent.Org
		}
	}
	return ""
}

// short returns a graph's name as its own organisation writes it: without "ORG/", where that means the same graph.
func (s *session) short(name string) string {
	if rest, own := strings.CutPrefix(name, s.org+"/"); own && !strings.Contains(rest, "/") {
		return rest
	}
	return name
}

// connected turns what a client command does into cobra's RunE.
func (a *app) connected(run func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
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
		return run(command.Context(), a.newSession(c, cluster, key), args)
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
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, exitError{fmt.Errorf("no answer within %v", s.timeout), exitUnknown})
	defer cancel()
	for {
		answer, err := call(ctx)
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
