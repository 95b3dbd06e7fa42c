package hotgraph

import (
	"context"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/rpc"
)

// The scout waits firstScout before its first question, and longer after each, up to longestScout.
const (
	firstScout   = 250 * time.Millisecond
	longestScout = time.Second
	scoutTimeout = 3 * time.Second
)

// scout asks the members that we do not hear, in turn, whether the epoch has closed. They may have new keys by now, or know us
// by another key or address, and then the mesh would never tell us. It is also how a joiner learns that it is admitted.
func (s *session) scout() error {
	for next, pause := max(s.Self, 0), firstScout; ; {
		select {
		case <-time.After(pause):
		case <-s.life.Done():
			return nil
		}
		asked := false
		for i := 0; i < len(s.members) && !asked; i++ {
			if next = (next + 1) % len(s.members); next != s.Self && !s.hears(next) {
				s.askForHandovers(s.members[next])
				asked = true
			}
		}
		if pause = min(pause+pause/4, longestScout); !asked {
			pause = firstScout
		}
	}
}

// hears reports whether a member is in reach, and has said since that it is in our epoch.
func (s *session) hears(member int) bool {
	return s.reaches(member) && s.peers[member].sameEpoch.Load()
}

func (s *session) askForHandovers(member chain.Validator) {
	ctx, cancel := context.WithTimeout(s.life, scoutTimeout)
	defer cancel()
	handovers, err := rpc.FetchEpochs(ctx, member.ClientAddress, s.key.Identity(), s.Set.Epoch)
	if err != nil || len(handovers) == 0 {
		return // the mesh reports who is out of reach
	}
	put(s.node, s.node.events, func(r *replica.Replica, now time.Time) {
		for _, h := range handovers {
			if err := r.Follow(now, h); err != nil {
				s.node.log.Debug("refused a handover", "peer", member.Name, "error", err)
				return
			}
		}
	})
}
