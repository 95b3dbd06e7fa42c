package chain_test

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

func TestEveryBitOfABatchAndItsRequestIsSigned(t *testing.T) {
	limits, request := chain.DefaultLimits(), model.Request("admin", 1, 300, "op", "")
	batch := model.Batch(1, request)
	if got := must(chain.ParseBatch(batch.Append(nil))); !reflect.DeepEqual(got, batch) || got.Verify(model.Set, limits, nil) != nil {
		t.Fatalf("%+v became %+v", batch, got)
	}
	eachFlip(request.Encode(), func(bit int, data []byte) {
		if r, err := chain.ParseRequest(data); err == nil && r.Verify(model.Set.Cluster, limits, nil) == nil {
			t.Errorf("bit %d of a request is not signed", bit)
		}
	})
	eachFlip(batch.Append(nil), func(bit int, data []byte) {
		b, err := chain.ParseBatch(data)
		if err != nil {
			return
		}
		if b.Verify(model.Set, limits, nil) == nil || b.Digest == batch.Digest && bit/8 < len(data)-64 {
			t.Errorf("bit %d of a batch is not signed, or not in its digest", bit)
		}
	})
}

func TestARequestReadsAsItIsEncoded(t *testing.T) {
	request := model.Request("admin", 1, math.MaxInt64, "", "op", strings.Repeat("x", 200), "")
	data := request.Encode()
	if got := must(chain.ParseRequest(data)); !reflect.DeepEqual(got, request) || request.Size() != len(data) {
		t.Errorf("%+v became %+v, by way of %d bytes", request, got, len(data))
	}
	if err := iotest.TestReader(request.Reader(), data); err != nil {
		t.Error(err)
	}
}

func TestRequestsAndBatchesAreBoundToTheClusterButNotTheEpoch(t *testing.T) {
	limits, batch := chain.DefaultLimits(), model.Batch(0, model.Request("admin", 1, 1, "op"))
	later, foreign := *model.Set, *model.Set
	later.Epoch, later.Digest = 2, qc.Hash{2}
	if err := batch.Verify(&later, limits, nil); err != nil {
		t.Error(err)
	}
	foreign.Cluster[0]++
	wantError(t, batch.Verify(&foreign, limits, nil), "bad signature")
	rewrapped := chain.NewBatch(foreign.Cluster, model.Keys[0], 0, 0, batch.Requests)
	wantError(t, rewrapped.Verify(&foreign, limits, nil), "another cluster")
}

func TestLimitsAreExactAndNamed(t *testing.T) {
	request := model.Request("admin", 1, 1, "a", "b")
	batch := model.Batch(0, request, request)
	exact := chain.Limits{RequestBytes: request.Size(), RequestOps: 4, BlockBytes: batch.Size(), BlockOps: 4}
	if err := batch.Verify(model.Set, exact, nil); err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"request of 120 bytes", "a batch has 4 operations, and the cluster allows 3", "block of 311 bytes", "block of 4 operations"} {
		l := exact
		*[]*int{&l.RequestBytes, &l.RequestOps, &l.BlockBytes, &l.BlockOps}[i]--
		wantError(t, batch.Verify(model.Set, l, nil), want)
	}
	wantError(t, request.Verify(model.Set.Cluster, chain.Limits{RequestBytes: exact.RequestBytes, RequestOps: 1}, nil),
		"request of 2 operations is over the cluster's limit of 1")
	if err := exact.CheckBlock(batch, batch); !errors.Is(err, chain.ErrLimit) {
		t.Errorf("two full batches in a block: %v", err)
	}
}

// A block may name one batch many times, so the sum needs no memory to pass 32 bits.
func TestABlocksSizeDoesNotWrapAround(t *testing.T) {
	batch := model.Batch(0, model.Request("admin", 1, 1, strings.Repeat("x", 4<<20)))
	err := chain.DefaultLimits().CheckBlock(slices.Repeat([]*chain.Batch{batch}, chain.MaxBlockBatches)...)
	wantError(t, err, "a block of 4295")
}

func TestOverheadsAreUpperBounds(t *testing.T) {
	op := strings.Repeat("x", 1<<21)
	request := model.Request("admin", 1, math.MaxInt64, op)
	if size := request.Size(); size > chain.RequestOverhead+chain.OpOverhead+len(op) {
		t.Errorf("a request adds %d bytes", size-len(op))
	}
	batch := chain.NewBatch(model.Set.Cluster, model.Keys[0], qc.MaxValidators-1, math.MaxInt64, []*chain.Request{request})
	if added := batch.Size() - request.Size(); added > chain.MaxBatchBytes-chain.MaxRequestBytes {
		t.Errorf("a batch adds %d bytes", added)
	}
}

func TestEmptyOrOverfullListsAreMalformed(t *testing.T) {
	full := model.Request("admin", 1, 1, make([]string, chain.MaxRequestOps)...)
	must(chain.ParseBatch(model.Batch(0, full).Append(nil)))
	for name, requests := range map[string][]*chain.Request{
		"no requests":            nil,
		"no operations":          {model.Request("admin", 1, 1)},
		"a negative expiry":      {model.Request("admin", 1, -1, "op")},
		"an overfull request":    {model.Request("admin", 1, 1, make([]string, chain.MaxRequestOps+1)...)},
		"too many full requests": slices.Repeat([]*chain.Request{full}, 32),
	} {
		data := model.Batch(0, requests...).Append(nil)
		// What is refused costs no more than two full requests, however long it is.
		fuzztest.BoundAllocation(t, data[:min(len(data), 2*full.Size())], func() {
			if _, err := chain.ParseBatch(data); !errors.Is(err, wire.ErrMalformed) {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestBlockHashCoversEveryField(t *testing.T) {
	block := model.Child(model.Chain(2)[2], 5, model.Batch(0, model.Request("admin", 1, 1, "op")))
	eachAlteration(block, func(path string, altered *chain.Block) {
		sealed, decoded := altered.Seal(), new(chain.Block)
		if same := sealed.Hash == block.Hash; same != strings.HasPrefix(path, ".Hash") {
			t.Errorf("altering %s: same hash is %v", path, same)
		}
		if err := decoded.UnmarshalBinary(asBinary(sealed)); err != nil || !reflect.DeepEqual(decoded, sealed) {
			t.Errorf("%+v became %+v: %v", sealed, decoded, err)
		}
	})
}

// A transport reuses what was parsed, and a machine that keeps one operation must not keep its neighbours.
func TestParsedOperationsHaveMemoryOfTheirOwn(t *testing.T) {
	small, large := "small", strings.Repeat("large", 100)
	batch := model.Batch(0, model.Request("admin", 1, 1, small, large, "", large, small))
	data := batch.Append(nil)
	var streamed bytes.Buffer
	if n := must(batch.WriteTo(&streamed)); n != int64(batch.Size()) || !bytes.Equal(streamed.Bytes(), data) {
		t.Fatalf("it writes %d bytes, has a size of %d and appends %d", n, batch.Size(), len(data))
	}
	parsed := must(chain.ParseBatch(data))
	clear(data)
	if !bytes.Equal(parsed.Append(nil), streamed.Bytes()) {
		t.Error("the batch changed with the bytes that it was parsed from")
	}
	for _, op := range parsed.Requests[0].Ops {
		if chain.Keepable(op) != (string(op) == large) {
			t.Errorf("an operation of %d bytes in %d is misjudged", len(op), cap(op))
		}
	}
	if chain.Keepable(make([]byte, len(large), 2*len(large))) {
		t.Error("an operation that fills half of its memory may be kept")
	}
}
