package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/client"
)

// The exit statuses.
const (
	exitDone    = 0
	exitFailed  = 1
	exitUsage   = 2
	exitUnknown = 3
)

// An exitError is an error that names its exit status.
type exitError struct {
	error
	status int
}

func (e exitError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), exitUsage}
}

func exitStatus(err error) int {
	if named, ok := errors.AsType[exitError](err); ok {
		return named.status
	}
	if errors.Is(err, client.ErrOutcomeUnknown) || errors.Is(err, context.DeadlineExceeded) {
		return exitUnknown
	}
	return exitFailed
}

// execute runs a command line, and returns its exit status.
func (a *app) execute(args []string) int {
	root, began := a.root(), false
	beforeRun(root, func() { began = true })
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	command, err := root.ExecuteC()
	if err = cmp.Or(err, a.stdout.err); err == nil {
		return exitDone
	}
	status := exitUsage // all that cobra itself refuses
	if began {
		status = exitStatus(err)
	}
	fmt.Fprintf(a.stderr, "%s: %s\n", command.CommandPath(), harmless(strings.TrimSpace(err.Error())))
	switch {
	case status == exitUsage:
		fmt.Fprintf(a.stderr, "See '%s --help'.\n", command.CommandPath())
	case status == exitUnknown && command.Name() != "status":
		fmt.Fprintln(a.stderr, "It is safe to repeat the command. 'hsnode status' shows which validators are up.")
	}
	return status
}

// beforeRun has f called once cobra has accepted the command line.
func beforeRun(command *cobra.Command, f func()) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			f()
			return run(command, args)
		}
	}
	for _, child := range command.Commands() {
		beforeRun(child, f)
	}
}

// arguments admits the named arguments, of which those in brackets may be left out.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return usagef("unexpected argument %q", args[len(names)])
		}
		for i, name := range names {
			switch {
			case i >= len(args) && !strings.HasPrefix(name, "["):
				return usagef("%s is missing", name)
			case i < len(args) && args[i] == "":
				// Most likely an unset variable, which must not turn "cancel G T" into "cancel G".
				return usagef("%s is empty", strings.Trim(name, "[]"))
			}
		}
		return nil
	}
}

// optional returns argument number i, or "" if it was left out.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// inRange refuses a flag's value that is not from low to high.
func inRange(flag string, value, low, high int) error {
	if value < low || value > high {
		return usagef("%s is %d: it must be from %d to %d", flag, value, low, high)
	}
	return nil
}

// notEmpty refuses flags that were given with no value, which would otherwise pass for left out.
func notEmpty(command *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
			return usagef("--%s is empty", name)
		}
	}
	return nil
}

// need refuses a command line that lacks a flag, with advice on what to give.
func need(command *cobra.Command, name, advice string) error {
	if !command.Flag(name).Changed {
		return usagef("--%s is missing: %s", name, advice)
	}
	return notEmpty(command, name)
}
