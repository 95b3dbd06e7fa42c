package graphfile

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/graph"
)

func wfFormat15(tasks string) string {
	return `{"schemaVersion": "1.5", "workflow": {"specification": {"tasks": [` + tasks + `]}}}`
}

func TestEachWfFormatVersion(t *testing.T) {
	diamond := []graph.Task{
		{ID: "merge", After: []string{"left", "right"}},
		{ID: "split"},
		{ID: "left", After: []string{"split"}},
		{ID: "right", After: []string{"split"}},
	}
	for minor := range 6 {
		want := &File{Name: fmt.Sprint("diamond-1.", minor), Tasks: diamond}
		path := filepath.Join("testdata", want.Name+".json")
		if got := mustRead(t, contents(t, path), path); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
}

func TestEdgeCountsOnceFromEitherEnd(t *testing.T) {
	file := mustRead(t, wfFormat15(`{"id": "join", "parents": ["both", "up", "up"]},
		{"id": "down", "children": ["join", "join"]}, {"id": "both", "children": ["join"]}, {"id": "up"}`), "g")
	if got, want := file.Tasks[0].After, []string{"both", "up", "down"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefusedWfFormat(t *testing.T) {
	for text, want := range map[string]string{
		`{"schemaVersion": "1.6", "workflow": {}}`:            `unknown "schemaVersion" "1.6": versions 1.0 to 1.5`,
		`{"workflow": {}}`:                                    `"schemaVersion" is missing`,
		`{"schemaVersion": "1.5", "workflow": {"tasks": []}}`: `"specification" is missing`,
		`{"schemaVersion": 1.2, "workflow": {"tasks": []}}`:   `"jobs" is missing`,

		wfFormat15(``):                                          `"tasks" is empty`,
		wfFormat15(`{"name": "a"}`):                             `task number 1: "id" is missing`,
		wfFormat15(`{"id": "a", "parents": "b"}`):               `task "a": "parents" must be a list`,
		wfFormat15(`{"id": "a", "parents": [], "parents": []}`): `key "parents" is repeated`,
		wfFormat15(`{"id": "a", "parents": ["ghost"]}`):         "ghost",
		wfFormat15(`{"id": "a", "children": ["ghost"]}`):        `task "a": "children" lists "ghost"`,

		wfFormat15(`{"id": "a", "parents": ["b"], "children": ["b"]}, {"id": "b"}`): "cycle",
	} {
		wantRefusal(t, text, want)
	}
}

// recorded returns a file of the WfCommons runs, which their licence keeps outside this repository.
func recorded(t testing.TB, name string) string {
	const dir = "../../../shared/workflows"
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("no recorded workflows: %v", err)
	}
	return contents(t, filepath.Join(dir, name))
}

func TestRecordedWorkflows(t *testing.T) {
	refused := map[string]string{
		"v1.2-rnaseq-nextflow-chameleon-001.json": "cycle",
		"v1.4-bacass-dirt02-001.json":             "NFCORE_BACASS.BACASS.",
	}
	rows := strings.Split(strings.TrimSpace(recorded(t, "INDEX.tsv")), "\n")[1:]
	for _, row := range rows {
		columns := strings.Split(row, "\t")
		name, want := columns[0], strings.Join(columns[3:9], " ")
		t.Run(name, func(t *testing.T) {
			text := recorded(t, name)
			if cause, ok := refused[name]; ok {
				wantRefusal(t, text, cause)
			} else if got := shape(mustRead(t, text, name).Tasks); got != want {
				t.Errorf("tasks, edges, roots, depth, fan-in and fan-out: got %s, want %s", got, want)
			}
		})
	}
}

func shape(tasks []graph.Task) string {
	var edges, roots, depth, fanIn, fanOut int
	children, level := map[string]int{}, map[string]int{}
	for _, task := range tasks {
		edges += len(task.After)
		fanIn = max(fanIn, len(task.After))
		if len(task.After) == 0 {
			roots++
		}
		for _, parent := range task.After {
			children[parent]++
			fanOut = max(fanOut, children[parent])
		}
	}
	for grew := true; grew; {
		grew = false
		for _, task := range tasks {
			for _, parent := range task.After {
				if level[task.ID] <= level[parent] {
					level[task.ID], grew = level[parent]+1, true
				}
			}
			depth = max(depth, level[task.ID]+1)
		}
	}
	return fmt.Sprint(len(tasks), edges, roots, depth, fanIn, fanOut)
}

func BenchmarkReadMontage(b *testing.B) {
	benchmarkRead(b, recorded(b, "v1.5-montage-chameleon-dss-15d-001.json"))
}
