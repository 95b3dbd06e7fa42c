package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/bench/internal/liar"
	"github.com/hotgraph/hotgraph/graph"
)

func figure(result object, field string) float64 {
	value, _ := result[field].(float64)
	return value
}

// requireTop checks that the top level shows these figures of a case.
func requireTop(t *testing.T, result, of object, fields ...string) {
	t.Helper()
	for _, field := range fields {
		if result[field] != of[field] {
			t.Errorf("%s is not that of case %v in %v", field, of["name"], result)
		}
	}
}

func requireRatio(t *testing.T, c object, field string, base float64) {
	t.Helper()
	if want := figure(c, field) / base; math.Abs(figure(c, "ratio")/want-1) > 1e-9 {
		t.Errorf("the ratio is not %v in %v", want, c)
	}
}

func TestBulk(t *testing.T) {
	emptyTemp(t)
	result := benchJSON(t, "bulk --duration 100ms --concurrency 8")
	cases := requireCases(t, result, "embedded", "remote")
	requireTop(t, result, cases[0], figures...)
	requireRatio(t, cases[1], "ops_per_s", figure(cases[0], "ops_per_s"))
	requirePositive(t, result, "height", "peak_bytes_per_op", "bytes_per_live_task")
	for _, c := range cases {
		if int(figure(c, "ops"))%bulkTasks != 0 {
			t.Errorf("the tasks are not whole graphs in %v", c)
		}
	}
}

func TestLatency(t *testing.T) {
	t.Parallel()
	result := benchJSON(t, "latency --duration 100ms --concurrency 8")
	cases := requireCases(t, result, "embedded", "remote")
	requireTop(t, result, cases[0], figures...)
	for _, c := range cases {
		if figure(c, "height") < figure(c, "ops") {
			t.Errorf("writes, one at a time, shared blocks in %v", c)
		}
	}
}

func TestSingleInAnOpenLoop(t *testing.T) {
	t.Parallel()
	c := requireCases(t, benchJSON(t, "single --duration 200ms --concurrency 20 --rate 50"), "agents")[0]
	if c["offered_per_s"] != 50.0 || c["callers"] != 20.0 {
		t.Errorf("got %v", c)
	}
}

func TestCrash(t *testing.T) {
	t.Parallel()
	result := benchJSON(t, "crash --duration 200ms --concurrency 8")
	cases := requireCases(t, result, "healthy", "killed", "recovered")
	requireTop(t, result, cases[1], "max_gap_ms")
	requireTop(t, result, cases[2], "ops_per_s", "ratio")
	requireRatio(t, cases[2], "ops_per_s", figure(cases[0], "ops_per_s"))
}

func TestByzantine(t *testing.T) {
	t.Parallel()
	result := benchJSON(t, "byzantine --duration 100ms --concurrency 4")
	cases := requireCases(t, result, "healthy", "equivocates", "withholds", "slow")
	worst := cases[1]
	for _, c := range cases[1:] {
		requirePositive(t, c, "lies")
		requireRatio(t, c, "ops_per_s", figure(cases[0], "ops_per_s"))
		if figure(c, "ops_per_s") < figure(worst, "ops_per_s") {
			worst = c
		}
	}
	if requireTop(t, result, worst, figures...); cases[0]["lies"] != nil {
		t.Errorf("the healthy case has lies: %v", cases[0])
	}
}

func TestALiarThatNeverLiedFailsTheRun(t *testing.T) {
	c := &cluster{plan: liarCase(liar.Slow), middle: new(liar.Middle)}
	if err := c.awaitLies(); err == nil {
		t.Error("no lie passed for one")
	}
}

func TestWideArea(t *testing.T) {
	t.Parallel()
	result := benchJSON(t, "wan --duration 100ms --concurrency 4 --case lone,capped")
	cases := requireCases(t, result, "lone", "capped")
	requireTop(t, result, cases[0], figures...)
	// Four uplinks of 12.5 MB/s, and three copies of 128 bytes.
	requireRatio(t, cases[1], "ops_per_s", 4*12.5e6/(3*128))
	if figure(cases[1], "sent_bytes_per_op") < 2*128 {
		t.Errorf("the inputs did not reach a quorum over the links: %v", cases[1])
	}
}

func TestWorkflowsFromAFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if _, stderr := bench(t, exitFailed, "workflows --from", dir); !strings.Contains(stderr, "holds no valid graph") {
		t.Errorf("an empty folder gave %q", stderr)
	}
	for name, text := range map[string]string{
		"Montage.json": `{"tasks": [{"id": "a"}, {"id": "b", "after": ["a"], "queue": "q"}, {"id": "c", "after": ["a"]}]}`,
		"cyclic.json":  `{"tasks": [{"id": "a", "after": ["a"]}]}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	stdout, stderr := bench(t, 0, "workflows --json --validators 1 --duration 50ms --concurrency 2 --from", dir)
	cases := requireCases(t, decode(t, stdout), "mixed", "montage", "lone", "bulk")
	requireRatio(t, cases[0], "ops_per_s", figure(cases[3], "ops_per_s"))
	requireRatio(t, cases[1], "p50_ms", figure(cases[2], "p50_ms"))
	// A submit, and a claim and a completion for each of two levels.
	if runs := figure(cases[1], "ops") / 3; runs != math.Trunc(runs) || figure(cases[1], "height") < 5*runs || !strings.Contains(stderr, "cyclic.json") {
		t.Errorf("got %v and %q", cases[1], stderr)
	}
}

func TestGeneratedWorkflowsAreValid(t *testing.T) {
	all := allWorkflows.generate()
	if len(all) != len(generated) || len(montageAlone.generate()) != 1 {
		t.Fatalf("%d workflows", len(all))
	}
	for i, tasks := range all {
		if err := (graph.Spec{Name: "g", Tasks: tasks}).Check(); err != nil || len(tasks[len(tasks)-1].After) == 0 {
			t.Errorf("%s is invalid or has no edges: %v", generated[i].name, err)
		}
	}
}
