package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/internal/durable"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/qc"
)

func addressFlags(command *cobra.Command, peer, client *string) {
	command.Flags().StringVar(peer, "peer-address", "", "the `HOST:PORT` at which other members reach it")
	command.Flags().StringVar(client, "client-address", "", "the `HOST:PORT` at which agents reach it")
}

// reachable refuses address flags that say where to listen, which is of no use to those who dial.
func reachable(command *cobra.Command) error {
	for _, name := range []string{"peer-address", "client-address"} {
		address := command.Flag(name).Value.String()
		if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified() || port == "0") {
			return usagef("--%s is %q, which nobody can dial: name the host and port that others reach. Where to listen goes in settings.toml", name, address)
		}
	}
	return notEmpty(command, "peer-address", "client-address")
}

func (a *app) keygenCommand() *cobra.Command {
	var dir, adminFile string
	var details card.Details
	var rekey bool
	command := &cobra.Command{
		Use:   "keygen --dir DIR {--name NAME --org ORG --peer-address A --client-address A | --rekey}",
		Short: "Write one validator's folder, and its public card",
		Long: `Write a validator's folder, on the machine that will run it. Nothing is ever overwritten.

  DIR/validator.key  its keys
  DIR/settings.toml  its settings, which look for the cluster file in DIR/cluster.json
  DIR/admin.key      your organisation's admin; keep it wherever you run hsnode
  DIR/card.json      all that others need, for 'hsnode genesis' or 'hsnode member add'

An organisation's further validators name the first one's admin with --admin-key.
--rekey adds the next key to a folder, and writes a card for 'hsnode member rekey'.`,
		Example: `  hsnode keygen --dir acme1 --name acme1 --org acme --peer-address 10.0.0.1:7300 --client-address 10.0.0.1:7301
  hsnode keygen --dir acme1 --rekey`,
		Args: arguments(),
		PreRunE: func(command *cobra.Command, _ []string) error {
			err := cmp.Or(need(command, "dir", "name the validator's folder"), notEmpty(command, "admin-key"), reachable(command))
			if rekey {
				return cmp.Or(err, without(command, "--rekey", "name", "org", "admin-key"))
			}
			return cmp.Or(err, need(command, "name", "name the validator"), need(command, "org", "name your organisation"),
				need(command, "peer-address", "say where other members reach it, as HOST:PORT"),
				need(command, "client-address", "say where agents reach it, as HOST:PORT"))
		},
		RunE: func(*cobra.Command, []string) error {
			var made *home.Made
			var err error
			next := fmt.Sprintf("Send the card to the others, and put the cluster file in %s.", word(filepath.Join(dir, home.ClusterFile)))
			if rekey {
				made, err = home.Rekey(dir, home.Addresses{Peer: details.PeerAddress, Client: details.ClientAddress})
				next = "Propose it with 'hsnode member rekey'. Keep the old key until the new one is in force."
			} else {
				made, err = home.Keygen(dir, details, adminFile)
			}
			if err != nil {
				return err
			}
			a.stderr.say("%s", next)
			v := made.Card.Member
			return a.print(keygenReport{v.Name, v.Org, card.Fingerprint(v), made.CardFile, made.KeyFile, made.AdminFile, made.Card.Admin})
		},
	}
	flags := command.Flags()
	flags.StringVar(&dir, "dir", "", "the validator's `DIR`")
	flags.StringVar(&details.Name, "name", "", "the validator's `NAME`")
	flags.StringVar(&details.Org, "org", "", "your organisation's name, `ORG`")
	addressFlags(command, &details.PeerAddress, &details.ClientAddress)
	flags.StringVar(&adminFile, "admin-key", "", "use the admin's key in `KEYFILE`, and make none")
	flags.BoolVar(&rekey, "rekey", false, "add the next key to the folder")
	return command
}

type keygenReport struct {
	Name        string    `json:"name"`
	Org         string    `json:"org"`
	Fingerprint string    `json:"fingerprint"`
	Card        string    `json:"card"`
	Key         string    `json:"key"`
	AdminKey    string    `json:"admin_key,omitempty"`
	Admin       chain.Hex `json:"admin,omitempty"`
}

func (r keygenReport) String() string {
	text := fmt.Sprintf("%s of %s has the fingerprint %s", r.Name, r.Org, r.Fingerprint) +
		detail("card", "%s (public)", word(r.Card)) + detail("key", "%s", word(r.Key))
	if r.AdminKey != "" {
		text += detail("admin", "%s, whose public key is %x", word(r.AdminKey), []byte(r.Admin))
	}
	return text
}

func (a *app) genesisCommand() *cobra.Command {
	var out, machine string
	var limits []string
	command := &cobra.Command{
		Use:   "genesis CARD... --out FILE",
		Short: "Join validators' cards into the file of a new cluster",
		Long: `Check the cards that 'hsnode keygen' wrote, and join them into a cluster file.
The same cards and flags, in any order, give the same file. So every organisation
can run this itself and compare the digest: nobody has to be trusted to do it.`,
		Example: `  hsnode genesis cards/*.json --out cluster.json
  hsnode genesis cards/*.json --out cluster.json --limit retention=168h --limit org_bytes=16GiB`,
		RunE: func(command *cobra.Command, args []string) error {
			base := chain.Cluster{Epoch: 1, Machine: machine, Limits: chain.DefaultLimits()}
			if err := cmp.Or(arguments("CARD")(command, args[:min(1, len(args))]),
				need(command, "out", "name the cluster file, as in --out cluster.json"), notEmpty(command, "machine"), setLimits(&base.Limits, limits)); err != nil {
				return err
			}
			cards, err := card.LoadAll(args)
			if err != nil {
				return err
			}
			if i := slices.IndexFunc(cards, func(c *card.Card) bool { return len(c.Admin) == 0 }); i >= 0 {
				return fmt.Errorf("%s is the card of a re-key, and names no admin: a new cluster takes those of new folders", word(args[i]))
			}
			cluster, err := card.Join(base, cards)
			if err != nil {
				return err
			}
			if err := writeCluster(out, cluster); err != nil {
				return err
			}
			a.stderr.say("Compare the digest with the other organisations. Then copy the file into each validator's folder, as %s.", home.ClusterFile)
			return a.print(genesisReport{out, cluster.ID, cluster.Digest(), qc.Quorum(len(cards)), memberEntries(cluster)})
		},
	}
	command.Flags().StringVar(&out, "out", "", "write the cluster file to `FILE`")
	command.Flags().StringVar(&machine, "machine", graph.Version, "run the state machine `NAME`; one of your own takes validators that embed it")
	limitFlag(command, &limits)
	return command
}

// writeCluster writes a cluster file, unless the very same is there. It replaces no other.
func writeCluster(path string, cluster *chain.Cluster) error {
	text, err := home.ClusterText(cluster)
	if err != nil {
		return err
	}
	if err = durable.Create(path, text, 0o644); !errors.Is(err, fs.ErrExist) {
		return err
	}
	if there, err := os.ReadFile(path); err != nil || bytes.Equal(there, text) {
		return err
	}
	return fmt.Errorf("%s exists and differs from the file that these cards make, whose digest is %s: it is never overwritten", word(path), cluster.Digest())
}

type genesisReport struct {
	File    string        `json:"cluster"`
	ID      qc.Hash       `json:"id"`
	Digest  qc.Hash       `json:"digest"`
	Quorum  int           `json:"quorum"`
	Members []memberEntry `json:"members"`
}

func (r genesisReport) String() string {
	return fmt.Sprintf("%s\n\n%s holds a cluster of %s; a quorum is %d", memberTable(r.Members), word(r.File), count(len(r.Members), "validator"), r.Quorum) +
		detail("digest", "%s", r.Digest)
}
