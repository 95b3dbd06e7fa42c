package graph

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

const (
	benchTasks  = 100  // in a graph
	benchGraphs = 1000 // in a machine, so that the state is larger than the caches
)

func perTask(b *testing.B, tasks int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*tasks), "ns/task")
}

func benchOps(b *testing.B, tasks []Task) [][]byte {
	ops := make([][]byte, benchGraphs)
	for i := range ops {
		ops[i] = submitOp(b, fmt.Sprint("graph-", i), tasks...)
	}
	return ops
}

func loaded(b *testing.B, ops [][]byte) user {
	u := newUser(b)
	for _, op := range ops {
		u.apply(op)
	}
	return u
}

func eachSmallShape(b *testing.B, run func(*testing.B, []Task)) {
	b.Run("flat", func(b *testing.B) { run(b, flat("t", benchTasks)) })
	b.Run("chain", func(b *testing.B) { run(b, chainOf(benchTasks)) })
}

func BenchmarkSubmitOp(b *testing.B) {
	eachSmallShape(b, func(b *testing.B, tasks []Task) {
		for b.Loop() {
			submitOp(b, "g", tasks...)
		}
		perTask(b, benchTasks)
	})
}

func BenchmarkSubmit(b *testing.B) {
	eachSmallShape(b, func(b *testing.B, tasks []Task) {
		ops := benchOps(b, tasks)
		for b.Loop() {
			loaded(b, ops)
		}
		perTask(b, benchGraphs*benchTasks)
	})
}

// BenchmarkSubmitSingles fills a machine with graphs of one task, whose names come in no order.
func BenchmarkSubmitSingles(b *testing.B) {
	ops := make([][]byte, benchGraphs*benchTasks)
	for i, n := range rand.New(rand.NewPCG(1, 1)).Perm(len(ops)) {
		ops[i] = submitOp(b, fmt.Sprint("graph-", n), flat("t", 1)...)
	}
	for b.Loop() {
		loaded(b, ops)
	}
	perTask(b, len(ops))
}

// benchWork claims and completes every task, 1,000 at a time, and times one of the two.
func benchWork(b *testing.B, timeClaims bool) {
	ops, claim := benchOps(b, flat("t", benchTasks)), ClaimOp(Filter{}, 1000)
	apply := func(u user, timed bool, ops ...[]byte) (last []byte) {
		if timed {
			b.StartTimer()
			defer b.StopTimer()
		}
		for _, op := range ops {
			last = u.apply(op)
		}
		return last
	}
	b.StopTimer()
	b.ResetTimer()
	for range b.N {
		u := loaded(b, ops)
		for range benchGraphs * benchTasks / 1000 {
			claims, err := DecodeResult(apply(u, timeClaims, claim))
			if err != nil {
				b.Fatal(err)
			}
			var reports [][]byte
			for _, c := range claims.(*Claims).Claims {
				reports = append(reports, complete(c))
			}
			apply(u, !timeClaims, reports...)
		}
		u.wantGraph("graph-0", Succeeded)
	}
	perTask(b, benchGraphs*benchTasks)
}

func BenchmarkClaim(b *testing.B)    { benchWork(b, true) }
func BenchmarkComplete(b *testing.B) { benchWork(b, false) }

// BenchmarkWholeGraph submits a graph and works it to its end, the worker's encoding and decoding included.
func BenchmarkWholeGraph(b *testing.B) {
	for _, shape := range []struct {
		name  string
		build func(int) []Task
	}{{"chain", chainOf}, {"join", joinOf}, {"layers", layersOf}} {
		for _, n := range []int{10_000, 100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				op := submitOp(b, "g", shape.build(n)...)
				for b.Loop() {
					u := loaded(b, [][]byte{op})
					u.drain()
					u.wantGraph("g", Succeeded)
				}
				perTask(b, n)
			})
		}
	}
}

// BenchmarkGrowth grows a chain one task at a time, the client's encoding included.
func BenchmarkGrowth(b *testing.B) {
	for _, n := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("add/", n), func(b *testing.B) {
			for b.Loop() {
				growByAdding(newUser(b), n)
			}
			perTask(b, n)
		})
		b.Run(fmt.Sprint("spawn/", n), func(b *testing.B) {
			for b.Loop() {
				growBySpawning(newUser(b), n)
			}
			perTask(b, n)
		})
	}
}

// BenchmarkStagedSubmit stages and seals a graph of a million tasks.
func BenchmarkStagedSubmit(b *testing.B) {
	const n = 1_000_000
	ops := submitOps(b, Spec{Name: "g", Tasks: chainOf(n)}, 0)
	for b.Loop() {
		loaded(b, ops).wantGraph("g", Running)
	}
	perTask(b, n)
}

// BenchmarkReads reads a join of which all parents but the last have ended.
func BenchmarkReads(b *testing.B) {
	for _, n := range []int{10_000, 1_000_000} {
		u := newUser(b)
		u.submit("g", joinOf(n)...)
		for range n - 2 {
			u.apply(complete(result[Claims](u, ClaimOp(Filter{}, 1)).Claims[0]))
		}
		for _, read := range []struct {
			name string
			op   []byte
		}{
			{"get", GetTaskOp("g", "t0")},
			{"idle-watch", WatchOp("g", u.wantGraph("g", Running).Cursor, 0)},
			{"list-ready", ListTasksOp("g", TaskFilter{State: Ready}, "", 0)},
		} {
			b.Run(fmt.Sprintf("%s/%d", read.name, n), func(b *testing.B) {
				for b.Loop() {
					u.apply(read.op)
				}
			})
		}
	}
}

// eachLoad runs on machines in which half of the tasks have succeeded, and a tenth are running.
func eachLoad(b *testing.B, run func(*testing.B, user)) {
	for _, n := range []int{100_000, 1_000_000} {
		for _, graphs := range []int{1, n / benchTasks} {
			b.Run(fmt.Sprintf("tasks=%d/graphs=%d", n, graphs), func(b *testing.B) {
				u, tasks := newUser(b), flat("t", n/graphs)
				for i := range graphs {
					u.submit(fmt.Sprint("graph-", i), tasks...)
				}
				u.work(n/2, make([]byte, 32))
				for range n / 10 / 1000 {
					u.apply(ClaimOp(Filter{}, 1000))
				}
				run(b, u)
			})
		}
	}
}

func BenchmarkSnapshot(b *testing.B) {
	eachLoad(b, func(b *testing.B, u user) {
		var to bytes.Buffer
		b.SetBytes(int64(len(snapshotOf(b, u.m))))
		for b.Loop() {
			to.Reset()
			if _, err := u.m.Snapshot().WriteTo(&to); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkRestore(b *testing.B) {
	eachLoad(b, func(b *testing.B, u user) {
		snapshot := snapshotOf(b, u.m)
		b.SetBytes(int64(len(snapshot)))
		for b.Loop() {
			restored(b, bytes.NewReader(snapshot))
		}
	})
}

// BenchmarkSnapshotPause reports what commits wait for: the capture, and the first write to a graph that is not written yet.
func BenchmarkSnapshotPause(b *testing.B) {
	eachLoad(b, func(b *testing.B, u user) {
		var capture, write time.Duration
		op := CancelOp("graph-0", "t0") // which has ended
		for b.Loop() {
			start := time.Now()
			u.m.Snapshot()
			captured := time.Now()
			u.apply(op)
			capture, write = capture+captured.Sub(start), write+time.Since(captured)
			u.m.capture.release()
		}
		b.ReportMetric(float64(capture)/float64(b.N), "ns/capture")
		b.ReportMetric(float64(write)/float64(b.N), "ns/first-write")
	})
}
