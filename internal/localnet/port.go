package localnet

import (
	"context"
	"net"

	"github.com/hotgraph/hotgraph/internal/port"
)

// A portPair outlives the validator that uses it, so that it can restart.
type portPair struct{ peer, client *port.Port }

// reserve takes free loopback ports for n validators.
func reserve(ctx context.Context, n int) ([]portPair, error) {
	var pairs []portPair
	for range n {
		pair := portPair{new(port.Port), new(port.Port)}
		pairs = append(pairs, pair)
		for _, p := range []*port.Port{pair.peer, pair.client} {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
			if err != nil {
				release(pairs)
				return nil, err
			}
			p.Move(listener)
		}
	}
	return pairs, nil
}

// release frees ports. It may be called again.
func release(pairs []portPair) {
	for _, pair := range pairs {
		pair.peer.Close()
		pair.client.Close()
	}
}
