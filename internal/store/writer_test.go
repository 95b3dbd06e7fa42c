package store

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

// A validator that catches up stores many blocks at once, and its later transactions keep the buffer in use for good.
func TestLargeTransactionTakesLittleMemoryAndLeavesLess(t *testing.T) {
	request, batches, size := newRequest(1<<20), make([]*chain.Batch, 80), 0
	for i := range batches {
		batches[i] = newBatch(i, request)
		size += batches[i].Size()
	}
	w := fresh(t).newWriter()
	defer w.close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, batch := range batches {
		w.addBatch(batch)
	}
	runtime.ReadMemStats(&after)
	if allocated := int(after.TotalAlloc - before.TotalAlloc); allocated > 3*size {
		t.Errorf("%d MiB of batches allocated %d", size>>20, allocated>>20)
	}
	if left := cap(*w.batches); left > maxBatchBuffer {
		t.Errorf("it leaves a buffer of %d MiB", left>>20)
	}
	for i, batch := range batches {
		if !bytes.Equal(w.records[i].Value, batch.Append(nil)) {
			t.Fatalf("batch %d was overwritten", i)
		}
	}
}
