package transport

import (
	"context"
	"time"
)

// timing holds the mesh's periods.
type timing struct {
	keepAlive  time.Duration // between signs of life
	patience   time.Duration // a connection on which nothing moves for this long is dead
	hold       time.Duration // how long a frame waits for a connection
	minBackoff time.Duration // between dials
	maxBackoff time.Duration
}

var defaultTiming = timing{
	keepAlive:  3 * time.Second,
	patience:   10 * time.Second,
	hold:       2 * time.Second,
	minBackoff: 10 * time.Millisecond,
	maxBackoff: time.Second,
}

// signal leaves one wake-up in c, which has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// sleep returns after d, or sooner if ctx ends or wake fires.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
}
