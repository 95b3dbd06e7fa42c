//go:build unix

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

var (
	rounds = flag.Int("rounds", 4, "how many times all validators are killed under load")
	seed   = flag.Uint64("seed", 1, "picks the moments of those kills, and who stays down")
)

func TestWorkGoesOnWhenAnyOneIsKilled(t *testing.T) {
	heavy(t)
	s := newSite(t)
	s.startProcesses()
	s.write("g.json", chainOf(4))
	for i := range s.nodes {
		name := fmt.Sprint("g", i)
		s.hsnode("submit", "g.json", "--name", name).exits(exitDone)
		// The gate holds the second task, so the kill comes in the middle of the graph.
		worker := s.hsnode("work", "--until", name, "--", "sh", "-c",
			`test $HSNODE_TASK = t1 || exit 0; echo at the gate >&2; until test -e $HSNODE_GRAPH.open; do sleep 0.05; done`)
		worker.says("at the gate")
		kill(s.nodes[i])
		s.write(name+".open", "")
		worker.exits(exitDone).prints("4 succeeded")
		if down := s.status().Validators[i]; down.Up || down.Problem == "" {
			t.Errorf("the status of the killed validator is %+v", down)
		}
		s.restart(i)
		s.agree()
	}
}

func TestTwoDownAcknowledgeNothing(t *testing.T) {
	heavy(t)
	s := newSite(t)
	s.startProcesses()
	s.write("g.json", chainOf(1))
	s.hsnode("submit", "g.json", "--name", "before").exits(exitDone)
	worker := s.hsnode("work", "--graph", "after", "--until", "after", "--timeout", "5s", "--", "true")
	worker.says("Waiting for graph after")

	// A hung validator is as good as a dead one, and must not hold status up.
	s.nodes[0].signal(syscall.SIGSTOP)
	eventually(t, "three are ready", func() bool { return s.status().Ready == 3 })
	kill(s.nodes[:2]...)

	// These may yet take effect when a quorum is back, so they keep off the worker's graph.
	var clients []*process
	for _, args := range [][]string{
		{"submit", "g.json", "--name", "during"}, {"get", "before"}, {"claim", "--graph", "before"},
		{"cancel", "before"}, {"receipt", "before"}, {"work", "true"},
	} {
		clients = append(clients, s.hsnode(append([]string{"--timeout", "1s"}, args...)...))
	}
	for _, p := range clients {
		if p.exits(exitUnknown).says("safe to repeat"); p.stdout.String() != "" {
			t.Errorf("it printed a result: %v", p)
		}
	}
	worker.says("The cluster is away")
	s.hsnode("status").exits(exitUnknown).says("a quorum is 3")

	s.restart(1)
	worker.says("The cluster is back")
	s.hsnode("status").exits(exitDone).prints("3 of 4 ready")
	s.hsnode("submit", "g.json", "--name", "after").exits(exitDone)
	worker.exits(exitDone)

	for _, p := range s.nodes[1:] {
		p.signal(syscall.SIGTERM)
		p.exits(exitDone)
	}
	s.hsnode("status").exits(exitUnknown).says("no validator answers")
	s.hsnode("evidence", "list").exits(exitUnknown)
}

func TestAValidatorWhoseDiskFailsExits(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.onFreePorts("started", func(base string) []*process {
		s.hsnode("init", "--dir", "net", "--validators", "1", "--base-port", base).exits(exitDone)
		return []*process{s.spawn("sh", "-c", "ulimit -f 2048 && exec hsnode start --dir net/node0")} // 1 or 2 MiB
	})
	input := `, "input": "` + strings.Repeat("x", graph.MaxInput) + `"}`
	s.write("large.json", strings.ReplaceAll(strings.TrimSuffix(chainOf(50), "]}"), "}", input)+"]}")
	s.hsnode("submit", "large.json")
	s.nodes[0].exits(exitFailed).says("node0 has stopped by itself")
}

func TestAcknowledgedWritesSurviveKillingAll(t *testing.T) {
	heavy(t)
	s := newSite(t)
	s.startProcesses()
	random := rand.New(rand.NewPCG(*seed, 0))
	var acknowledged []string
	for round := range *rounds {
		fresh := writeUntilKilled(t, s, round, time.Duration(random.Int64N(int64(400*time.Millisecond))))
		acknowledged = append(acknowledged, fresh...)
		order := random.Perm(len(s.nodes))
		s.restart(order[1:]...)
		// The last round looks for every write again; doing so each time would make a soak quadratic.
		if round == *rounds-1 {
			fresh = acknowledged
		}
		if err := findAll(t.Context(), s.dial(), fresh); err != nil {
			t.Fatalf("-seed %d, round %d, without node%d: %v", *seed, round, order[0], err)
		}
		s.restart(order[0])
	}
	s.agree()
	s.hsnode("evidence", "list").exits(exitDone).prints("no evidence") // nobody forgot a vote
	t.Logf("%d acknowledged writes survived %d rounds", len(acknowledged), *rounds)
}

// writeUntilKilled submits graphs, kills all validators a while after the first is acknowledged, and names all that were.
func writeUntilKilled(t *testing.T, s *site, round int, while time.Duration) []string {
	const writers = 8
	c := s.dial()
	var load sync.WaitGroup
	var names [writers][]string
	first, flowing := context.WithTimeout(t.Context(), patience)
	defer flowing()
	for writer := range writers {
		load.Go(func() {
			for n := 0; ; n++ {
				name := fmt.Sprintf("r%d-w%d-%d", round, writer, n)
				if _, err := c.Submit(t.Context(), name, graph.Task{ID: name}); err != nil {
					if !errors.Is(err, client.ErrOutcomeUnknown) && !errors.Is(err, client.ErrClosed) {
						t.Error(err)
					}
					return
				}
				names[writer] = append(names[writer], name)
				flowing()
			}
		})
	}
	<-first.Done()
	time.Sleep(while)
	kill(s.nodes...)
	c.Close()
	load.Wait()
	all := slices.Concat(names[:]...)
	if len(all) == 0 {
		t.Fatalf("-seed %d, round %d: no write was acknowledged", *seed, round)
	}
	return all
}

func findAll(ctx context.Context, c *client.Client, names []string) error {
	defer c.Close()
	var group errgroup.Group
	group.SetLimit(1000)
	for _, name := range names {
		group.Go(func() error {
			_, err := c.Task(ctx, name, name)
			return err
		})
	}
	return group.Wait()
}
