package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/internal/doctest"
)

// readersPages are those whose commands the tests here run.
var readersPages = []string{
	"README.md", "docs/three-organisations.md", "docs/cli.md", "docs/graph-files.md", "docs/go.md", "docs/tasks.md", "docs/organisations.md",
}

// readersWorld gives the page a checkout to install from. The commands that run tests are compiled, or they would never end.
const readersWorld = `
ln -s "$REPO/examples" .
export GOBIN=$PWD/bin PATH=$PWD/bin:$PATH
go() { if [ $1 = test ]; then command go -C "$REPO" "$@" -run '^$'; else command go -C "$REPO" "$@"; fi; }
sleep() { command sleep 0.1; }
`

// asAReader runs blocks in an empty folder, on ports of its own.
func asAReader(t *testing.T, parts ...doctest.Blocks) {
	s := newSite(t)
	repo, err := filepath.Abs("../..")
	must(t, err)
	base := s.freePorts()
	rewrite := func(text string) string {
		text = regexp.MustCompile(`[\d.]+:73\d\d\b`).ReplaceAllStringFunc(text, func(address string) string {
			offset, _ := strconv.Atoi(address[len(address)-2:])
			return fmt.Sprint("127.0.0.1:", base+offset)
		})
		return regexp.MustCompile(`hsnode (init|dev)\b`).ReplaceAllString(text, fmt.Sprint("$0 --base-port ", base))
	}
	doctest.Shell{Dir: s.dir, Rewrite: rewrite, Env: []string{"REPO=" + repo, "GORACE=" + raceOptions}}.
		Run(t, append([]doctest.Blocks{doctest.Script(readersWorld)}, parts...)...)
}

func TestTheReadersPages(t *testing.T) {
	t.Parallel()
	for _, page := range readersPages {
		commands := doctest.Load(t, "../../"+page).Commands()
		if len(commands) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			heavy(t)
			var story doctest.Blocks
			for _, block := range commands {
				story = append(story, inItsSetting(block)...)
			}
			asAReader(t, story)
		})
	}
}

// inItsSetting surrounds a block with what its page takes for granted, and with a look at what it has done.
func inItsSetting(block doctest.Block) doctest.Blocks {
	switch block.Heading {
	case "Founding a cluster":
		// The block ends with a validator that runs until it is stopped.
		block.Text = strings.Replace(block.Text, "\nhsnode genesis", "\nmkdir cards; cp acme1/card.json cards/acme1.json\nhsnode genesis", 1)
		block.Text = strings.ReplaceAll(strings.TrimSpace(block.Text), ":730", ":732") + ` &
			until hsnode status --cluster acme1/cluster.json --key acme1/admin.key; do kill -0 $!; sleep 1; done` + "\n"
	case "CMD":
		block.Text = "cat >cmd.sh <<'END'\n" + block.Text + `END
			echo 'tasks: [{id: split, attempts: 1}]' | hsnode submit - --name g
			hsnode work --until g -- sh -ec '[ $HSNODE_TASK != split ] || . ./cmd.sh'
			hsnode get g shard-2; grep parents inputs.json` + "\n"
	case "Completion":
		block.Text += "complete -p hsnode\n"
	}
	return doctest.Blocks{block}
}

// A command in the running text has placeholders, so it cannot run. Its words and flags must exist.
func TestCommandsInTheTextExist(t *testing.T) {
	t.Parallel()
	for _, page := range readersPages {
		text, err := os.ReadFile("../../" + page)
		must(t, err)
		for _, match := range regexp.MustCompile("`hsnode ([a-z][^`]*)`").FindAllStringSubmatch(string(text), -1) {
			root, words := newApp().root(), strings.Fields(match[1])
			root.InitDefaultCompletionCmd()
			command, rest, err := root.Find(words)
			if err != nil || command.HasSubCommands() && len(rest) > 0 && rest[0] != "…" {
				t.Errorf("%s: there is no command %s", page, match[0])
				continue
			}
			command.InitDefaultHelpFlag()
			for _, word := range rest {
				if name, isFlag := strings.CutPrefix(word, "--"); isFlag && name != "" && command.Flag(name) == nil {
					t.Errorf("%s: %s has no flag %s", page, command.CommandPath(), word)
				}
			}
		}
	}
}
