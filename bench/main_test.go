package main

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && children[os.Args[1]] != nil {
		main() // the harness has started itself, and that is this binary
	}
	goleak.VerifyTestMain(m)
}

type object = map[string]any

// bench runs a command line, and requires an exit status.
func bench(t *testing.T, want int, line string, more ...string) (stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	if status := run(t.Context(), append(strings.Fields(line), more...), &out, &errs); status != want {
		t.Fatalf("%q exited %d, want %d:\n%s", line, status, want, &errs)
	}
	return out.String(), errs.String()
}

func benchJSON(t *testing.T, line string) object {
	t.Helper()
	stdout, _ := bench(t, 0, line, "--json")
	return decode(t, stdout)
}

func decode(t *testing.T, text string) (result object) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &result); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return result
}

func requirePositive(t *testing.T, result object, fields ...string) {
	t.Helper()
	for _, field := range fields {
		if value, _ := result[field].(float64); value <= 0 {
			t.Errorf("%s is %v in %v", field, result[field], result)
		}
	}
}

// emptyTemp has the test fail if it leaves a temporary file.
func emptyTemp(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Cleanup(func() {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left behind: %v, %v", left, err)
		}
	})
}

func TestWrongUsage(t *testing.T) {
	for line, want := range map[string]string{
		"":                             "Usage",
		"blk":                          `"blk" is not a scenario`,
		"bulk now":                     `"now" is not a flag`,
		"bulk --validators 0":          "from 1 to 256",
		"bulk --validators 257":        "from 1 to 256",
		"bulk --duration 10":           "such as 10s",
		"floor --duration -1s":         "above zero",
		"latency --remote":             "not defined",
		"latency --case far":           `"far" is not a case: choose from embedded, remote`,
		"crash --validators 3":         "at least 4",
		"workflows --rate 10":          "calls of one size",
		"compare":                      "choose from bulk, crash",
		"compare byzantine":            "other systems can run",
		"compare bulk now":             `"now" is not a flag`,
		"compare bulk --systems paxos": `"paxos" is not a system`,
		"sim --seed -1":                "seed",
	} {
		if stdout, stderr := bench(t, exitUsage, line); stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%q printed %q and %q, want %q", line, stdout, stderr, want)
		}
	}
}

func TestHelp(t *testing.T) {
	list, _ := bench(t, 0, "--help")
	for _, s := range scenarios {
		if flags, _ := bench(t, 0, s.name+" --help"); !strings.Contains(list, s.summary) || !strings.Contains(flags, "-duration") {
			t.Errorf("help for %s is %q, in %q", s.name, flags, list)
		}
	}
}

func TestTextProfilesAndDataFolder(t *testing.T) {
	dir := t.TempDir()
	cpu, heap := filepath.Join(dir, "cpu"), filepath.Join(dir, "heap")
	stdout, stderr := bench(t, 0, "latency --case remote --validators 1 --duration 50ms", "--dir", dir, "--cpuprofile", cpu, "--memprofile", heap)
	if !strings.Contains(stdout, "p99 ms") || !strings.Contains(stdout, "remote") || !strings.Contains(stderr, "warming up") {
		t.Errorf("printed %q and %q", stdout, stderr)
	}
	for _, file := range []string{cpu, heap} {
		if data, err := os.ReadFile(file); len(data) == 0 {
			t.Errorf("%s is empty: %v", file, err)
		}
	}
	if kept, _ := filepath.Glob(filepath.Join(dir, "*", "node0", "data")); len(kept) != 1 {
		t.Errorf("kept %v", kept)
	}
	for _, flag := range []string{"--dir", "--cpuprofile", "--memprofile"} {
		bench(t, exitFailed, "latency --duration 1h", flag, filepath.Join(cpu, "below-a-file"))
	}
}

// interrupter cancels once the load has begun.
type interrupter struct{ cancel context.CancelFunc }

func (i interrupter) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte("warming up")) {
		i.cancel()
	}
	return len(p), nil
}

func TestInterruptLeavesNothing(t *testing.T) {
	emptyTemp(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stdout bytes.Buffer
	if status := run(ctx, []string{"bulk", "--duration", "1h"}, &stdout, interrupter{cancel}); status != exitFailed || stdout.Len() > 0 {
		t.Errorf("exited %d, and printed %q", status, &stdout)
	}
}
