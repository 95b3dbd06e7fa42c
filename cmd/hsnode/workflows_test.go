package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/graph"
)

func TestRealWorkflows(t *testing.T) {
	heavy(t)
	dir, err := filepath.Abs("../../../shared/workflows")
	must(t, err)
	index, err := os.ReadFile(filepath.Join(dir, "INDEX.tsv"))
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the recorded workflows are not beside this repository")
	}
	must(t, err)
	refusals := map[string]string{
		"v1.2-rnaseq-nextflow-chameleon-001.json": `cycle.*".+" after ".+"`,
		"v1.4-bacass-dirt02-001.json":             `task ".+": duplicate`,
	}
	for _, line := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		name, tasks, edges := fields[0], fields[3], fields[4]
		t.Run(name, func(t *testing.T) {
			p := newSite(t).hsnode("run", filepath.Join(dir, name), "--json")
			if pattern, refused := refusals[name]; refused {
				if !regexp.MustCompile(pattern).MatchString(p.exits(exitFailed).stderr.String()) {
					t.Errorf("no match for %s: %v", pattern, p)
				}
				return
			}
			var r runReport
			p.exits(exitDone).decode(&r)
			if strconv.Itoa(r.Tasks) != tasks || strconv.Itoa(r.Edges) != edges || r.Counts[graph.Succeeded] != r.Tasks || !r.Verified {
				t.Errorf("want %s tasks succeeded, %s edges and a verified receipt: %v", tasks, edges, p)
			}
		})
	}
}

func TestRunOnEverySize(t *testing.T) {
	heavy(t)
	s := newSite(t)
	s.write("g.json", chainOf(3))
	for _, n := range []string{"1", "2", "3", "5", "7"} {
		p := s.hsnode("run", "g.json", "--validators", n).exits(exitDone)
		p.says("of " + n + " validator")
		p.prints("succeeded: 3 tasks")
	}
}

// chainOf returns a graph file whose tasks t0, t1 and so on each wait for the one before.
func chainOf(n int) string {
	tasks := `{"id": "t0"}`
	for i := 1; i < n; i++ {
		tasks += `, {"id": "t` + strconv.Itoa(i) + `", "after": ["t` + strconv.Itoa(i-1) + `"]}`
	}
	return `{"tasks": [` + tasks + `]}`
}
