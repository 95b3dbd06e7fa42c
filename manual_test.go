package hotgraph_test

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/graph/graphfile"
	"github.com/hotgraph/hotgraph/internal/doctest"
)

// freshModule returns a function that runs go in a new module with these files, which requires this one.
func freshModule(t *testing.T, files map[string]string) func(args ...string) (string, error) {
	if testing.Short() {
		t.Skip("it runs the compiler")
	}
	dir, here := t.TempDir(), must(os.Getwd())(t)
	// Our own requirements stand in for go mod tidy, which would need the network.
	ours := string(must(os.ReadFile("go.mod"))(t))
	files["go.mod"] = strings.Replace(ours, module, "example.com/fresh", 1) + fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, here)
	files["go.sum"] = string(must(os.ReadFile("go.sum"))(t))
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return func(args ...string) (string, error) {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir, command.Env = dir, append(os.Environ(), "GOWORK=off", "GOFLAGS=-buildvcs=false")
		output, err := command.CombinedOutput()
		return string(output), err
	}
}

func TestTheREADMEsProgramRunsAndLinksOnlyTheLibrary(t *testing.T) {
	t.Parallel()
	program := doctest.Load(t, "README.md").In("go")[0].Text
	if !strings.Contains(program, "InitOptions{") {
		t.Fatal("the program would not run on the test's own ports")
	}
	var goTool func(...string) (string, error)
	var output string
	var err error
	for try := 0; try == 0 || try < 5 && strings.Contains(output, "cannot listen"); try++ {
		ports := fmt.Sprintf("InitOptions{BasePort: %d, ", 30_000+rand.IntN(2000))
		goTool = freshModule(t, map[string]string{"main.go": strings.Replace(program, "InitOptions{", ports, 1)})
		output, err = goTool("run", ".")
	}
	if err != nil || output != "succeeded\n" {
		t.Fatalf("got %v:\n%s", err, output)
	}
	linked := strings.Fields(must(goTool("list", "-deps", "."))(t))
	unwanted := regexp.MustCompile(`^testing$|spf13/|kin-openapi|/hotgraph/(cmd|bench|hotgraphtest|internal/(page|dag|gateway|sim|localnet))\b`)
	if !slices.Contains(linked, module) || slices.ContainsFunc(linked, unwanted.MatchString) {
		t.Errorf("it links %q", slices.DeleteFunc(linked, func(path string) bool { return !unwanted.MatchString(path) }))
	}
}

// fragmentsWorld is what the manual's fragments of Go take for granted.
const fragmentsWorld = `package fresh
import ("context"; "crypto/ed25519"; "fmt"; "io"; "strings"; "testing"; "time"; "github.com/hashicorp/go-hclog"
	"M"; "M/chain"; "M/client"; "M/graph"; "M/hotgraphtest"; "M/registry")
var (ctx context.Context; c *client.Client; key ed25519.PrivateKey; cluster *chain.Cluster; logger hclog.Logger
	clusterFile, receiptFile []byte; build func(context.Context, []byte) ([]byte, error))
`

func TestTheManualsFragmentsOfGoCompile(t *testing.T) {
	t.Parallel()
	source := strings.ReplaceAll(fragmentsWorld, `"M`, `"`+module)
	for _, page := range []string{"docs/go.md", "docs/organisations.md"} {
		for _, block := range doctest.Load(t, page).In("go") {
			if !regexp.MustCompile(`^(func|type) `).MatchString(block.Text) {
				block.Text = "func _() {\n" + block.Text + "}\n"
			}
			source += block.Text
		}
	}
	output, _ := freshModule(t, map[string]string{"fragments.go": source})("build", "-gcflags=-e", ".")
	// Fragments leave results unused. That complaint also shows that the compiler got as far as the types.
	unused := regexp.MustCompile(`(?m)^(#.*|.*declared and not used.*)\n`)
	if rest := unused.ReplaceAllString(output, ""); rest != "" || !strings.Contains(output, "declared and not used") {
		t.Errorf("the compiler says:\n%s", output)
	}
}

func TestTheManualsGraphFiles(t *testing.T) {
	read := func(b doctest.Block) *graphfile.File {
		return must(graphfile.Read(strings.NewReader(b.Text), "g."+b.Language))(t)
	}
	both := doctest.Load(t, "docs/graph-files.md").In("yaml", "json")
	if len(both) != 2 || !reflect.DeepEqual(read(both[0]), read(both[1])) {
		t.Errorf("these are not one graph in two spellings: %v", both)
	}
	if shown := doctest.Load(t, "README.md").In("yaml")[0].Text; shown != string(must(os.ReadFile("examples/hello.yaml"))(t)) {
		t.Errorf("the README shows another graph than it runs:\n%s", shown)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, readme := must(filepath.Glob("docs/*.md"))(t), string(must(os.ReadFile("README.md"))(t))
	for _, page := range pages {
		if !strings.Contains(readme, "("+filepath.ToSlash(page)+")") {
			t.Errorf("the README does not link to %s", page)
		}
	}
	for _, page := range append(pages, "README.md", "ARCHITECTURE.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):# ]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(string(must(os.ReadFile(page))(t)), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.Contains(anchors(t, target), link[2]) {
				t.Errorf("%s links to %s, which is not there", page, link[0][1:])
			}
		}
	}
}

func anchors(t *testing.T, page string) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(must(os.ReadFile(page))(t)), -1) {
		all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return all
}

// The linter asks this too, but lets methods with well-known names pass.
func TestEveryPublicNameIsDocumented(t *testing.T) {
	for _, dir := range slices.Concat(layers...) {
		if strings.HasPrefix(dir, "internal/") {
			continue
		}
		var files []*ast.File
		fset := token.NewFileSet()
		for _, path := range must(filepath.Glob(filepath.Join(dir, "*.go")))(t) {
			files = append(files, must(parser.ParseFile(fset, path, nil, parser.ParseComments))(t))
		}
		p := must(doc.NewFromFiles(fset, files, dir))(t)
		need := func(name, comment string) {
			if comment == "" {
				t.Errorf("%s: %s has no doc comment", dir, name)
			}
		}
		need("the package", p.Doc)
		values, funcs := slices.Concat(p.Consts, p.Vars), p.Funcs
		for _, typ := range p.Types {
			need(typ.Name, typ.Doc)
			values, funcs = slices.Concat(values, typ.Consts, typ.Vars), slices.Concat(funcs, typ.Funcs, typ.Methods)
		}
		for _, f := range funcs {
			need(strings.TrimSpace(f.Recv+" "+f.Name), f.Doc)
		}
		for _, group := range values {
			for _, spec := range group.Decl.Specs {
				value := spec.(*ast.ValueSpec)
				need(value.Names[0].Name, group.Doc+value.Doc.Text()+value.Comment.Text())
			}
		}
	}
}
