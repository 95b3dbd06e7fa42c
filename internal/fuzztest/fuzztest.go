// Package fuzztest owns the checks that fuzz targets share. Only tests import it.
package fuzztest

import (
	"runtime"
	"runtime/metrics"
	"testing"
)

// A decoder may allocate bytesPerByte for each byte of input, and allowance besides.
const (
	bytesPerByte = 32
	allowance    = 64 << 10
)

// BoundAllocation runs decode, and fails the test if that allocates more than 32
// times the size of input plus 64 KiB. decode may be run several times, so each
// run must do the same work.
//
// Go counts allocation for the whole process: do not call this from a parallel test.
func BoundAllocation(t testing.TB, input []byte, decode func()) {
	t.Helper()
	bound(t, input, allowance+bytesPerByte*uint64(len(input)), decode)
}

// BoundTextAllocation is [BoundAllocation] for a file that people write, with four times the
// limit. In JSON nine bytes make a whole task, and each token leaves garbage behind.
func BoundTextAllocation(t testing.TB, input []byte, decode func()) {
	t.Helper()
	bound(t, input, 4*(allowance+bytesPerByte*uint64(len(input))), decode)
}

func bound(t testing.TB, input []byte, limit uint64, decode func()) {
	t.Helper()
	// The estimate is cheap, but it sees small objects late and a span at a time.
	if during(estimate, decode) <= limit/2 {
		return
	}
	// Other goroutines and caches that fill on first use only add, so the least run counts.
	const runs = 5
	least := during(exact, decode)
	for run := 1; run < runs && least > limit; run++ {
		least = min(least, during(exact, decode))
	}
	if least > limit {
		t.Fatalf("decoding %d bytes allocated %d, and the limit is %d", len(input), least, limit)
	}
}

func during(allocated func() uint64, f func()) uint64 {
	before := allocated()
	f()
	return allocated() - before
}

func estimate() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// exact stops the world.
func exact() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}
