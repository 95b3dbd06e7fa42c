package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

func TestEachStepHasTheWholeTimeoutButOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &session{timeout: time.Minute}
		tenSteps := func(outcome error) error {
			_, err := askInSteps(t.Context(), s, func(ctx context.Context, allow func(time.Duration)) (any, error) {
				for range 10 {
					if allow(s.timeout); !pause(ctx, s.timeout-time.Second) {
						return nil, context.Cause(ctx)
					}
				}
				return nil, outcome
			})
			return err
		}
		must(t, tenSteps(nil))
		if err := tenSteps(client.ErrOutcomeUnknown); exitStatus(err) != exitUnknown {
			t.Errorf("a call that starts over for ever ended with %v", err)
		}
	})
}

func TestAWatchOutlastsItsTimeout(t *testing.T) {
	heavy(t)
	const timeout = 5 * time.Second
	s := siteWithTask(t, "1m")
	watch := s.hsnode("watch", "g", "--timeout", timeout.String())
	eventually(t, "it shows an event", func() bool { return watch.done() || watch.stdout.String() != "" })
	time.Sleep(timeout + time.Second)
	s.hsnode("cancel", "g").exits(exitDone)
	watch.exits(exitDone).prints("cancelled  the graph")
}

func TestALargeGraphTravelsInParts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startInProcess(1)
	tasks := make([]string, graph.DefaultPartSize/graph.MaxInput+1)
	for i := range tasks {
		tasks[i] = fmt.Sprintf(`{"id": "t%d", "input": "%s"}`, i, strings.Repeat("x", graph.MaxInput))
	}
	s.write("g.json", `{"tasks": [`+strings.Join(tasks, ",")+`]}`)
	p := s.hsnode("submit", "g.json").exits(exitDone)
	p.says("65 tasks in 2 parts")
	p.prints("graph g committed: 65 tasks")
}

// siteWithTask returns a site whose cluster holds graph g, of the one task t.
func siteWithTask(t *testing.T, lease string) *site {
	s := newSite(t)
	s.startInProcess(1)
	s.write("g.json", `{"tasks": [{"id": "t", "attempts": 1, "lease": "`+lease+`"}]}`)
	s.hsnode("submit", "g.json").exits(exitDone)
	return s
}
