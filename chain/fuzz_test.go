package chain_test

import (
	"bytes"
	"encoding"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
)

type binaryValue interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// FuzzDecode gives each input to every decoder. A binary value has one encoding, and a file survives a round trip.
func FuzzDecode(f *testing.F) {
	request := model.Request("admin", 1, 300, "op", "")
	batch := model.Batch(1, request, request)
	block := model.Child(model.Genesis(), 2, batch)
	for _, seed := range [][]byte{
		request.Encode(), batch.Append(nil), asBinary(block), asBinary(chain.Blocks{block, block}), asBinary(block.Batches),
		asBinary(receipt(model)), asJSON(receipt(model)), asJSON(cluster.File),
		[]byte(`{"version":1,"validators":[` + strings.Repeat("{},", 5000) + `{}]}`),
		[]byte(`{"version":1,"outcome":{"results":[` + strings.Repeat(`"",`, 5000) + `""]}}`),
		[]byte(`{"version":1,"outcome_path":[` + strings.Repeat(`0,`, 5000) + `0]}`),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, v := range []binaryValue{new(chain.Block), new(chain.Blocks), new(chain.Hashes), new(chain.Receipt)} {
			var err error
			fuzztest.BoundAllocation(t, data, func() { err = v.UnmarshalBinary(data) })
			if err == nil && !bytes.Equal(asBinary(v), data) {
				t.Fatalf("a %T has two encodings", v)
			}
			if r, ok := v.(*chain.Receipt); ok && err == nil {
				verdictSurvivesFormats(t, r)
			}
		}
		fuzztest.BoundAllocation(t, data, func() {
			if r, err := chain.ParseRequest(data); err == nil && r.Verify(model.Set.Cluster, model.File.Limits, nil) == nil && r.Digest != request.Digest {
				t.Fatal("an altered request verifies")
			}
			if b, err := chain.ParseBatch(data); err == nil && b.Verify(model.Set, model.File.Limits, nil) == nil && b.Digest != batch.Digest {
				t.Fatal("an altered batch verifies")
			}
		})
		if r, err := chain.ParseRequest(data); err == nil && !bytes.Equal(r.Encode(), data) {
			t.Fatal("a request has two encodings")
		}
		fuzztest.BoundTextAllocation(t, data, func() { _, _ = chain.ParseReceipt(data) })
		fuzztest.BoundTextAllocation(t, data, func() { _, _ = chain.ParseCluster(data) })
		if r, err := chain.ParseReceipt(data); err == nil {
			verdictSurvivesFormats(t, r)
		}
		if c, err := chain.ParseCluster(data); err == nil {
			if again, err := chain.ParseCluster(asJSON(c)); err != nil || again.Digest() != c.Digest() {
				t.Fatalf("a cluster file changed: %v", err)
			}
		}
	})
}

func verdictSurvivesFormats(t *testing.T, r *chain.Receipt) {
	valid := r.Verify(model.Set) == nil
	for name, carry := range formats {
		if got, err := carry(r); valid != (err == nil && got.Verify(model.Set) == nil) {
			t.Fatalf("%s changed the verdict on a receipt: %v", name, err)
		}
	}
}
