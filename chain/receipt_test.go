package chain_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

func TestAnyLaterRootProvesAnEarlierOutcome(t *testing.T) {
	const tip = 10
	h, records := history(model, tip)
	for height := 1; height <= tip; height++ {
		earlier, _ := history(model, height)
		attested := model.Certify(earlier.Statement())
		for i, record := range records {
			for index, outcome := range record.Outcomes {
				r, err := h.Prove(model.Set, record, index, attested)
				if i >= height {
					wantError(t, err, "does not cover")
				} else if err != nil || r.Verify(model.Set) != nil || !reflect.DeepEqual(r.Outcome, outcome) {
					t.Fatalf("outcome %d of height %d under root %d is not proved: %v", index, i+1, height, err)
				}
			}
		}
	}
}

func TestProveRefusesAnotherHistory(t *testing.T) {
	h, records := history(model, 3)
	longer, _ := history(model, 4)
	other, _ := history(cluster, 3)
	for _, st := range []qc.Statement{longer.Statement(), other.Statement()} {
		_, err := h.Prove(model.Set, records[1], 0, model.Certify(st))
		wantError(t, err, "does not cover")
	}
}

// formats carry a receipt through each of its encodings.
var formats = map[string]func(*chain.Receipt) (*chain.Receipt, error){
	"JSON": func(r *chain.Receipt) (*chain.Receipt, error) { return chain.ParseReceipt(asJSON(r)) },
	"binary": func(r *chain.Receipt) (*chain.Receipt, error) {
		data, decoded := asBinary(r), new(chain.Receipt)
		data[0] = byte(r.Version)
		return decoded, decoded.UnmarshalBinary(data)
	},
}

func TestEveryFieldOfAReceiptIsChecked(t *testing.T) {
	good := receipt(cluster)
	for name, carry := range formats {
		if got, err := carry(good); err != nil || !reflect.DeepEqual(got, good) || got.Verify(cluster.Set) != nil {
			t.Fatalf("%s spoils a good receipt: %v", name, err)
		}
		eachAlteration(good, func(path string, altered *chain.Receipt) {
			if path == ".Handovers" {
				if _, err := altered.VerifyFrom(cluster.File); !errors.Is(err, qc.ErrInvalid) {
					t.Errorf("with an empty handover: got %v", err)
				}
				return
			}
			if got, err := carry(altered); err == nil {
				altered = got
			} else if path != ".Version" {
				t.Errorf("%s, with %s altered: %v", name, path, err)
			}
			if err := altered.Verify(cluster.Set); !errors.Is(err, qc.ErrInvalid) {
				t.Errorf("%s, with %s altered: got %v", name, path, err)
			}
		})
	}
}

func TestEveryBitOfABinaryReceiptIsChecked(t *testing.T) {
	eachFlip(asBinary(receipt(model)), func(bit int, data []byte) {
		if r := new(chain.Receipt); r.UnmarshalBinary(data) == nil && r.Verify(model.Set) == nil {
			t.Errorf("bit %d is not checked", bit)
		}
	})
}

func eachFlip(data []byte, visit func(bit int, flipped []byte)) {
	for bit := range 8 * len(data) {
		flipped := slices.Clone(data)
		flipped[bit/8] ^= 1 << (bit % 8)
		visit(bit, flipped)
	}
}

func TestReceiptWithExtremeNumbersIsRefused(t *testing.T) {
	for _, v := range []uint64{0, 1 << 60, 1<<62 + 1, math.MaxInt64, 1 << 63, math.MaxUint64} {
		for i := range 4 {
			r := receipt(model)
			*[]*uint64{&r.Index, &r.Entry.Count, &r.Entry.Height, &r.Attestation.Height}[i] = v
			if r.Verify(model.Set) == nil {
				t.Errorf("number %d as %d verifies", i, v)
			}
		}
	}
}

func TestReceiptNeedsAQuorumOfAttestations(t *testing.T) {
	h, records := history(model, 2)
	vote := h.Statement()
	vote.Kind = qc.CommitVote
	for want, c := range map[string]*qc.Certificate{"2 signers": model.Certify(h.Statement(), 0, 1), "bad signature": model.Certify(vote)} {
		wantError(t, must(h.Prove(model.Set, records[1], 0, c)).Verify(model.Set), want)
	}
}

func TestOutcomeSizeAndStatusNames(t *testing.T) {
	r := receipt(model)
	size, encoded := r.Outcome.Size(), len(asBinary(r))
	r.Outcome.Results = append(r.Outcome.Results, make(chain.Hex, 1<<21))
	if grew := len(asBinary(r)) - encoded; r.Outcome.Size()-size < grew {
		t.Errorf("the encoding grew by %d, and the size by %d", grew, r.Outcome.Size()-size)
	}
	for status, want := range map[chain.Status]string{0: "status 0", chain.Ran: "ran", chain.Deferred: "deferred", 6: "status 6"} {
		if status.String() != want {
			t.Errorf("got %q, want %q", status, want)
		}
	}
}
