package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/hotgraphtest"
)

func TestTheFirstToAskGetsTheJob(t *testing.T) {
	var out strings.Builder
	var err error = syscall.EADDRINUSE
	for try := 0; try < 20 && errors.Is(err, syscall.EADDRINUSE); try++ {
		err = run(t.Context(), 10_000+rand.IntN(10_000), &out)
	}
	const want = "admin-org1.key asks for deploy, which goes to org1/admin\nadmin.key asks for deploy, which goes to org1/admin\n" +
		"a quorum attests that org1/admin holds it\n"
	if err != nil || out.String() != want {
		t.Fatalf("got %q, %v", out.String(), err)
	}
}

func TestTheBoardKeepsTheContract(t *testing.T) {
	hotgraphtest.CheckMachine(t, newBoard, []byte("take a"), []byte("take \xff"), []byte("who \xff"), []byte("who b"), nil, []byte("take a"))
}

// restoring counts the snapshots that boards are restored from.
type restoring struct {
	chain.Machine
	count *atomic.Int32
}

func (r restoring) Restore(snapshot io.Reader) error {
	r.count.Add(1)
	return r.Machine.Restore(snapshot)
}

func TestTheBoardRestartsFromASnapshot(t *testing.T) {
	var restored atomic.Int32
	cluster := hotgraphtest.New(t, hotgraphtest.Config{
		Machine:  boardVersion,
		Machines: map[string]func() chain.Machine{boardVersion: func() chain.Machine { return restoring{newBoard(), &restored} }},
		Limits:   func(l *chain.Limits) { l.SnapshotBytes = 64 << 10 },
	})
	ctx, c, jobs := t.Context(), cluster.Client(), 0
	for ; c.Status(ctx)[0].Snapshot == 0; jobs++ {
		if _, err := c.Call(ctx, fmt.Append(nil, "take job-", jobs)); err != nil {
			t.Fatal(err)
		}
	}
	cluster.Settle()
	cluster.Stop(0, 1, 2, 3)
	restored.Store(0)
	cluster.Start(0, 1, 2, 3)
	if restored.Load() == 0 {
		t.Fatal("no validator started from a snapshot")
	}
	cluster.Settle()
	local := cluster.Node(0).Client(cluster.Admin(1))
	for job := range jobs {
		if holder, err := local.CallLocal(ctx, fmt.Append(nil, "who job-", job)); string(holder) != "org0/admin" {
			t.Fatalf("job %d is held by %q, %v", job, holder, err)
		}
	}
}
