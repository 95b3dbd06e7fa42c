package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/fleet"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/membership"
)

// changePatience is how long a change may take. The faults go on meanwhile.
const changePatience = 3 * patience

// A change is a kind of change of membership.
type change struct {
	kind string
	// suits says whether it may be made to a seat, in a cluster of so many validators.
	suits func(s *seat, validators int) bool
	make  func(context.Context, *seat) error
}

func (r *run) changes() []change {
	vacant := func(s *seat, _ int) bool { return !s.active }
	return []change{
		{"add validator", vacant, func(ctx context.Context, s *seat) error { return r.add(ctx, s, false) }},
		{"add follower", vacant, func(ctx context.Context, s *seat) error { return r.add(ctx, s, true) }},
		{"remove validator", func(s *seat, validators int) bool { return s.active && !s.follower && validators > fleet.Founders }, r.remove},
		{"remove follower", func(s *seat, _ int) bool { return s.active && s.follower }, r.remove},
		{"re-key", func(s *seat, _ int) bool { return s.active }, r.rekey},
	}
}

// changeMembers makes one change after another, until calm is closed. It alone changes who is active.
func (r *run) changeMembers(ctx context.Context, calm <-chan struct{}, dice *rand.Rand) error {
	for {
		for _, c := range shuffled(dice, r.changes()) {
			validators := len(slices.DeleteFunc(r.active(), func(s *seat) bool { return s.follower }))
			seats := slices.DeleteFunc(shuffled(dice, r.seats), func(s *seat) bool { return !c.suits(s, validators) })
			if len(seats) == 0 {
				continue
			}
			r.journal.Printf("%s: %s", c.kind, seats[0].Name)
			if err := c.make(ctx, seats[0]); err != nil {
				return fmt.Errorf("%s, %s: %w", c.kind, seats[0].Name, err)
			}
			r.note(c.kind, true)
			select {
			case <-calm:
				return nil
			case <-time.After(between(dice, time.Second, 6*time.Second)):
			}
		}
	}
}

// add starts a member, and waits until it has its place. Only the last seat starts
// on today's cluster file, since it then cannot tell anyone of the epochs before.
func (r *run) add(ctx context.Context, s *seat, follower bool) error {
	file := r.fleet.Genesis
	if s == r.seats[len(r.seats)-1] {
		file = r.admins[0].Cluster()
	}
	s.hand.Lock()
	v, err := s.Renew(file)
	if err == nil {
		err = s.Start()
	}
	r.mu.Lock()
	s.active, s.follower = err == nil, follower
	r.mu.Unlock()
	s.hand.Unlock()
	if err != nil {
		return err
	}
	err = r.amend(ctx, func(state *membership.State, next *chain.Cluster) bool {
		if next.Member(v.Key) >= 0 {
			return false
		}
		if i := slices.IndexFunc(state.Removed, func(old membership.Removed) bool { return old.Name == v.Name }); i >= 0 {
			v.Fence = state.Removed[i].Fence + 1
		}
		v.Joining = !follower
		next.Followers = append(next.Followers, v)
		return true
	})
	if err != nil {
		return err
	}
	return insist(ctx, changePatience, func(ctx context.Context) (bool, error) {
		state, err := r.admins[0].Members(ctx)
		return err == nil && client.RoleOf(state.Cluster, state.Cluster.Member(v.Key)) != client.RoleJoining, err
	})
}

func (r *run) remove(ctx context.Context, s *seat) error {
	err := r.amend(ctx, func(_ *membership.State, next *chain.Cluster) bool {
		named := func(v chain.Validator) bool { return v.Name == s.Name }
		listed := slices.ContainsFunc(next.Members(), named)
		next.Validators, next.Followers = slices.DeleteFunc(next.Validators, named), slices.DeleteFunc(next.Followers, named)
		return listed
	})
	if err != nil {
		return err
	}
	s.hand.Lock()
	defer s.hand.Unlock()
	s.Kill()
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.active = false; r.forgetful == s {
		r.forgetful = nil
	}
	return nil
}

func (r *run) rekey(ctx context.Context, s *seat) error {
	made, err := home.Rekey(s.Dir, home.Addresses{})
	if err != nil {
		return err
	}
	to := made.Card.Member
	err = r.amend(ctx, func(_ *membership.State, next *chain.Cluster) bool {
		for _, members := range [][]chain.Validator{next.Validators, next.Followers} {
			for i := range members {
				if v := &members[i]; v.Name == s.Name && !bytes.Equal(v.Key, to.Key) {
					v.Key, v.BLSKey, v.Possession, v.Fence = to.Key, to.BLSKey, to.Possession, v.Fence+1
					return true
				}
			}
		}
		return false
	})
	return errors.Join(err, s.Expect(to))
}

// amend has the organisations propose an edit, until the epoch in force leaves it nothing to change.
func (r *run) amend(ctx context.Context, edit func(state *membership.State, next *chain.Cluster) (changed bool)) error {
	return insist(ctx, changePatience, func(ctx context.Context) (bool, error) {
		state, err := r.admins[0].Members(ctx)
		if err != nil {
			return false, err
		}
		next := state.Next(r.fleet.Genesis)
		if !edit(state, next) {
			return true, nil
		}
		for i, admin := range r.admins {
			org := r.fleet.Genesis.Validators[i].Org
			if !slices.ContainsFunc(state.Cluster.Validators, func(v chain.Validator) bool { return v.Org == org }) {
				continue
			}
			if p, err := admin.Propose(ctx, next); err != nil || p.Accepted {
				return false, err
			}
		}
		return false, errors.New("all organisations have approved, and the change is not accepted")
	})
}

// insist tries until a step is done. It goes on after an unknown outcome, and after the end of an epoch.
func insist(ctx context.Context, within time.Duration, step func(context.Context) (done bool, err error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, within, fmt.Errorf("not done after %v", within))
	defer cancel()
	for {
		done, err := step(ctx)
		switch {
		case err == nil && done:
			return nil
		case err != nil && !errors.Is(err, client.ErrOutcomeUnknown) && !errors.Is(err, membership.ErrStaleEpoch):
			return err
		case !fleet.Sleep(ctx, 100*time.Millisecond):
			return errors.Join(context.Cause(ctx), err)
		}
	}
}
