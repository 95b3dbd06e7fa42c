//go:build unix

package main

import (
	"strings"
	"testing"
	"time"
)

func TestAClusterWithTooManySocketsIsSpread(t *testing.T) {
	t.Parallel()
	c := &cluster{plan: loneCase("lone"), say: func(string) {}, files: 180}
	c.Nodes, c.Dir, c.Duration = 5, t.TempDir(), 50*time.Millisecond
	results, err := c.trial().Run(t.Context())
	if err != nil || results[0].Elsewhere != 3 || len(c.hosts) != 2 || results[0].Height == 0 {
		t.Fatalf("got %+v and %v, on %d hosts", results, err, len(c.hosts))
	}
	c = &cluster{plan: c.plan, say: c.say, files: c.files}
	c.Crash = true
	if _, err := c.trial().Run(t.Context()); err == nil || !strings.Contains(err.Error(), "ulimit -n") {
		t.Errorf("a crash over several processes gave %v", err)
	}
}
