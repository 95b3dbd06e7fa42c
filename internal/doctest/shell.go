package doctest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience turns a hang into a failure. No passing test comes near it.
const patience = 4 * time.Minute

// A Shell runs blocks in one bash, so that variables, functions and background jobs carry from each to the next.
type Shell struct {
	Dir string
	// Env is added to the test's own environment.
	Env []string
	// Rewrite, unless nil, adapts commands and expected output to the test: its ports, for one.
	Rewrite func(string) string
}

// Run fails the test unless every command succeeds and prints what the page shows. It leaves no process running.
// It skips the test on a machine without bash.
func (s Shell) Run(t testing.TB, parts ...Blocks) {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("it needs bash")
	}
	if err := s.run(t.Context(), t.TempDir(), slices.Concat(parts...)); err != nil {
		t.Fatal(err)
	}
}

func (s Shell) run(ctx context.Context, scratch string, blocks Blocks) error {
	if len(blocks) == 0 {
		return errors.New("there is nothing to run")
	}
	script, wants := `set -Eeuo pipefail; trap 'echo "this failed: $BASH_COMMAND" >&2' ERR`+"\n", make([]string, len(blocks))
	for i, block := range blocks {
		if s.Rewrite != nil {
			block.Text = s.Rewrite(block.Text)
		}
		var commands string
		commands, wants[i] = block.split()
		// Files, since a pipe would stay open for as long as a background job does.
		script += fmt.Sprintf("exec >\"$DOCTEST/%d.out\" 2>\"$DOCTEST/%[1]d.err\"\n%s", i, commands)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	bash := exec.CommandContext(ctx, "bash", "-c", script+`: >"$DOCTEST/end"`)
	bash.Dir = s.Dir
	bash.Env = slices.Concat(bash.Environ(), s.Env, []string{"DOCTEST=" + scratch, "no_proxy=*"})
	failure := runAlone(bash)

	read := func(i int, stream string) (string, bool) {
		text, err := os.ReadFile(filepath.Join(scratch, fmt.Sprint(i, ".", stream)))
		return string(text), err == nil
	}
	_, unfinished := os.Stat(filepath.Join(scratch, "end"))
	for i, block := range blocks {
		stdout, _ := read(i, "out")
		stderr, _ := read(i, "err")
		if _, next := read(i+1, "out"); !next && unfinished != nil {
			return fmt.Errorf("under %q, bash ended early (%w):\n%s\nstdout: %s\nstderr: %s", block.Heading, errors.Join(failure, ctx.Err()), block.Text, stdout, stderr)
		}
		if block.Language == "console" && !matches(stdout, wants[i]) {
			return fmt.Errorf("under %q, the page shows\n%s\nbut the commands print\n%s\nstderr: %s", block.Heading, wants[i], stdout, stderr)
		}
	}
	return failure
}

func matches(got, want string) bool {
	return regexp.MustCompile(`(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + `\z`).MatchString(got)
}
