//go:build unix

package main

import (
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// stubborn ignores SIGTERM, and has a child that holds a pipe open for as long as it lives.
var stubborn = []string{"--", "sh", "-c", `trap '' TERM; (echo holding >&2; exec sleep 600) >pipe & wait`}

// watchPipe makes that pipe, and returns a function that waits until nobody holds it.
func watchPipe(t *testing.T, s *site) (released func()) {
	must(t, syscall.Mkfifo(s.path("pipe"), 0o600))
	pipe, err := os.OpenFile(s.path("pipe"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	t.Cleanup(func() { pipe.Close() })
	return func() {
		t.Helper()
		eventually(t, "the command's child has gone", func() bool {
			_ = pipe.SetReadDeadline(time.Now().Add(time.Second)) // where there are none, the read does not block
			_, err := pipe.Read(make([]byte, 1))
			return errors.Is(err, io.EOF)
		})
	}
}

func TestWorkDrainsOnASignal(t *testing.T) {
	t.Parallel()
	s := siteWithTask(t, "10m")
	worker := s.hsnode("work", "--", "sh", "-c", `echo at the gate >&2; until test -e open; do sleep 0.05; done; echo finished`)
	worker.says("at the gate")
	worker.signal(syscall.SIGTERM)
	worker.says("Draining")
	s.write("open", "")
	worker.exits(exitDone)
	s.hsnode("get", "g", "t").exits(exitDone).prints(`"finished\n"`)
}

func TestWorkKillsOnASecondSignal(t *testing.T) {
	t.Parallel()
	s := siteWithTask(t, "10m")
	released := watchPipe(t, s)
	worker := s.hsnode(append([]string{"work"}, stubborn...)...)
	worker.says("holding")
	worker.signal(syscall.SIGINT)
	worker.says("Draining")
	worker.signal(syscall.SIGINT)
	worker.exits(exitFailed)
	released()
}

func TestWorkEndsACommandWhoseLeaseIsLost(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lease string
		flags []string
	}{
		"at its renewal":      {"3s", nil},
		"when its graph ends": {"1h", []string{"--until", "g"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := siteWithTask(t, c.lease)
			released := watchPipe(t, s)
			worker := s.hsnode(append(append([]string{"work"}, c.flags...), stubborn...)...)
			worker.says("holding")
			s.hsnode("cancel", "g").exits(exitDone)
			released()
			worker.says("was given up")
		})
	}
}

func TestRunTidiesUpOnASignal(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		s := newSite(t)
		s.write("g.json", chainOf(1))
		released := watchPipe(t, s)
		p := s.hsnode("run", "g.json", "--", "sh", "-c", `(echo holding >&2; exec sleep 600) >pipe & wait`)
		p.says("holding")
		during, err := os.ReadDir(s.path("tmp"))
		must(t, err)
		p.signal(signal)
		p.exits(exitFailed).says("interrupted")
		released()
		after, err := os.ReadDir(s.path("tmp"))
		if must(t, err); len(during) != 1 || len(after) != 0 {
			t.Errorf("%v: the temporary folder held %v, and then %v", signal, during, after)
		}
	}
}

func TestDevKeepsItsState(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.onFreePorts("is up", func(base string) []*process {
		return []*process{s.hsnode("dev", "--dir", "net", "--validators", "2", "--base-port", base)}
	})
	s.write("g.json", chainOf(1))
	s.hsnode("submit", "g.json").exits(exitDone)
	s.hsnode("start", "--dir", "net/node0").exits(exitFailed) // it runs already
	if metrics := s.get("net/node1", "/metrics"); !strings.Contains(metrics, `member="node1"`) {
		t.Errorf("got %s", metrics)
	}
	s.nodes[0].signal(syscall.SIGINT)
	s.nodes[0].exits(exitDone).prints("/net/cluster.json\nexport HSNODE_KEY=/")

	s.hsnode("dev", "--dir", "net", "--log-level", "off").says("is up, with 2 validators")
	s.hsnode("get", "g").exits(exitDone).prints("1 ready")
}
