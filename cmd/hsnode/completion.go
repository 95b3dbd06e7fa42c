package main

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
)

const (
	// completionWait is how long a press of Tab may wait for the cluster, unless --timeout is given.
	completionWait = 2 * time.Second
	completionPage = 1000
)

// addCompletions teaches the shell each command's arguments and flags, from the placeholders in its help.
func (a *app) addCompletions(command *cobra.Command) {
	for _, child := range command.Commands() {
		a.addCompletions(child)
	}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if placeholder, _ := pflag.UnquoteUsage(flag); flag.NoOptDefVal == "" {
			_ = command.RegisterFlagCompletionFunc(flag.Name, a.completeFlag(flag.Name, placeholder)) // it fails if the flag has its own
		}
	})
	if command.HasSubCommands() {
		return
	}
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completeArgument(command, len(args))(command, args, typed)
	}
}

// positional matches the arguments in a usage line, which come before its first flag.
var positional = regexp.MustCompile(`[A-Z][A-Z/]+`)

func (a *app) completeArgument(command *cobra.Command, position int) cobra.CompletionFunc {
	before, _, _ := strings.Cut(command.Use, "--")
	names := positional.FindAllString(before, -1)
	switch {
	case position < len(names):
	case strings.Contains(command.Use, "CMD"):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	case strings.Contains(command.Use, "CARD..."):
		return a.completeValue("CARD")
	default:
		return cobra.NoFileCompletions
	}
	name := names[position]
	switch {
	case name == "FILE" && command.Name() == "verify":
		return filesEnding("json")
	case name == "FILE" && slices.Contains([]string{"run", "submit", "add"}, command.Name()):
		return graphFiles
	}
	return a.completeValue(name)
}

func (a *app) completeFlag(name, placeholder string) cobra.CompletionFunc {
	switch name {
	case "cluster", "reissue", "receipt", "join":
		return filesEnding("json")
	case "key":
		return filesEnding("key")
	case "spawn":
		return graphFiles
	case "queue":
		return oneOf(graph.DefaultQueue)
	case "machine":
		return oneOf(graph.Version)
	case "role":
		return oneOf(chain.Worker, chain.Submitter, chain.Reader, chain.Admin)
	case "log-format":
		return oneOf("text", "json")
	case "log-level":
		return oneOf("trace", "debug", "info", "warn", "error", "off")
	case "state":
		return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return oneOf(graphStates...)(command, args, typed)
			}
			return oneOf(taskStates...)(command, args, typed)
		}
	case "limit":
		if placeholder == "NAME=VALUE" {
			return completeLimit
		}
	}
	return a.completeValue(placeholder)
}

func (a *app) completeValue(placeholder string) cobra.CompletionFunc {
	switch placeholder {
	case "GRAPH":
		return a.fromCluster(graphNames)
	case "TASK":
		return a.fromCluster(taskNames)
	case "CARD":
		return filesEnding("json")
	case "KEYFILE":
		return filesEnding("key")
	case "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case "FILE":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	return cobra.NoFileCompletions
}

var graphFiles = filesEnding("json", "yaml", "yml")

func filesEnding(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

func oneOf[S ~string](choices ...S) cobra.CompletionFunc {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

func completeLimit(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, name := range slices.Sorted(maps.Keys(limitsByName(chain.DefaultLimits()))) {
		names = append(names, name+"=")
	}
	return names, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// fromCluster offers what list finds, and nothing if it fails. Others choose these names, and shells expand
// what they are offered, so only those are offered that mean nothing to a shell.
func (a *app) fromCluster(list func(ctx context.Context, s *session, args []string, typed string) ([]string, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		if !command.Flag("timeout").Changed {
			a.timeout = completionWait
		}
		ctx, cancel := context.WithTimeout(context.Background(), a.timeout)
		defer cancel()
		command.SetContext(ctx)
		_ = a.connected(func(ctx context.Context, s *session, args []string) (err error) {
			names, err = list(ctx, s, args, typed)
			return err
		})(command, args)
		return slices.DeleteFunc(names, func(name string) bool {
			return !strings.HasPrefix(name, typed) || !plainPath.MatchString(name) || name[0] == '-'
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

func graphNames(ctx context.Context, s *session, _ []string, typed string) (names []string, _ error) {
	org, prefix, qualified := strings.Cut(typed, "/")
	if !qualified {
		org, prefix = "", typed
	}
	page, err := s.ListGraphs(ctx, graph.GraphFilter{Org: org, Prefix: prefix}, "", completionPage)
	if err != nil {
		return nil, err
	}
	for _, summary := range page.Graphs {
		if !qualified {
			summary.Graph = s.short(summary.Graph)
		}
		names = append(names, summary.Graph)
	}
	return names, nil
}

func taskNames(ctx context.Context, s *session, args []string, _ string) (names []string, _ error) {
	if len(args) == 0 {
		return nil, nil
	}
	page, err := s.ListTasks(ctx, args[0], graph.TaskFilter{}, "", graph.MaxPage)
	if err != nil {
		return nil, err
	}
	for _, entry := range page.Tasks {
		names = append(names, entry.Task)
	}
	return names, nil
}
