package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/bench/internal/load"
	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

func TestCompareRunsASystemInAProcessAndDrawsIt(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	emptyTemp(t)
	bench(t, exitFailed, "compare bulk --systems hotgraph --html", filepath.Join(page, "below"))
	stdout, _ := bench(t, 0, "compare latency --systems hotgraph --validators 1 --duration 50ms --json --html", page)
	result := decode(t, stdout)
	entry, _ := result[ours].(object)
	requireCases(t, entry, "embedded", "remote")
	if requirePositive(t, entry, figures...); len(result) != 1 || entry["scenario"] != "latency" {
		t.Errorf("got %v", result)
	}
	if html, err := os.ReadFile(page); strings.Count(string(html), "<svg") != 2 {
		t.Errorf("got %s and %v", html, err)
	}
}

// model is a system whose rate is a function of its settings. It fails where that is zero.
func model(name string, tunings []string, rate func(plan) float64) entrant {
	return entrant{trial.Peer{Name: name, Tunings: tunings}, func(_ context.Context, p plan) ([]trial.Result, error) {
		if rate(p) == 0 {
			return nil, errors.New("it broke")
		}
		took := float64(p.Callers*p.Commands) * 1000 / rate(p)
		return []trial.Result{{
			Name: p.Case, Callers: p.Callers, Tuning: p.Tuning, Offered: p.Rate,
			Figures: load.Figures{OpsPerSecond: rate(p), P50: took, P99: took, MaxGap: took, Seconds: p.Duration.Seconds()},
		}}, nil
	}}
}

func TestAPeerGetsItsBestAndHotgraphItsDefaults(t *testing.T) {
	c := &contest{harness: &harness{validators: 4, duration: 8e9, stderr: t.Output()}, name: "bulk", page: "wanted", choice: choice{rate: 7}}
	plans, err := bulk.plans(c.harness, c.choice)
	if err != nil {
		t.Fatal(err)
	}
	rate := func(p plan) float64 {
		return map[string]float64{"": 3000, "slow": 100, "quick": 1000}[p.Tuning] * map[int]float64{bulkCallers / 16: 1, bulkCallers / 4: 4, bulkCallers: 2}[p.Callers]
	}
	all := comparison{}
	for _, e := range []entrant{model(ours, []string{""}, rate), model("etcd", []string{"broken", "quick", "slow"}, rate)} {
		if all[e.Name], err = c.try(t.Context(), e, plans); err != nil {
			t.Fatal(err)
		}
	}
	if e := all["etcd"]; e.Tuning != "quick" || e.Callers != bulkCallers/4 || e.Seconds != 8 || e.Offered != 7 || e.Validators != 3 || len(e.Cases) != 1 {
		t.Errorf("the peer's report is %+v", e.speedReport)
	}
	if e := all[ours]; e.Callers != bulkCallers || len(e.Probes["embedded"]) != 3 || e.Probes["embedded"][0].Offered != 0 {
		t.Errorf("hotgraph's is %+v, after %+v", e.speedReport, e.Probes)
	}
	for _, want := range []string{"1.50 × the rate", "tuned as quick", "etcd: It tolerates only crashes"} {
		if !strings.Contains(all.text(), want) {
			t.Errorf("no %q in %s", want, all.text())
		}
	}
	if _, err := c.try(t.Context(), model("raft", []string{"broken", "worse"}, rate), plans); err == nil {
		t.Error("a system that never works has a report")
	}
}
