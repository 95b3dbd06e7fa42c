package mutant

import (
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/internal/sim"
)

func TestEveryMutantIsCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	catches, err := Hunt(t.Context(), 1)
	if err != nil {
		t.Fatal(err)
	}
	if len(catches) != len(mutants) {
		t.Fatalf("hunted %d of %d mutants", len(catches), len(mutants))
	}
	for _, c := range catches {
		t.Logf("%s, in run %d: %s", c.Name, c.Runs, c.Violation)
		if !c.Caught {
			t.Errorf("%q escaped %d runs", c.Name, c.Runs)
		}
		if _, err := sim.Run(c.Seed, nil); err != nil {
			t.Errorf("the sound rules fail the run that caught %q: %v", c.Name, err)
		}
	}
}

func TestStalePatchIsAnError(t *testing.T) {
	root, err := sourceRoot()
	if err != nil {
		t.Fatal(err)
	}
	for _, old := range []string{"text that is gone", "return"} {
		_, err := patched(root, []mutant{{"stale", []patch{unless(rules, old)}}})
		if err == nil || !strings.Contains(err.Error(), `"stale" no longer applies`) {
			t.Errorf("a patch of %q gave %v", old, err)
		}
	}
}

func TestSourceIsFoundFromElsewhere(t *testing.T) {
	want, _ := sourceRoot()
	t.Chdir(t.TempDir())
	if got, err := sourceRoot(); err != nil || got != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
