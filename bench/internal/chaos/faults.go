package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/fleet"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/journal"
)

// A fault strikes, lasts a while and is undone. It reports whether it took effect.
type fault struct {
	kind   string
	strike func(*blow, context.Context) (bool, error)
}

var faults = []fault{
	{"kill one", func(b *blow, ctx context.Context) (bool, error) { return b.kill(ctx, b.take(1)) }},
	{"kill several", func(b *blow, ctx context.Context) (bool, error) { return b.kill(ctx, b.take(2+b.dice.IntN(2))) }},
	{"kill all", func(b *blow, ctx context.Context) (bool, error) { return b.kill(ctx, b.takeAll()) }},
	{"pause", (*blow).pause},
	{"isolate one", func(b *blow, ctx context.Context) (bool, error) { return b.partition(ctx, 1, true, true), nil }},
	{"split", func(b *blow, ctx context.Context) (bool, error) { return b.partition(ctx, 2, true, true), nil }},
	{"one-way partition", func(b *blow, ctx context.Context) (bool, error) {
		out := b.dice.IntN(2) == 0
		return b.partition(ctx, 1+b.dice.IntN(2), out, !out), nil
	}},
	{"full disk", (*blow).fillDisk},
	{"deleted data", func(b *blow, ctx context.Context) (bool, error) { return b.loseData(ctx, false) }},
	{"older data", func(b *blow, ctx context.Context) (bool, error) { return b.loseData(ctx, true) }},
}

// A blow is one fault being dealt.
type blow struct {
	*run
	dice *rand.Rand
	kind string
	held []*seat
}

func (b *blow) deal(ctx context.Context, f fault) error {
	b.kind = f.kind
	defer b.release()
	fleet.Sleep(ctx, between(b.dice, 0, 200*time.Millisecond))
	tookEffect, err := f.strike(b, ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", f.kind, err)
	}
	b.note(f.kind, tookEffect)
	return context.Cause(ctx)
}

// last is mostly a few view timeouts, and now and then long enough for peers to prune what a member lacks.
func (b *blow) last(ctx context.Context) {
	if b.dice.IntN(20) == 0 {
		fleet.Sleep(ctx, between(b.dice, time.Second, 4*time.Second))
	}
	fleet.Sleep(ctx, between(b.dice, 50*time.Millisecond, 500*time.Millisecond))
}

// take returns n running members that no other fault holds, or none.
func (b *blow) take(n int) []*seat {
	for _, s := range shuffled(b.dice, b.seats) {
		if len(b.held) < n && s.hand.TryLock() {
			b.keepIfActive(s)
		}
	}
	if len(b.held) < n {
		b.release()
	}
	return b.held
}

// takeAll waits for every running member.
func (b *blow) takeAll() []*seat {
	for _, s := range b.seats {
		s.hand.Lock()
		b.keepIfActive(s)
	}
	return b.held
}

func (b *blow) keepIfActive(s *seat) {
	if !slices.Contains(b.active(), s) {
		s.hand.Unlock()
		return
	}
	b.held = append(b.held, s)
	b.journal.Printf("%s: %s", b.kind, s.Name)
}

func (b *blow) release() {
	for _, s := range b.held {
		s.hand.Unlock()
	}
	b.held = nil
}

func (b *blow) kill(ctx context.Context, victims []*seat) (_ bool, err error) {
	killed := make([]bool, len(victims))
	var together sync.WaitGroup
	for i, s := range victims {
		together.Go(func() { killed[i] = s.Kill() })
	}
	together.Wait()
	b.last(ctx)
	for _, s := range victims {
		err = errors.Join(err, s.keepCopy(), s.Start())
	}
	return len(killed) > 0 && !slices.Contains(killed, false), err
}

func (b *blow) pause(ctx context.Context) (bool, error) {
	if b.take(1) == nil {
		return false, nil
	}
	if err := b.held[0].Pause(ctx); err != nil {
		return false, err
	}
	b.last(ctx)
	return true, b.held[0].Resume()
}

// partition cuts what some members send to the rest, what they receive from them, or both.
func (b *blow) partition(ctx context.Context, size int, out, in bool) bool {
	side := shuffled(b.dice, b.active())[:size]
	reset := b.dice.IntN(2) == 0
	for _, s := range side {
		b.journal.Printf("%s: %s (out %t, in %t, reset %t)", b.kind, s.Name, out, in, reset)
	}
	mend := b.cut(side, out, in, reset)
	b.last(ctx)
	return mend()
}

func (r *run) cut(side []*seat, out, in, reset bool) (mend func() bool) {
	inside := func(m *fleet.Member) bool {
		return slices.ContainsFunc(side, func(s *seat) bool { return s.Member == m })
	}
	var mends []func() bool
	for _, l := range r.fleet.Links() {
		if from, to := inside(l.From), inside(l.To); from != to && (from && out || to && in) {
			mends = append(mends, l.Cut(reset))
		}
	}
	return func() (stopped bool) {
		for _, mend := range mends {
			stopped = mend() || stopped
		}
		return stopped
	}
}

// fillDisk first leaves room for a part of a transaction, and then for nothing.
// A member may have nothing to write meanwhile, but one that has gone on must stop.
func (b *blow) fillDisk(ctx context.Context) (stopped bool, err error) {
	if b.take(1) == nil {
		return false, nil
	}
	s := b.held[0]
	size, _ := s.Disk() // it may have no folder yet
	var before client.Status
	for _, room := range []uint64{b.dice.Uint64N(uint64(size) + 1), 0} {
		if err := s.FillDisk(room); err != nil {
			return false, err
		}
		before = s.Status(ctx)
		if stopped, err = s.StopsForDisk(ctx, 300*time.Millisecond); stopped || err != nil {
			break
		}
	}
	if !stopped && err == nil && before.Signing && s.Status(ctx).View > before.View+1 {
		if stopped, err = s.StopsForDisk(ctx, patience); !stopped && err == nil {
			err = fmt.Errorf("%s goes on though it cannot write", s.Name)
		}
	}
	if err != nil {
		return false, err
	}
	s.Kill()
	return stopped, s.Start()
}

// loseData deletes a member's data folder, and may put an older copy in its place.
func (b *blow) loseData(ctx context.Context, older bool) (bool, error) {
	if b.take(1) == nil || !b.mayForget(ctx, b.held[0]) {
		return false, nil
	}
	s := b.held[0]
	if older {
		if _, err := os.Stat(s.copyPath()); err != nil { // it has not been down before
			s.Kill()
			if err := errors.Join(s.keepCopy(), s.Start()); err != nil {
				return false, err
			}
			b.last(ctx)
		}
	}
	s.Kill()
	was := readState(s.Data())
	err := os.RemoveAll(s.Data())
	if older && err == nil {
		if err = os.Rename(s.copyPath(), s.Data()); errors.Is(err, fs.ErrNotExist) {
			err = nil // it had no data to copy
		}
	}
	lost := !bytes.Equal(was, readState(s.Data()))
	return lost, errors.Join(err, s.Start())
}

// mayForget makes s the one member without its data, unless another still is.
func (b *blow) mayForget(ctx context.Context, s *seat) bool {
	b.mu.Lock()
	last := b.forgetful
	free, follower := last == nil || last == s || !last.active, last != nil && last.follower
	b.mu.Unlock()
	if !free && last.hand.TryLock() { // or a fault may be about to take its data again
		defer last.hand.Unlock()
		status := last.Status(ctx)
		free = status.Signing || follower && status.Ready
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if free = free && b.forgetful == last; free {
		b.forgetful = s
	}
	return free
}

func (s *seat) copyPath() string { return filepath.Join(s.Dir, "older-data") }

// keepCopy copies the data of a member that is down, unless there is a copy already.
func (s *seat) keepCopy() error {
	if _, err := os.Stat(s.copyPath()); err == nil || readState(s.Data()) == nil {
		return nil
	}
	return os.CopyFS(s.copyPath(), os.DirFS(s.Data()))
}

// readState returns nil for a folder that holds no state.
func readState(dir string) (state []byte) {
	names, _ := journal.Names(dir)
	for _, name := range names {
		segment, _ := os.ReadFile(filepath.Join(dir, name))
		state = append(state, bytes.TrimRight(segment, "\x00")...) // a restart drops the zeros at the end
	}
	return state
}
