package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/internal/localnet"
)

func TestProvesItsResult(t *testing.T) {
	dir := t.TempDir()
	net, err := localnet.Create(t.Context(), dir, 4, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer net.Close()
	var out strings.Builder
	err = run(filepath.Join(dir, "cluster.json"), filepath.Join(dir, "admin.key"), "g", &out)
	if want := `proved: task "greet" of "org0/g" succeeded with "hello, world"` + "\n"; err != nil || out.String() != want {
		t.Fatalf("got %q, %v", out.String(), err)
	}
}
