package hotgraph_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/hotgraph/hotgraph"

// layers is the table in ARCHITECTURE.md, bottom first, and below it the plumbing that anything may use.
var layers = [][]string{
	{"internal/wire", "internal/textfile", "internal/durable", "internal/port", "internal/clock", "internal/monitor", "internal/monitor/probe"},
	{"internal/pack", "internal/boltfile", "internal/journal"},
	{"qc"},
	{"chain", "internal/snapshot"},
	{"transport", "internal/gateway/guard", "internal/keyfile", "internal/card"},
	{"graph", "registry", "membership", "anchor"},
	{"pacemaker", "equivocation", "buffer", "graph/graphfile", "internal/dag"},
	{"consensus"},
	{"applier"},
	{"internal/ledger"},
	{"internal/message"},
	{"internal/replica"},
	{"internal/rpc"},
	{"client"},
	{"internal/store", "internal/memdisk"},
	{"internal/backup", "internal/server", "internal/home", "internal/gateway", "internal/page"},
	{"internal/recovery"},
	{".", "memory"},
	{"internal/localnet"},
	{"hotgraphtest"},
}

var pure = []string{
	"qc", "chain", "graph", "registry", "membership", "anchor", "pacemaker", "equivocation", "buffer", "consensus", "applier",
	"internal/ledger", "internal/message", "internal/replica", "internal/snapshot", "internal/memdisk",
}

// inspect visits every node of a package's source, but for its tests.
func inspect(t *testing.T, dir string, visit func(file string, node ast.Node)) {
	files := must(filepath.Glob(filepath.Join(dir, "*.go")))(t)
	if len(files) == 0 {
		t.Errorf("there is no package in %s", dir)
	}
	for _, file := range files {
		if !strings.HasSuffix(file, "_test.go") {
			ast.Inspect(must(parser.ParseFile(token.NewFileSet(), file, nil, 0))(t), func(node ast.Node) bool {
				visit(file, node)
				return true
			})
		}
	}
}

func imported(node ast.Node) string {
	if spec, ok := node.(*ast.ImportSpec); ok {
		path, _ := strconv.Unquote(spec.Path.Value)
		return path
	}
	return ""
}

func TestImportsPointDown(t *testing.T) {
	var below []string
	for _, layer := range layers {
		for _, dir := range layer {
			inspect(t, dir, func(file string, node ast.Node) {
				if rest, ours := strings.CutPrefix(imported(node), module); ours && !slices.Contains(below, filepath.ToSlash(filepath.Clean("."+rest))) {
					t.Errorf("%s imports %s, which is not below it", file, imported(node))
				}
			})
		}
		below = append(below, layer...)
	}
}

func TestTheCoreCanBeReplayed(t *testing.T) {
	imports := []string{"os", "net/http", "math/rand", "math/rand/v2", "crypto/rand", "context"}
	calls := []string{
		"time.Now", "time.Since", "time.Until", "time.Sleep", "time.After", "time.AfterFunc", "time.NewTimer", "time.NewTicker",
		"net.Dial", "net.Listen", "textfile.Load",
	}
	for _, dir := range pure {
		inspect(t, dir, func(file string, node ast.Node) {
			switch node := node.(type) {
			case *ast.GoStmt:
				t.Errorf("%s starts a goroutine", file)
			case *ast.ImportSpec:
				if slices.Contains(imports, imported(node)) {
					t.Errorf("%s imports %s", file, imported(node))
				}
			case *ast.SelectorExpr:
				if pkg, ok := node.X.(*ast.Ident); ok && slices.Contains(calls, pkg.Name+"."+node.Sel.Name) {
					t.Errorf("%s uses %s.%s", file, pkg.Name, node.Sel.Name)
				}
			}
		})
	}
}
