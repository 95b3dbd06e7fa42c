package chaos

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/qc"
)

func TestTroubleInAStatusIsFound(t *testing.T) {
	seen, sound := digests{}, client.Status{Height: 3, Digest: qc.Hash{1}}
	for range 2 {
		if err := seen.admit(sound); err != nil {
			t.Fatal(err)
		}
	}
	for _, s := range []client.Status{
		{Height: 3, Digest: qc.Hash{2}}, {Halted: true}, {Condition: client.HoldAmbiguous}, {Culprits: []string{"node1"}},
	} {
		if seen.admit(s) == nil {
			t.Errorf("%+v passed", s)
		}
	}
}

func TestAProcessThatStopsFailsTheRunAndLeavesItsLog(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("fleets need Linux")
	}
	dir := t.TempDir()
	program := filepath.Join(dir, "broken")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho last words >&2\nexit 2\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	_, err := Run(t.Context(), Options{Program: program, Dir: dir, Faults: 1, Progress: t.Logf})
	if err == nil || !strings.Contains(err.Error(), "stopped by itself") || !strings.Contains(err.Error(), "last words") {
		t.Errorf("got %v", err)
	}
	for _, name := range []string{"history.jsonl", "faults.log", "node0.log"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			t.Error(err)
		}
	}
}
