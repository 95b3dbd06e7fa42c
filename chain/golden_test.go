package chain_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

// What is hashed or signed is in users' logs and receipts. If this test fails,
// the change needs a new format version, and not new golden files.
func TestVersion1IsPinned(t *testing.T) {
	const second = 1_800_000_000e9
	request := cluster.Request("admin", 7, second, "first", "")
	batch := chain.NewBatch(cluster.Set.Cluster, cluster.Keys[2], 2, second+1, []*chain.Request{request})
	block := chain.Block{
		Epoch: 1, View: 300, Height: 1, Parent: cluster.Set.Digest, ParentView: 5, Leader: 3, Time: second + 2, Batches: chain.Hashes{batch.Digest},
	}.Seal()
	var h chain.History
	record := h.Append(block, []chain.Outcome{
		{Request: request.Digest, Status: chain.Ran, Results: []chain.Hex{[]byte("done"), nil}},
		{Request: request.Digest, Status: chain.Conflict}, {Status: chain.UnknownSigner}, {Status: chain.Untimely}, {Status: chain.Deferred},
	})
	r := must(h.Prove(cluster.Set, record, 0, cluster.Certify(h.Statement())))
	got := map[string][]byte{
		"epoch-digest": cluster.Set.Digest[:],
		"request":      request.Encode(), "request-digest": request.Digest[:],
		"batch": batch.Append(nil), "batch-digest": batch.Digest[:],
		"block": asBinary(block), "block-hash": block.Hash[:],
		"outcome-root": r.Entry.Outcomes[:], "history-root": r.Attestation.Root[:], "receipt": asBinary(r),
	}
	pinned := strings.Fields(string(must(os.ReadFile("testdata/version1.txt"))))
	if len(pinned) != 2*len(got) {
		t.Fatalf("%d values are pinned, not %d", len(pinned)/2, len(got))
	}
	for i := 0; i < len(pinned); i += 2 {
		if name, want := pinned[i], pinned[i+1]; fmt.Sprintf("%x", got[name]) != want {
			t.Errorf("%s is\n%x, and was\n%s", name, got[name], want)
		}
	}
}

func TestVersion1FilesStillVerify(t *testing.T) {
	file := must(chain.ParseCluster(must(os.ReadFile("testdata/cluster.json"))))
	r := must(chain.ParseReceipt(must(os.ReadFile("testdata/receipt.json"))))
	if err := r.Verify(must(file.Set())); err != nil || string(r.Outcome.Results[0]) != "done" {
		t.Fatalf("results %q: %v", r.Outcome.Results, err)
	}
}
