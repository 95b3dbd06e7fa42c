package chain_test

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/qc"
)

// In the second epoch node3 is a joining follower, and in the third node0 and node1 have new keys.
var (
	second, toSecond = cluster.Rekeyed(func(c *chain.Cluster) {
		c.Validators, c.Followers = c.Validators[:3], c.Validators[3:]
		c.Followers[0].Joining = true
		c.Agents = []chain.Agent{cluster.File.Agents[0]}
		c.Agents[0].Capabilities = []string{"gpu"}
	})
	third, toThird = second.Rekeyed(nil, 0, 1)
)

func TestEveryFieldOfAHandoverIsChecked(t *testing.T) {
	if err := toSecond.Verify(cluster.Set); err != nil {
		t.Fatal(err)
	}
	refused := func(what string, h *chain.Handover) {
		if err := h.Verify(cluster.Set); !errors.Is(err, qc.ErrInvalid) {
			t.Errorf("with %s altered: got %v", what, err)
		}
	}
	eachAlteration(toSecond.Next, func(path string, next *chain.Cluster) {
		refused(path, &chain.Handover{Next: next, Signers: toSecond.Signers, Signature: toSecond.Signature})
	})
	eachAlteration(&[]chain.Hex{toSecond.Signers, toSecond.Signature}, func(path string, parts *[]chain.Hex) {
		if len(*parts) == 2 {
			refused("the certificate's "+path, &chain.Handover{Next: toSecond.Next, Signers: (*parts)[0], Signature: (*parts)[1]})
		}
	})
	refused("all", new(chain.Handover))
}

func TestOnlyAClosingQuorumHandsOver(t *testing.T) {
	attestation := toSecond.Next.Closing()
	attestation.Kind = qc.Attestation
	rival, _ := cluster.Rekeyed(nil, 0, 1, 2)
	for name, c := range map[string]*qc.Certificate{
		"too few":                cluster.Certify(toSecond.Next.Closing(), 0, 1),
		"another kind":           cluster.Certify(attestation),
		"another epoch's file":   cluster.Certify(rival.File.Closing()),
		"the next epoch's word ": second.Certify(toSecond.Next.Closing()),
	} {
		h := &chain.Handover{Next: toSecond.Next, Signers: chain.Hex(c.Signers), Signature: c.Signature}
		if err := h.Verify(cluster.Set); !errors.Is(err, qc.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	wantError(t, toThird.Verify(cluster.Set), "does not lead on from epoch 1")
	wantError(t, toSecond.Verify(second.Set), "does not lead on from epoch 2")
}

func TestHandoversAndClustersSurviveTheirEncodings(t *testing.T) {
	for _, want := range []*chain.Handover{toSecond, toThird} {
		got, file, data := new(chain.Handover), new(chain.Cluster), asBinary(want)
		err := errors.Join(got.UnmarshalBinary(data), file.UnmarshalBinary(asBinary(want.Next)))
		if clear(data); err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(file, want.Next) || !reflect.DeepEqual(clone(want), want) {
			t.Errorf("epoch %d: got %+v, %v", want.Next.Epoch, got.Next, err)
		}
	}
	data := asBinary(toSecond)
	for size := range data {
		if new(chain.Handover).UnmarshalBinary(data[:size]) == nil {
			t.Errorf("the first %d bytes passed for all", size)
		}
	}
}

func TestFollowingGoesAsFarAsTheHandoversVerify(t *testing.T) {
	forged := *toThird
	forged.Signature = toSecond.Signature
	_, invalid := second.Rekeyed(func(c *chain.Cluster) { c.Limits.BlockOps = 0 })
	for name, test := range map[string]struct {
		handovers []*chain.Handover
		epoch     uint64
		want      string
	}{
		"none":           {nil, 1, ""},
		"with a repeat":  {[]*chain.Handover{toSecond, toSecond, toThird, toSecond}, 3, ""},
		"a gap":          {[]*chain.Handover{toThird}, 1, "does not lead on"},
		"a forged one":   {[]*chain.Handover{toSecond, &forged}, 2, "bad signature"},
		"an empty one":   {[]*chain.Handover{toSecond, nil}, 2, "empty"},
		"an invalid one": {[]*chain.Handover{toSecond, invalid}, 2, "block_ops"},
	} {
		lineage, set, err := cluster.File.Follow(test.handovers)
		if test.want != "" || err != nil {
			wantError(t, err, test.want)
		}
		if (err == nil) != (test.want == "") || set.Epoch != test.epoch || len(lineage) != int(test.epoch) || lineage.Latest().Digest() != set.Digest {
			t.Errorf("%s: reached epoch %d, %v", name, set.Epoch, err)
		}
	}
}

func TestALineageHandsOnNothingAcrossAGap(t *testing.T) {
	fourth, _ := third.Rekeyed(nil)
	fifth, toFifth := fourth.Rekeyed(nil)
	l := chain.Lineage{{Next: cluster.File}, toSecond, toThird, {Next: fourth.File}, toFifth}
	for epoch, want := range [][2][]*chain.Handover{
		{}, {{toSecond, toThird}, nil}, {{toThird}, {toSecond}}, {nil, {toSecond, toThird}}, {{toFifth}, nil}, {nil, {toFifth}}, {},
	} {
		if after, until := l.After(uint64(epoch)), l.Until(uint64(epoch)); !slices.Equal(after, want[0]) || !slices.Equal(until, want[1]) {
			t.Errorf("epoch %d has %d handovers after it, and %d before", epoch, len(after), len(until))
		}
	}
	if l.Latest() != fifth.File || l.Epoch(3) != third.File || l.Epoch(6) != nil {
		t.Error("an epoch is not found by its number")
	}
	if start := third.File.Start.Height; l.At(start) != third.File || l.At(start-1) != second.File || l[1:].At(0) != nil {
		t.Error("an epoch is not found by its height")
	}
}

// attestedBy returns a receipt of the first epoch, issued again by a later one.
func attestedBy(c *chaintest.Cluster) *chain.Receipt {
	h, _ := history(cluster, 7)
	return must(h.Reissue(c.Set, must(receipt(cluster).Renewal()), c.Certify(h.Statement())))
}

func TestAReceiptVerifiesFromEveryEpochUpToItsOwn(t *testing.T) {
	r := attestedBy(third)
	_, err := r.VerifyFrom(cluster.File)
	wantError(t, err, "signed in epoch 3, and nothing leads there from epoch 1")
	r.Handovers = []*chain.Handover{toSecond, toThird}
	r = must(chain.ParseReceipt(asJSON(r)))
	for _, from := range []*chaintest.Cluster{cluster, second, third} {
		if signer, err := r.VerifyFrom(from.File); err != nil || signer.Digest() != third.Set.Digest {
			t.Errorf("from epoch %d: %v", from.File.Epoch, err)
		}
	}
	if _, err := attestedBy(second).VerifyFrom(third.File); !errors.Is(err, chain.ErrSuperseded) {
		t.Errorf("an older receipt: got %v", err)
	}
	// Two of the three keys are fenced.
	fenced := attestedBy(&chaintest.Cluster{File: third.File, Set: third.Set, Keys: second.Keys})
	fenced.Handovers = r.Handovers
	_, err = fenced.VerifyFrom(cluster.File)
	wantError(t, err, "bad signature")
}

func FuzzHandover(f *testing.F) {
	r := attestedBy(second)
	r.Handovers = []*chain.Handover{toSecond}
	for _, seed := range [][]byte{asBinary(toSecond), asBinary(toThird), asBinary(cluster.File), asBinary(model.File), asJSON(r)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, v := range []binaryValue{new(chain.Handover), new(chain.Cluster)} {
			var err error
			fuzztest.BoundAllocation(t, data, func() { err = v.UnmarshalBinary(data) })
			if err == nil && !bytes.Equal(asBinary(v), data) {
				t.Fatalf("a %T has two encodings", v)
			}
			if h, ok := v.(*chain.Handover); ok && err == nil && h.Verify(cluster.Set) == nil && !bytes.Equal(data, asBinary(toSecond)) {
				t.Fatal("an altered handover verifies")
			}
		}
		if r, err := chain.ParseReceipt(data); err == nil {
			if signer, err := r.VerifyFrom(cluster.File); err == nil && !bytes.Equal(asBinary(signer), asBinary(second.File)) {
				t.Fatal("an altered epoch signed a receipt")
			}
		}
	})
}
