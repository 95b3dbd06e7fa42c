package chain_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/qc"
)

func extend(h *chain.History) *chain.Record {
	block := &chain.Block{Height: h.Height() + 1}
	return h.Append(block, []chain.Outcome{{Status: chain.Ran, Results: []chain.Hex{{byte(block.Height)}}}, {Status: chain.Deferred}})
}

func written(state io.WriterTo) []byte {
	var b bytes.Buffer
	must(state.WriteTo(&b))
	return b.Bytes()
}

func TestPruningAndRestoringChangeNoRootAndNoProof(t *testing.T) {
	const tip, keep = 9500, 1100
	whole, pruned, restored := new(chain.History), new(chain.History), new(chain.History)
	var records []*chain.Record
	for height := 1; height <= tip; height++ {
		records = append(records, extend(whole))
		for _, h := range []*chain.History{pruned, restored} {
			extend(h)
			if h.Prune(keep); h.Statement() != whole.Statement() || h.Size() > 32*(keep+1024) {
				t.Fatalf("height %d: another root, or %d bytes", height, h.Size())
			}
		}
		if height%317 != 0 && height%1024 != keep-1024 {
			continue
		}
		state := written(restored.Snapshot())
		if restored = new(chain.History); restored.Restore(bytes.NewReader(state)) != nil || !bytes.Equal(state, written(pruned.Snapshot())) {
			t.Fatalf("height %d: the snapshots differ, or do not restore", height)
		}
		attested := model.Certify(whole.Statement())
		for i := height - 1; i >= 0; i -= 1 + (height-i)%97 {
			got, err := restored.Prove(model.Set, records[i], 1, attested)
			if kept := int(restored.Size() / 32); i < height-kept {
				if !errors.Is(err, chain.ErrPruned) || kept < keep {
					t.Fatalf("height %d of %d, with %d kept: %v", i+1, height, kept, err)
				}
			} else if err != nil || got.Verify(model.Set) != nil || !reflect.DeepEqual(got, must(whole.Prove(model.Set, records[i], 1, attested))) {
				t.Fatalf("height %d is not proved at %d: %v", i+1, height, err)
			}
		}
	}
}

func TestTheEmptyHistoryHasTheRootOfRFC6962(t *testing.T) {
	if got, want := new(chain.History).Statement().Hash, must(tlog.TreeHash(0, nil)); got != qc.Hash(want) {
		t.Errorf("got %v", got)
	}
}

func TestACapturedHistoryStaysAsItWas(t *testing.T) {
	h := new(chain.History)
	for range 1500 {
		extend(h)
	}
	want, captured := written(h.Snapshot()), h.Snapshot()
	for range 3000 {
		extend(h)
		h.Prune(1024)
	}
	if !bytes.Equal(written(captured), want) {
		t.Error("later blocks changed the capture")
	}
}

func TestReissue(t *testing.T) {
	h, rival := new(chain.History), new(chain.History)
	rival.Append(&chain.Block{Height: 1, Time: 1}, []chain.Outcome{{Status: chain.Ran}})
	record := extend(h)
	first := model.Certify(h.Statement())
	old := must(h.Prove(model.Set, record, 0, first))
	old.Attestation.Signature = nil
	later := extend(h)
	attested := model.Certify(h.Statement())
	if r := must(h.Reissue(model.Set, must(old.Renewal()), attested)); r.Verify(model.Set) != nil || r.Attestation.Height != 2 || !reflect.DeepEqual(r.Outcome, old.Outcome) {
		t.Errorf("got %+v", r)
	}
	for name, change := range map[string]func(*chain.Receipt){
		"outcome":  func(r *chain.Receipt) { r.Outcome.Status = chain.Conflict },
		"index":    func(r *chain.Receipt) { r.Index = 1 },
		"time":     func(r *chain.Receipt) { r.Entry.Time++ },
		"height":   func(r *chain.Receipt) { r.Entry.Height = 2 },
		"height 0": func(r *chain.Receipt) { r.Entry.Height = 0 },
	} {
		forged := *old
		change(&forged)
		renewal, err := forged.Renewal()
		if err == nil {
			_, err = h.Reissue(model.Set, renewal, attested)
		}
		if !errors.Is(err, qc.ErrInvalid) {
			t.Errorf("another %s: %v", name, err)
		}
	}
	_, err := rival.Reissue(model.Set, must(old.Renewal()), model.Certify(rival.Statement()))
	wantError(t, err, "not in this cluster's history")
	_, err = h.Reissue(model.Set, must(must(h.Prove(model.Set, later, 0, attested)).Renewal()), first)
	wantError(t, err, "does not cover")
	for range 2046 {
		extend(h)
	}
	h.Prune(1024)
	if _, err := h.Reissue(model.Set, must(old.Renewal()), model.Certify(h.Statement())); !errors.Is(err, chain.ErrPruned) {
		t.Errorf("beyond the window: %v", err)
	}
}

func FuzzRestoreHistory(f *testing.F) {
	h := new(chain.History)
	f.Add(written(h.Snapshot()))
	for range 3*1024 + 2 {
		extend(h)
	}
	h.Prune(1)
	f.Add(written(h.Snapshot()))
	f.Fuzz(func(t *testing.T, data []byte) {
		var err error
		var h *chain.History
		fuzztest.BoundAllocation(t, data, func() {
			h = new(chain.History)
			err = h.Restore(bytes.NewReader(data))
		})
		if err != nil {
			return
		}
		if !bytes.HasPrefix(data, written(h.Snapshot())) {
			t.Fatal("it has two encodings")
		}
		record := extend(h)
		h.Prune(1)
		if err := must(h.Prove(model.Set, record, 0, model.Certify(h.Statement()))).Verify(model.Set); err != nil {
			t.Fatal(err)
		}
	})
}
