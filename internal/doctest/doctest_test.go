package doctest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func page(t *testing.T, text string) Blocks {
	path := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "~~~", "```")), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(t, path)
}

func TestAPageRunsInOneShell(t *testing.T) {
	blocks := page(t, "# One\n~~~sh\n# no heading\nx=OLD\nsleep 600 &\n~~~\n~~~go\nfalse\n~~~\n## Two\n~~~console\n$ echo $x \\\n> and more\nOLD and…\n~~~\n")
	if len(blocks) != 3 || len(blocks.Under(t, "One")) != 2 {
		t.Fatalf("got %+v", blocks)
	}
	Shell{Rewrite: strings.NewReplacer("OLD", "NEW").Replace}.Run(t, blocks.Commands(), Script(`[ $x = NEW ]`))
}

func TestAWrongPageFails(t *testing.T) {
	Shell{}.Run(t, Script("true")) // or skip
	for text, want := range map[string]string{
		"# A\n~~~sh\ntrue\n~~~\n# B\n~~~sh\nfalse | cat\ntrue\n~~~\n": `under "B", bash ended early`,
		"# A\n~~~sh\nexit 0\n~~~\n# B\n~~~sh\ntrue\n~~~\n":            `under "A", bash ended early`,
		"# A\n~~~console\n$ echo one two\none\n~~~\n":                 "the page shows",
		"# A\n": "nothing to run",
	} {
		if err := (Shell{}).run(t.Context(), t.TempDir(), page(t, text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
