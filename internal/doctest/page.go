package doctest

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// A Block is fenced code.
type Block struct {
	// Heading is the text of the last heading above it.
	Heading, Language, Text string
}

// Blocks are in the order of their page.
type Blocks []Block

// Load returns the blocks of a Markdown file.
func Load(t testing.TB, path string) Blocks {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var blocks Blocks
	heading, inside := "", false
	for line := range strings.Lines(strings.ReplaceAll(string(text), "\r\n", "\n")) {
		switch language, fence := strings.CutPrefix(line, "```"); {
		case fence:
			if inside = !inside; inside {
				blocks = append(blocks, Block{Heading: heading, Language: strings.TrimSpace(language)})
			}
		case inside:
			blocks[len(blocks)-1].Text += line
		case strings.HasPrefix(line, "#"):
			heading = strings.TrimSpace(strings.TrimLeft(line, "#"))
		}
	}
	return blocks
}

// In returns the blocks of some languages.
func (blocks Blocks) In(languages ...string) Blocks {
	return slices.DeleteFunc(slices.Clone(blocks), func(b Block) bool { return !slices.Contains(languages, b.Language) })
}

// Under returns the blocks right under a heading, and fails the test if there are none.
func (blocks Blocks) Under(t testing.TB, heading string) Blocks {
	t.Helper()
	under := slices.DeleteFunc(slices.Clone(blocks), func(b Block) bool { return b.Heading != heading })
	if len(under) == 0 {
		t.Fatalf("the page has no such block under %q", heading)
	}
	return under
}

// Commands returns the blocks that a [Shell] can run.
func (blocks Blocks) Commands() Blocks { return blocks.In("sh", "console") }

// Script returns a test's own commands, to run between those of a page.
func Script(text string) Blocks {
	return Blocks{{Heading: "the test's own", Language: "sh", Text: text + "\n"}}
}

// split returns a block's commands, and what they must print.
func (b Block) split() (commands, output string) {
	if b.Language != "console" {
		return b.Text, ""
	}
	for line := range strings.Lines(b.Text) {
		if strings.HasPrefix(line, "$ ") || strings.HasPrefix(line, "> ") {
			commands += line[2:]
		} else {
			output += line
		}
	}
	return commands, output
}
