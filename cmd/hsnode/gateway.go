package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/internal/gateway"
	"github.com/hotgraph/hotgraph/internal/gateway/guard"
	"github.com/hotgraph/hotgraph/internal/page"
)

func (a *app) gatewayCommand() *cobra.Command {
	var (
		listen, tokenFile string
		hosts             []string
	)
	command := &cobra.Command{
		Use:   "gateway",
		Short: "Serve your agent's calls as HTTP and JSON, for any language",
		Long: `Serve your agent's calls as plain HTTP and JSON, until a signal. The gateway holds
the key, signs requests, and verifies every answer of the cluster.

Callers send the content of the token file as a bearer token, and may then do all
that the key may. The file is made if there is none. /v1/openapi.json has the routes.

It prints a link to a live page, which can only read.`,
		Example: `  hsnode gateway --key devnet/admin.key &
  curl -H "Authorization: Bearer $(cat devnet/admin.token)" localhost:7400/v1/whoami`,
		Args: arguments(),
		PreRunE: func(command *cobra.Command, _ []string) error {
			return cmp.Or(notEmpty(command, "token-file"), checkListen(listen, hosts))
		},
		RunE: a.dialled(func(ctx context.Context, s *session, _ []string) error {
			keyFile := cmp.Or(a.keyFile, os.Getenv(keyVariable))
			tokenFile = cmp.Or(tokenFile, strings.TrimSuffix(keyFile, filepath.Ext(keyFile))+".token")
			token, err := guard.LoadToken(tokenFile)
			if err != nil {
				return fmt.Errorf("%w (--token-file names another)", err)
			}
			return a.serveGateway(ctx, s, listen, tokenFile, guard.Guard{Token: token, Hosts: hosts})
		}),
	}
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:7400", "listen on this `ADDRESS`; port 0 picks a free one")
	command.Flags().StringVar(&tokenFile, "token-file", "", "keep the bearer token in `FILE` (default: the key file's name, with .token)")
	command.Flags().StringArrayVar(&hosts, "allow-host", nil, "answer to the host `NAME` besides loopback; may be repeated")
	return command
}

func checkListen(listen string, hosts []string) error {
	host, _, err := net.SplitHostPort(listen)
	if err != nil {
		return usagef("--listen is %q: it must be HOST:PORT, as in 127.0.0.1:7400", listen)
	}
	if !guard.Loopback(host) && len(hosts) == 0 {
		return usagef("--listen %s is not loopback, and the gateway has no TLS.\nIf that network is private, name the host that callers use with --allow-host", listen)
	}
	for _, name := range hosts {
		if _, _, err := net.SplitHostPort(name); err == nil || name == "" || strings.ContainsAny(name, "/*[") {
			return usagef("--allow-host is %q: it must be one name or address, without a scheme or a port", name)
		}
	}
	return nil
}

// serveGateway needs no quorum to start, so a sidecar may come up before its cluster.
func (a *app) serveGateway(ctx context.Context, s *session, listen, tokenFile string, g guard.Guard) error {
	stopping, hurrying, release := catchSignals(ctx)
	defer release()
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return fmt.Errorf("cannot listen: %w: --listen names another address", err)
	}
	defer listener.Close()
	url, live := "http://"+listener.Addr().String(), page.New(s.Client, g.Token)
	if err := a.print(gatewayReport{url, tokenFile, live.Link(url)}); err != nil {
		return err
	}
	go s.reportOutages(stopping, a.stderr)
	// A second signal ends the calls in flight, whose callers are told that the outcome is unknown.
	context.AfterFunc(hurrying, s.Close)
	server := gateway.New(gateway.Config{
		Client: s.Client, Guard: g, Timeout: s.timeout,
		Logger: hclog.New(&hclog.LoggerOptions{Name: "gateway", Output: a.stderr, JSONFormat: a.json}),
	})
	server.MountPublic("/", live) // it asks for a token of its own
	return server.Serve(stopping, listener)
}

type gatewayReport struct {
	URL       string `json:"url"`
	TokenFile string `json:"token_file"`
	Page      string `json:"page"`
}

func (r gatewayReport) String() string {
	return fmt.Sprintf("The gateway is at %s, and its token is in %s.\nWatch the cluster at %s", r.URL, word(r.TokenFile), r.Page)
}
