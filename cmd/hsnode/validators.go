package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph"
	"github.com/hotgraph/hotgraph/internal/home"
)

// maxLocalValidators is how many fit on the hundred ports of a loopback cluster.
const maxLocalValidators = 50

func validatorsFlag(command *cobra.Command, n *int) {
	command.Flags().IntVar(n, "validators", 4, "the cluster has `N` validators, of which fewer than a third may lie")
}

func initFlags(command *cobra.Command, options *hotgraph.InitOptions) {
	validatorsFlag(command, &options.Validators)
	command.Flags().IntVar(&options.BasePort, "base-port", home.DefaultBasePort, "use loopback ports from `PORT` to PORT+99")
}

func checkInit(options hotgraph.InitOptions) error {
	if _, err := home.Loopback(options.Validators, options.BasePort); err != nil {
		return exitError{err, exitUsage}
	}
	return nil
}

func (a *app) initCommand() *cobra.Command {
	var dir string
	var options hotgraph.InitOptions
	command := &cobra.Command{
		Use:   "init --dir DIR",
		Short: "Write the keys and settings of a cluster on this machine",
		Long: `Write a cluster on loopback ports into DIR. Nothing is ever overwritten.

  DIR/cluster.json        who the validators are; it holds no secret
  DIR/node0/ ...          each validator's keys and settings, and later its data/
  DIR/admin.key           an agent that may do everything in the first organisation, org0
  DIR/admin-org1.key ...  the same for each other validator's organisation`,
		Example: `  hsnode init --dir net
  hsnode init --dir net7 --validators 7 --base-port 7400`,
		Args: arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			if err := cmp.Or(need(command, "dir", "name a folder for the cluster, as in --dir net"), checkInit(options)); err != nil {
				return err
			}
			if err := hotgraph.Init(dir, options); err != nil {
				return err
			}
			a.stderr.say("Wrote a cluster of %s. Start each with 'hsnode start --dir %s',\nor all with 'hsnode dev --dir %s'.\n%s Clients need:",
				count(options.Validators, "validator"), shellWord(filepath.Join(dir, "node0")), shellWord(dir), adminKeysText(options.Validators))
			return a.printExports(dir, "")
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "the `DIR` to write to")
	initFlags(command, &options)
	return command
}

// adminKeysText says whose keys a cluster of n validators comes with.
func adminKeysText(n int) string {
	text := home.AdminKeyFile + " is the admin of org0"
	if n > 1 {
		text += ", " + home.AdminKeyOf(1) + " that of org1"
	}
	if n > 2 {
		text += ", and so on"
	}
	return text + "."
}

type exportsReport struct {
	Cluster string `json:"cluster"`
	Key     string `json:"key"`
	Page    string `json:"page,omitempty"`
}

func (r exportsReport) String() string {
	return fmt.Sprintf("export %s=%s\nexport %s=%s", clusterVariable, shellWord(r.Cluster), keyVariable, shellWord(r.Key))
}

func (a *app) printExports(dir, page string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	return a.print(exportsReport{filepath.Join(dir, home.ClusterFile), filepath.Join(dir, home.AdminKeyFile), page})
}

var plainPath = regexp.MustCompile(`^[\pL\pN/._-]+$`)

// shellWord returns a path as one word of a POSIX shell.
func shellWord(path string) string {
	if plainPath.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
