package main

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/chain"
)

func limitFlag(command *cobra.Command, settings *[]string) {
	command.Flags().StringArrayVar(settings, "limit", nil, "set a limit, by its `NAME=VALUE` in the cluster file; may be repeated")
}

// limitsByName returns limits as the cluster file writes them.
func limitsByName(limits chain.Limits) (byName map[string]json.RawMessage) {
	text, _ := json.Marshal(limits) // of plain fields
	_ = json.Unmarshal(text, &byName)
	return byName
}

// setLimits applies the values of --limit. Whether they are in range is for the cluster file to say.
func setLimits(limits *chain.Limits, settings []string) error {
	known := limitsByName(*limits)
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, "=")
		if known[name] == nil {
			return usagef("--limit %q: it must be NAME=VALUE, and NAME one of %s", setting, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		value, ok, want := any(text), true, "a duration, as in 90s or 168h"
		if known[name][0] != '"' {
			value, ok = parseAmount(text)
			want = "a whole number, as in 4096 or 64MiB"
		}
		one, _ := json.Marshal(map[string]any{name: value}) // of a text or a number
		if !ok || json.Unmarshal(one, limits) != nil {
			return usagef("--limit %q: the value must be %s", setting, want)
		}
	}
	return nil
}

func parseAmount(text string) (int64, bool) {
	shift := 0
	for i, unit := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if number, found := strings.CutSuffix(text, unit); found {
			text, shift = number, 10*(i+1)
			break
		}
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n << shift, err == nil && n >= 0 && n <= math.MaxInt64>>shift
}
