package main

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

// A trial fails unless the nodes end up with just what was acknowledged.
func TestEachSystemCommitsOverLinksAndRidesOutAKill(t *testing.T) {
	for _, p := range peers {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			plan := trial.Plan{
				System: p.Name, Tuning: p.Tunings[0], Dir: t.TempDir(), Nodes: 4, Duration: 100 * time.Millisecond,
				Callers: 4, Commands: 3, Signed: true, Crash: true, Delay: time.Millisecond,
			}
			results, err := carryOut(t.Context(), plan, t.Output())
			if err != nil || len(results) != 3 {
				t.Fatalf("got %+v and %v", results, err)
			}
			for _, r := range results {
				if r.Ops == 0 || r.Ops%3 != 0 || r.Digest == "" {
					t.Errorf("got %+v", r)
				}
			}
		})
	}
}

func TestAForgedRequestIsRefused(t *testing.T) {
	r := newRequests(trial.Plan{Callers: 2, Commands: 1, Signed: true})
	request := r.request(1, 5)
	if err := r.verify(request); err != nil {
		t.Fatal(err)
	}
	request[numberBytes]++
	if err := r.verify(request); !errors.Is(err, errForged) {
		t.Errorf("got %v", err)
	}
}

func TestNodesThatDifferFailTheCheck(t *testing.T) {
	r := newRequests(trial.Plan{Callers: 1, Commands: 1})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for want, turns := range map[string][]int{"": {0, 1, 0}, "other commands": {1, 0}, "2 were acknowledged": {0}} {
		states := []*state{newState(), newState()}
		for i, turns := range [][]int{{0, 1}, turns} {
			for _, turn := range turns {
				states[i].apply(r.request(0, turn))
			}
		}
		_, err := agree(ended, 2, -1, 2, func(i int) (standing, error) { return states[i].standing(1) })
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("turns %v gave %v, want %q", turns, err, want)
		}
	}
}

func TestWrongUsage(t *testing.T) {
	for _, args := range [][]string{nil, {"trial", "--json", "--plan", "{"}, {"trial", "--json", "--plan", `{"System": "etcd", "Tuning": "none"}`}} {
		if _, err := run(t.Context(), args, t.Output()); err == nil {
			t.Errorf("%q passed", args)
		}
	}
}
