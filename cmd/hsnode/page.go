package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/localnet"
	"github.com/hotgraph/hotgraph/internal/page"
)

// servePage serves the live page of a local cluster on a loopback port, or a free one for 0, until stop is called.
func servePage(ctx context.Context, cluster *localnet.Net, port uint16) (link string, stop func(), _ error) {
	// A node's own client would see that validator alone.
	c, err := client.Dial(ctx, cluster.Cluster, cluster.Admin)
	if err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		c.Close()
		// Not wrapped, or it would draw the advice on validators' ports.
		return "", nil, fmt.Errorf("cannot serve the live page: %s: leave out --page-port to get a free one", err.Error())
	}
	p := page.New(c, rand.Text())
	server := p.Server(ctx)
	go func() { _ = server.Serve(listener) }() // it rides out what can fail in accepting, and the cluster needs no page
	return p.Link("http://" + listener.Addr().String()), func() { server.Close(); c.Close() }, nil
}
