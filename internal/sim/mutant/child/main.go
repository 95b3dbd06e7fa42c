// Child runs seeds until a checker objects, and prints the outcome as JSON.
// Package mutant builds it with its patches; built without them it runs the sound protocol.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"strings"

	"github.com/hotgraph/hotgraph/internal/sim"
	"github.com/hotgraph/hotgraph/internal/sim/mutant"
)

func main() {
	var first uint64
	var runs int
	if _, err := fmt.Sscan(strings.Join(os.Args[1:], " "), &first, &runs); err != nil {
		log.Fatal("usage: child FIRST-SEED RUNS")
	}
	debug.SetGCPercent(800)
	var catch mutant.Catch
	for ; catch.Runs < runs && !catch.Caught; catch.Runs++ {
		catch.Seed = first + uint64(catch.Runs)
		var violation *sim.Violation
		switch _, err := sim.Run(catch.Seed, nil); {
		case errors.As(err, &violation):
			catch.Caught, catch.Violation = true, violation.Error()
		case err != nil:
			catch.Violation = err.Error()
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(catch); err != nil {
		log.Fatal(err)
	}
}
