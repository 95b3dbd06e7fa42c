package memory

import (
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheRulesKnowNoLockClockDiskOrCluster(t *testing.T) {
	wiring := []string{"open.go", "replica.go", "sync.go", "disk.go"}
	impure := regexp.MustCompile(`"(os|sync|time|context|net.*|.*/rand.*|.*bbolt.*|.*/client)"`)
	for _, name := range must(filepath.Glob("*.go"))(t) {
		if strings.HasSuffix(name, "_test.go") || slices.Contains(wiring, name) {
			continue
		}
		for _, spec := range must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly))(t).Imports {
			if impure.MatchString(spec.Path.Value) {
				t.Errorf("%s imports %s", name, spec.Path.Value)
			}
		}
	}
}
