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
