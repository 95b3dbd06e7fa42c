package main

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/membership"
)

// amended returns a file of four validators, and a copy after a change.
func amended(change func(*chain.Cluster)) (now, next *chain.Cluster) {
	state := &membership.State{Cluster: chaintest.Real(4).File}
	now, next = state.Next(nil), state.Next(nil)
	change(next)
	return now, next
}

func TestEveryChangeIsPutIntoWords(t *testing.T) {
	cases := map[string]func(*chain.Cluster){
		"remove node3 of org3":                     func(c *chain.Cluster) { unseat(c, "node3") },
		"add x of y as a follower":                 func(c *chain.Cluster) { c.Followers = []chain.Validator{{Name: "x", Org: "y"}} },
		"make node3 a follower":                    func(c *chain.Cluster) { c.Validators, c.Followers = c.Validators[:3], c.Validators[3:] },
		"fence the keys of node1":                  func(c *chain.Cluster) { c.Validators[1].BLSKey = nil },
		"fence the keys of node2":                  func(c *chain.Cluster) { c.Validators[2].Key = nil },
		`node0 from 127.0.0.1:7000 to "\x1b[2J:1"`: func(c *chain.Cluster) { c.Validators[0].PeerAddress = "\x1b[2J:1" },
		"client address of node0":                  func(c *chain.Cluster) { c.Validators[0].ClientAddress = "h:1" },
		"change the order":                         func(c *chain.Cluster) { slices.Reverse(c.Validators) },
		`to "two\nlines"`:                          func(c *chain.Cluster) { c.Machine = "two\nlines" },
		"y/x as admin: public key 0a, capabilities gpu": func(c *chain.Cluster) {
			c.Agents = []chain.Agent{{Name: "x", Org: "y", Role: chain.Admin, Key: chain.Hex{10}, Capabilities: []string{"gpu"}}}
		},
	}
	for i := range reflect.TypeFor[chain.Limits]().NumField() {
		name := reflect.TypeFor[chain.Limits]().Field(i).Tag.Get("json")
		cases["the limit "+name+" from"] = func(c *chain.Cluster) { reflect.ValueOf(&c.Limits).Elem().Field(i).SetInt(7) }
	}
	for want, change := range cases {
		if got := changes(amended(change)); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestAChangeThatLeavesNoQuorumIsRefused(t *testing.T) {
	upgrade := func(c *chain.Cluster) { c.Machine = "test/2" }
	move := func(c *chain.Cluster) { c.Validators[0].PeerAddress = "h:1" }
	for _, test := range []struct {
		// states has a letter for each validator: up, down, halted, not signing, or up with an old build.
		states string
		change func(*chain.Cluster)
		want   string
	}{
		{"uuud", func(c *chain.Cluster) { unseat(c, "node3") }, "<nil>"},
		{"uuud", func(c *chain.Cluster) { unseat(c, "node0") }, "2 of 3 validators could vote, and a quorum is 3: node3 is down"},
		{"uuhn", func(*chain.Cluster) {}, "node2 is down, node3 is not signing"},
		{"uuuu", move, "<nil>"},
		{"uuud", move, "node0 has yet to move"},
		{"uuuo", upgrade, "<nil>"},
		{"uuoo", upgrade, `node2 cannot run machine "test/2"`},
	} {
		var statuses []client.Status
		for i, state := range test.states {
			s := client.Status{Name: fmt.Sprint("node", i), Up: state != 'd', Halted: state == 'h', Signing: state != 'n'}
			if state != 'o' {
				s.Machines = []string{"test/2"}
			}
			statuses = append(statuses, s)
		}
		now, next := amended(test.change)
		if got := fmt.Sprint(viable(now, next, statuses)); !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s, want %s", test.states, got, test.want)
		}
	}
}
