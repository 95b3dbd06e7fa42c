package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

// A state is the application of CometBFT and raft. It does the least that is like keeping
// tasks: it holds each request once, under its number, and neither parses nor hashes it.
type state struct {
	mu      sync.Mutex
	log     [][]byte
	known   map[uint64]int // positions in log
	order   uint64         // a checksum of the numbers, in their order
	waiting map[uint64]chan struct{}
}

func newState() *state { return &state{known: map[uint64]int{}, waiting: map[uint64]chan struct{}{}} }

func (s *state) apply(request []byte) {
	const mixer = 0x100000001b3
	number := numberOf(request)
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, repeated := s.known[number]; repeated {
		return
	}
	s.known[number], s.log, s.order = len(s.log), append(s.log, request), (s.order+number+1)*mixer
	if applied := s.waiting[number]; applied != nil {
		close(applied)
		delete(s.waiting, number)
	}
}

// await returns a channel that is closed once a request has been applied.
func (s *state) await(number uint64) <-chan struct{} {
	applied := make(chan struct{})
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, already := s.known[number]; already {
		close(applied)
	} else {
		s.waiting[number] = applied
	}
	return applied
}

// A standing is how many commands a node holds, and a checksum of them.
type standing struct {
	commands int64
	checksum uint64
}

func (s *state) standing(commandsEach int) (standing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return standing{int64(len(s.log) * commandsEach), s.order}, nil
}

// agree waits until all nodes but the dead one hold just the commands that were acknowledged, and hold them alike.
func agree(ctx context.Context, nodes, dead int, acknowledged int64, ask func(node int) (standing, error)) (found trial.Findings, err error) {
	err = trial.Await(ctx, func() error {
		var first *standing
		for i := range nodes {
			if i == dead {
				continue
			}
			s, err := ask(i)
			if first == nil {
				first = &s
			}
			switch {
			case err != nil:
				return err
			case s.commands != acknowledged:
				return fmt.Errorf("node %d holds %d commands, and %d were acknowledged", i, s.commands, acknowledged)
			case s != *first:
				return fmt.Errorf("node %d holds other commands than its peers", i)
			}
		}
		found.Digest = fmt.Sprintf("%016x", first.checksum)
		return nil
	})
	return found, err
}
