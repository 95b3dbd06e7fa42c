package main

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/qc"
)

var figures = []string{"ops_per_s", "p50_ms", "p99_ms", "max_gap_ms", "peak_rss_mb", "ops", "seconds"}

// requireCases returns the cases, which must have these names and all figures.
func requireCases(t *testing.T, result object, names ...string) []object {
	t.Helper()
	list, _ := result["cases"].([]any)
	if len(list) != len(names) {
		t.Fatalf("want the cases %v in %v", names, result)
	}
	cases := make([]object, len(list))
	for i, name := range names {
		if cases[i] = list[i].(object); cases[i]["name"] != name {
			t.Errorf("case %d is %v, want %s", i, cases[i]["name"], name)
		}
		requirePositive(t, cases[i], figures...)
	}
	return cases
}

func TestFloor(t *testing.T) {
	emptyTemp(t)
	result := benchJSON(t, "floor --duration 100ms --concurrency 4")
	if cases := requireCases(t, result, "data", "bls"); result["ops_per_s"] != cases[0]["ops_per_s"] || result["p50_ms"] != cases[1]["p50_ms"] {
		t.Errorf("the top level mixes up the cases: %v", result)
	}
}

func TestDataPathCountsWhatAllPartiesHold(t *testing.T) {
	const callers, turns = 4, 2
	path, err := openDataPath(t.Context(), t.TempDir(), 4, callers)
	if err != nil {
		t.Fatal(err)
	}
	defer path.close()
	for i := range callers * turns {
		if err := path.copyBatch(t.Context(), i%callers, i/callers); err != nil {
			t.Fatal(err)
		}
	}
	for i, p := range path.parties {
		indexed, stored := map[uint64]bool{}, 0
		for _, batch := range p.shelf.batches {
			for id := range batch.position {
				indexed[id] = true
			}
		}
		for _, key := range p.shelf.journal.Keys() {
			value, err := p.shelf.journal.Get(key)
			if err != nil {
				t.Fatal(err)
			}
			stored += len(value) / taskBytes
		}
		if want := callers * turns * batchTasks; len(indexed) != want || stored != want {
			t.Errorf("party %d has %d tasks in maps and %d on disk, want %d", i, len(indexed), stored, want)
		}
	}
	damaged := path.parties[0].shelf.batches[0].Encode()
	damaged[len(damaged)-100]++
	if err := path.receive(path.parties[0], damaged); !errors.Is(err, qc.ErrInvalid) {
		t.Errorf("a damaged batch gave %v", err)
	}
}

func TestAgreement(t *testing.T) {
	at := func(height uint64, digest byte) client.Status {
		return client.Status{Up: true, Height: height, Digest: qc.Hash{digest}}
	}
	polls := [][]client.Status{{at(2, 2), at(1, 1)}, {at(3, 3), at(3, 3)}}
	got, err := agreement(t.Context(), func() (next []client.Status) {
		next, polls = polls[0], polls[1:]
		return next
	})
	if err != nil || got != (tip{3, qc.Hash{3}}) {
		t.Errorf("after catching up, got %v and %v", got, err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for want, other := range map[string]client.Status{
		"disagree": at(2, 9), "different heights": at(1, 1), "has stopped": {Up: true, Halted: true},
	} {
		_, err := agreement(ended, func() []client.Status { return []client.Status{at(2, 2), other} })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
