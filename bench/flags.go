package main

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"time"

	"github.com/hotgraph/hotgraph/qc"
)

func (h *harness) commonFlags(flags *flag.FlagSet) {
	h.duration = 10 * time.Second
	flags.Func("duration", "the `time` to run each case for, warm-up aside (default 10s)", func(text string) (err error) {
		if h.duration, err = time.ParseDuration(text); err != nil || h.duration <= 0 {
			return errors.New("give a time above zero, such as 10s")
		}
		h.durationGiven = true
		return nil
	})
	flags.BoolVar(&h.json, "json", false, "print the result as JSON")
	flags.StringVar(&h.cpuProfile, "cpuprofile", "", "write a CPU profile of the whole run to this `file`")
	flags.StringVar(&h.heapProfile, "memprofile", "", "write a heap profile, taken as the load ends, to this `file`")
}

// clusterFlags are those of the scenarios that start validators.
func (h *harness) clusterFlags(flags *flag.FlagSet) {
	countFlag(flags, &h.validators, "validators", 4, qc.MaxValidators, "the `number` of validators")
	flags.StringVar(&h.dir, "dir", "", "keep the data in a new folder inside this `folder` (default: a temporary one, which is removed)")
}

// countFlag defines a flag that takes a number from 1 to most. An initial value of zero stands for no number.
func countFlag(flags *flag.FlagSet, value *int, name string, initial, most int, usage string) {
	if *value = initial; initial > 0 {
		usage += fmt.Sprintf(" (default %d)", initial)
	}
	flags.Func(name, usage, func(text string) (err error) {
		if *value, err = strconv.Atoi(text); err != nil || *value < 1 || *value > most {
			return fmt.Errorf("give a number from 1 to %d", most)
		}
		return nil
	})
}
