package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

// A consortium is a site whose members each have a folder from keygen: net/nodeN, of orgN.
type consortium struct {
	*site
	base int
}

func (c *consortium) address(offset int) string { return fmt.Sprint("127.0.0.1:", c.base+offset) }

// keygen returns the path of the card.
func (c *consortium) keygen(i int) string {
	var made keygenReport
	c.hsnode("keygen", "--json", "--dir", fmt.Sprint("net/node", i), "--name", fmt.Sprint("node", i), "--org", fmt.Sprint("org", i),
		"--peer-address", c.address(2*i), "--client-address", c.address(2*i+1)).exits(exitDone).decode(&made)
	return made.Card
}

func (c *consortium) copy(from, to string) {
	data, err := os.ReadFile(c.path(from))
	must(c.t, err)
	c.write(to, string(data))
}

// open starts a member with the genesis file.
func (c *consortium) open(i int) *process {
	c.copy("net/cluster.json", fmt.Sprintf("net/node%d/cluster.json", i))
	return c.node(i)
}

// found starts a cluster of n validators from their cards.
func (c *consortium) found(n int) {
	c.onFreePorts("started", func(base string) (nodes []*process) {
		c.base, _ = strconv.Atoi(base)
		genesis := []string{"genesis", "--out", "net/cluster.json"}
		for i := range n {
			genesis = append(genesis, c.keygen(i))
		}
		c.hsnode(genesis...).exits(exitDone)
		c.copy("net/node0/admin.key", "net/admin.key")
		for i := range n {
			nodes = append(nodes, c.open(i))
		}
		return nodes
	})
}

// member runs a command of hsnode member as the admin of an organisation.
func (c *consortium) member(org int, args ...string) *process {
	return c.hsnode(slices.Concat([]string{"member"}, args, []string{"--timeout", "80s", "--key", fmt.Sprintf("net/node%d/admin.key", org)})...)
}

// agreeTo has each of a bare quorum of organisations give the same command.
func (c *consortium) agreeTo(orgs []int, args ...string) {
	c.t.Helper()
	for i, org := range orgs {
		var r proposalReport
		p := c.member(org, append(args, "--json")...).exits(exitDone)
		if p.decode(&r); r.Votes != i+1 || r.InForce != (i == len(orgs)-1) {
			c.t.Fatalf("after %d approvals: %v", i+1, p)
		}
	}
}

// settles waits until so many validators sign, and so many followers follow, all in one epoch.
func (c *consortium) settles(epoch uint64, validators, followers int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint("all are ready in epoch ", epoch), func() bool {
		r := c.status()
		return len(r.Validators) == validators && len(r.Followers) == followers && !slices.ContainsFunc(slices.Concat(r.Validators, r.Followers),
			func(s client.Status) bool {
				return !s.Ready || s.Epoch != epoch || s.Signing != (s.Role == client.RoleValidator)
			})
	})
}

// underLoad has one client, of the genesis file, write until the returned function
// is called. That requires that every write took effect once, and can be read.
func (c *consortium) underLoad() (check func()) {
	agent, written := c.dial(), 0
	going, stop := context.WithCancel(c.t.Context())
	ended := make(chan error, 1)
	go func() {
		defer close(ended)
		for ; pause(going, 50*time.Millisecond); written++ {
			if run, err := agent.Submit(c.t.Context(), fmt.Sprint("load", written), graph.Task{ID: "t"}); err != nil || !run.Created {
				ended <- fmt.Errorf("write %d: %+v, %w", written, run, err)
				return
			}
		}
	}()
	return func() {
		stop()
		must(c.t, <-ended)
		found := 0
		for after, more := graph.Cursor(""), true; more; more = after != "" {
			page, err := agent.ListGraphs(c.t.Context(), graph.GraphFilter{}, after, 0)
			must(c.t, err)
			found, after = found+len(page.Graphs), page.Next
		}
		if found != written || written == 0 {
			c.t.Errorf("%d graphs were acknowledged, and %d are there", written, found)
		}
	}
}

func TestAClusterFromCardsChangesUnderAClientOfItsFirstFile(t *testing.T) {
	heavy(t)
	c := &consortium{site: newSite(t)}
	c.found(4)
	c.settles(1, 4, 0)
	check := c.underLoad()
	eventually(t, "a graph is there", func() bool {
		p := c.hsnode("receipt", "load0")
		<-p.exited
		c.write("old.json", p.stdout.String())
		return p.cmd.ProcessState.Success()
	})

	t.Log("a validator joins, by proposal and approval")
	card := c.keygen(4)
	c.nodes = append(c.nodes, c.open(4))
	var proposal proposalReport
	c.member(0, "add", card, "--json").exits(exitDone).decode(&proposal)
	c.member(1, "list").exits(exitDone).prints("add node4 of org4 as a validator, once it has caught up")
	c.member(1, "approve", proposal.ID.Short()).exits(exitUsage)
	c.member(1, "approve", proposal.ID.String()).exits(exitDone).prints("2 votes of the 3 needed")
	c.member(1, "withdraw", proposal.ID.String()).exits(exitDone).prints("1 vote of the 3 needed")
	c.member(2, "approve", proposal.ID.String()).exits(exitDone).prints("register org4/admin")
	c.member(3, "approve", proposal.ID.String()).exits(exitDone).prints("in force as epoch 2")
	c.settles(3, 5, 0)
	c.member(1, "add", card).exits(exitDone).prints("nothing to change")

	t.Log("a follower joins")
	c.agreeTo([]int{4, 0, 1, 2}, "add", c.keygen(5), "--follower")
	c.nodes = append(c.nodes, c.open(5))
	c.settles(4, 5, 1)
	c.member(5, "remove", "node0").exits(exitFailed).says("runs no validator")

	t.Log("a running validator gets new keys, and needs the old no more")
	c.hsnode("keygen", "--dir", "net/node1", "--rekey").exits(exitDone)
	c.agreeTo([]int{1, 2, 3, 4}, "rekey", "net/node1/card-2.json")
	c.settles(5, 5, 1)
	kill(c.nodes[1])
	must(t, os.Remove(c.path("net/node1/validator.key")))
	c.restart(1)
	c.settles(5, 5, 1)

	t.Log("a validator leaves")
	c.agreeTo([]int{0, 1, 2, 3}, "remove", "node0")
	c.settles(6, 4, 1)
	kill(c.nodes[0])

	t.Log("a validator moves, and a limit changes")
	c.agreeTo([]int{2, 3, 4}, "set", "node2", "--peer-address", c.address(12), "--client-address", c.address(13), "--limit", "request_bytes=4KiB")
	kill(c.nodes[2])
	c.member(1, "remove", "node3").exits(exitFailed).says("a quorum is 3: node2 is down")
	c.restart(2)
	c.settles(7, 4, 1)
	c.member(1, "set", "--machine", "graph/99").exits(exitFailed).says(`cannot run machine "graph/99"`)
	c.hsnode("complete", "load0", "t", "--token", "1", "--result", fmt.Sprintf("%05000d", 0)).exits(exitFailed).says("limit of 4096")
	check()

	t.Log("receipts cross the epochs")
	c.write("now.json", c.member(1, "export").exits(exitDone).stdout.String())
	c.hsnode("verify", "old.json").exits(exitDone).prints("of epoch 1")
	c.hsnode("verify", "old.json", "--cluster", "now.json").exits(exitFailed).says("hsnode receipt --reissue FILE")
	c.write("renewed.json", c.hsnode("receipt", "--reissue", "old.json").exits(exitDone).stdout.String())
	for _, file := range []string{"net/cluster.json", "now.json"} {
		c.hsnode("verify", "renewed.json", "--cluster", file).exits(exitDone).prints("of epoch 7")
	}
}

func TestALoneValidatorHandsItsClusterToAnother(t *testing.T) {
	heavy(t)
	c := &consortium{site: newSite(t)}
	c.found(1)
	c.settles(1, 1, 0)
	c.member(0, "remove", "node0").exits(exitFailed).says("lists 0 validators")
	c.member(0, "remove", "nobody").exits(exitFailed).says("no member")
	c.agreeTo([]int{0}, "add", c.keygen(1), "--follower")
	c.open(1)
	c.settles(2, 1, 1)
	c.agreeTo([]int{0}, "add", "net/node1/card.json")
	c.settles(4, 2, 0)
	c.agreeTo([]int{0, 1}, "remove", "node0")
	c.settles(5, 1, 0) // learnt from node0, which is all that the first file names

	t.Log("its name returns with new keys, and its organisation keeps its admin")
	c.write("net/cluster.json", c.member(1, "export").exits(exitDone).stdout.String())
	kill(c.nodes[0])
	c.member(1, "add", "net/node0/card.json").exits(exitFailed).says("make new keys")
	must(t, os.RemoveAll(c.path("net/node0")))
	p := c.member(1, "add", c.keygen(0)).exits(exitDone)
	p.says("admin is left out")
	p.prints("fence 1")
	c.open(0)
	c.settles(7, 2, 0)
}
