package mutant

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

const (
	// mostRuns is how long a mutant is hunted. The most elusive takes a few hundred runs on average.
	mostRuns = 3000
	// controlRuns is how many runs the patched build must pass with no mutant switched on.
	controlRuns = 50
)

// A Catch is the end of the hunt for one mutant.
type Catch struct {
	Name string
	// Caught says that a checker objected. A panic or a hang does not count.
	Caught bool
	// Seed is that of the last run, and Runs how many there were.
	Seed      uint64
	Runs      int
	Violation string
}

// Hunt runs the simulator on each mutant, from firstSeed on, until a checker objects.
// A mutant that escapes is no error, but a patch that no longer applies is, and so
// is a failure with no mutant switched on.
func Hunt(ctx context.Context, firstSeed uint64) ([]Catch, error) {
	dir, err := os.MkdirTemp("", "hotgraph-mutants-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	child, err := build(ctx, dir)
	if err != nil {
		return nil, err
	}
	control, err := chase(ctx, child, "", firstSeed, controlRuns)
	if err != nil {
		return nil, err
	}
	if control.Violation != "" {
		return nil, fmt.Errorf("seed %d fails with no mutant switched on: %s", control.Seed, control.Violation)
	}
	var catches []Catch
	for _, m := range mutants {
		catch, err := chase(ctx, child, m.name, firstSeed, mostRuns)
		if err != nil {
			return catches, err
		}
		catches = append(catches, catch)
	}
	return catches, nil
}

func chase(ctx context.Context, child, name string, firstSeed uint64, runs int) (Catch, error) {
	cmd := exec.CommandContext(ctx, child, strconv.FormatUint(firstSeed, 10), strconv.Itoa(runs))
	cmd.Env = append(os.Environ(), switchVariable+"="+name)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	var catch Catch
	if err == nil {
		err = json.Unmarshal(out, &catch)
	}
	if err != nil {
		return catch, fmt.Errorf("run the simulator with mutant %q: %w\n%s", name, cmp.Or(ctx.Err(), err), &stderr)
	}
	catch.Name = name
	return catch, nil
}
