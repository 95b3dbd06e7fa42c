// Package clock is the time by which blocks are stamped and requests expire: the real time, unless
// package hotgraphtest has moved it on. It travels in the context of Open and Dial, so no public setting reaches it.
package clock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A Clock runs with the real one, but may be ahead. The nil Clock is the real one.
type Clock struct {
	ahead atomic.Int64
	held  sync.RWMutex
}

type key struct{}

// With returns a context whose nodes and clients go by c.
func With(ctx context.Context, c *Clock) context.Context { return context.WithValue(ctx, key{}, c) }

// From returns the context's clock.
func From(ctx context.Context) *Clock {
	c, _ := ctx.Value(key{}).(*Clock)
	return c
}

// Now returns the time.
func (c *Clock) Now() time.Time {
	if c == nil {
		return time.Now()
	}
	return time.Now().Add(time.Duration(c.ahead.Load()))
}

// Until returns how long it is until t.
func (c *Clock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }

// Hold puts jumps off until [Clock.Release], so that a request does not expire on its way.
func (c *Clock) Hold() {
	if c != nil {
		c.held.RLock()
	}
}

// Release ends a [Clock.Hold].
func (c *Clock) Release() {
	if c != nil {
		c.held.RUnlock()
	}
}

// Jump moves the clock on, once nobody holds it.
func (c *Clock) Jump(d time.Duration) {
	c.held.Lock()
	defer c.held.Unlock()
	c.ahead.Add(int64(d))
}
