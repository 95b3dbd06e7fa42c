package gateway

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

// longestPause caps the rest of a long poll that keeps losing tasks to others.
const longestPause = 500 * time.Millisecond

// A source says which ready tasks a call is about, and how long to wait for one.
type source struct {
	Queue string `json:"queue"`
	Graph string `json:"graph"`
	poll
}

func (from source) filter() graph.Filter { return graph.Filter{Queue: from.Queue, Graph: from.Graph} }

// await reports whether a task became ready before the wait was over.
func (from source) await(s scope) (bool, error) {
	err := s.client.Await(s.waiting, from.filter())
	select {
	case <-s.waiting.Done():
		return false, nil
	default:
		return err == nil, err
	}
}

type claimCall struct {
	source
	Max int `json:"max"`
}

func (c *claimCall) check() error { return cmp.Or(c.poll.check(), upTo("max", c.Max, graph.MaxClaim)) }

func (c *claimCall) limit() int { return max(c.Max, 1) }

type claimsView struct {
	Claims []claimView `json:"claims"`
}

type claimView struct {
	*graph.Claim
	Input            *string `json:"input,omitempty"`
	InputBase64      []byte  `json:"input_base64,omitempty"`
	Checkpoint       *string `json:"checkpoint,omitempty"`
	CheckpointBase64 []byte  `json:"checkpoint_base64,omitempty"`
}

func viewClaim(claim *graph.Claim) claimView {
	v := claimView{Claim: claim}
	v.Input, v.InputBase64 = textOrBinary(claim.Input)
	if len(claim.Checkpoint) > 0 {
		v.Checkpoint, v.CheckpointBase64 = textOrBinary(claim.Checkpoint)
	}
	return v
}

// run waits off the log. The end of the wait never cuts short a claim that is on its way.
func (c *claimCall) run(ctx context.Context, s scope) (any, error) {
	for misses := 0; ; misses++ {
		claims, err := s.client.Claim(ctx, c.filter(), c.limit())
		if err != nil {
			return nil, err
		}
		got := claimsView{make([]claimView, len(claims))}
		for i := range claims {
			got.Claims[i] = viewClaim(&claims[i].Claim)
		}
		if len(claims) > 0 || c.Wait == 0 {
			return got, nil
		}
		// Losing a race for a task is usual. Losing many is a crowd, or a validator that cries wolf.
		if misses > 2 {
			select {
			case <-time.After(rand.N(min(time.Millisecond<<min(misses, 10), longestPause))):
			case <-s.waiting.Done():
			}
		}
		if ready, err := c.await(s); !ready {
			return got, err
		}
	}
}

type claimableCall struct{ source }

func (c *claimableCall) check() error { return cmp.Or(need("wait", c.Wait), c.poll.check()) }

func (c *claimableCall) run(_ context.Context, s scope) (any, error) {
	ready, err := c.await(s)
	return graph.Claimable{Any: ready}, err
}
