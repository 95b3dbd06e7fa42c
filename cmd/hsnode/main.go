package main

import (
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
)

func main() { os.Exit(newApp().execute(os.Args[1:])) }

// An app is one invocation: its streams, and the flags that all commands take.
type app struct {
	stdin  io.Reader
	stdout *checkedWriter
	stderr *console

	clusterFile, keyFile string
	timeout              time.Duration
	json                 bool
}

func newApp() *app {
	return &app{stdin: os.Stdin, stdout: &checkedWriter{w: os.Stdout}, stderr: newConsole(os.Stderr)}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "hsnode",
		Short: "Commit task graphs through validators that need not trust one another",
		Long: `hsnode commits task graphs through validators that need not trust one another.
They keep one record of which tasks exist, who holds each, and how it ended.

Exit status: 0 done, 1 refused or failed, 2 wrong usage, 3 outcome unknown or
cluster unreachable (safe to repeat).`,
		Example: `  # See it work, on a cluster that is thrown away afterwards.
  hsnode run examples/release.json

  # Keep a cluster running. It prints two export lines for a second terminal.
  hsnode dev

  # In that terminal:
  hsnode submit examples/release.json
  hsnode work --queue '*' --until release -- printenv HSNODE_TASK
  hsnode get release announce`,
		Version:       readVersion().Version,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if a.timeout <= 0 {
				return usagef("--timeout is %v: it must be above zero, as in 30s", a.timeout)
			}
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.clusterFile, "cluster", "", "the cluster `FILE` (default $"+clusterVariable+")")
	flags.StringVar(&a.keyFile, "key", "", "your agent's key `FILE` (default $"+keyVariable+")")
	flags.DurationVar(&a.timeout, "timeout", 30*time.Second, "how long to wait for the cluster to answer")
	flags.BoolVar(&a.json, "json", false, "print JSON")

	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Try it", a.runCommand(), a.devCommand())
	group("Graphs", a.submitCommand(), a.getCommand(), a.listCommand(), a.watchCommand(), a.addCommand(), a.cancelCommand(), a.rerunCommand(), a.deleteCommand())
	group("Workers", a.workCommand(), a.claimCommand(), a.completeCommand(), a.failCommand(), a.renewCommand(), a.checkpointCommand(), a.parentsCommand(), a.gatewayCommand())
	group("Organisations", a.agentCommand(), a.usageCommand())
	group("Proofs", a.receiptCommand(), a.verifyCommand(), a.evidenceCommand())
	group("Validators", a.initCommand(), a.startCommand(), a.statusCommand(), a.backupCommand(), a.restoreCommand(), a.recoverCommand())
	group("Membership", a.keygenCommand(), a.genesisCommand(), a.memberCommand())
	root.AddCommand(a.versionCommand())
	a.addCompletions(root)
	return root
}
