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

// fromOne refuses a zero that was given for a flag, which would otherwise pass for left out.
func fromOne(command *cobra.Command, name string, value uint64) error {
	if command.Flag(name).Changed && value == 0 {
		return usagef("--%s is 0: it counts from 1", name)
	}
	return nil
}

// without refuses flags that mean nothing in the way that the command is used.
func without(command *cobra.Command, use string, names ...string) error {
	for _, name := range names {
		if command.Flag(name).Changed {
			return usagef("--%s does not go with %s", name, use)
		}
	}
	return nil
}
