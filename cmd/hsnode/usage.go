package main

import (
	"strings"

	"github.com/spf13/cobra"
)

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

// upTo refuses a flag's value that is not from 1 to limit.
func upTo(flag string, value, limit int) error {
	if value < 1 || value > limit {
		return usagef("%s is %d: it must be from 1 to %d", flag, value, limit)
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
