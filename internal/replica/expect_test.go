package replica_test

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

type packet struct {
	from, to int
	message.Message
}

// A match picks packets.
type match func(packet) bool

func anything(packet) bool { return true }

func is[T message.Message](p packet) bool {
	_, ok := p.Message.(T)
	return ok
}

func from(ids ...int) match { return func(p packet) bool { return slices.Contains(ids, p.from) } }

func to(ids ...int) match { return func(p packet) bool { return slices.Contains(ids, p.to) } }

// across matches the packets between a group and all others.
func across(ids ...int) match { return func(p packet) bool { return from(ids...)(p) != to(ids...)(p) } }

// signing matches the sender's own signatures of a kind, in the given views or in any.
func signing(kind qc.Kind, views ...uint64) match {
	return func(p packet) bool {
		s := shareOf(p.Message)
		return s != nil && s.Signer == p.from && s.Kind == kind && (len(views) == 0 || slices.Contains(views, s.View))
	}
}

func (m match) and(other match) match { return func(p packet) bool { return m(p) && other(p) } }

func (m match) or(other match) match { return func(p packet) bool { return m(p) || other(p) } }

func shareOf(m message.Message) *qc.Share {
	switch m := m.(type) {
	case *qc.Share:
		return m
	case *consensus.Proposal:
		return m.Signature
	case *consensus.Timeout:
		return m.Share
	}
	return nil
}

// sent returns the logged packets that match.
func (c *cluster) sent(m match) []packet {
	return slices.DeleteFunc(slices.Clone(c.log), func(p packet) bool { return !m(p) })
}

// proposed returns the block that a running leader proposed in a view.
func (c *cluster) proposed(view uint64) *chain.Block {
	c.Helper()
	return c.wantSent("a proposal", signing(qc.Proposal, view).and(is[*consensus.Proposal])).(*consensus.Proposal).Block
}

func (c *cluster) want(what string, got, want any) {
	c.Helper()
	if !reflect.DeepEqual(got, want) {
		c.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func (c *cluster) wantAtMost(what string, got, limit int) {
	c.Helper()
	if got > limit {
		c.Fatalf("%s: got %d, want at most %d", what, got, limit)
	}
}

func (c *cluster) wantError(what string, got, want error) {
	c.Helper()
	if !errors.Is(got, want) {
		c.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// wantSent returns the last logged message that matches.
func (c *cluster) wantSent(what string, m match) message.Message {
	c.Helper()
	found := c.sent(m)
	if len(found) == 0 {
		c.Fatalf("nobody sent %s", what)
	}
	return found[len(found)-1].Message
}

func (c *cluster) wantNone(what string, m match) {
	c.Helper()
	if found := c.sent(m); len(found) > 0 {
		c.Fatalf("validator %d sent %s to %d: %T%+v", found[0].from, what, found[0].to, found[0].Message, found[0].Message)
	}
}

// wantAll requires the same of every running validator.
func wantAll[T any](c *cluster, what string, got func(*node) T, want T) {
	c.Helper()
	for _, v := range c.running() {
		if !reflect.DeepEqual(got(v), want) {
			c.Fatalf("%s of validator %d: got %+v, want %+v", what, v.id, got(v), want)
		}
	}
}

func (c *cluster) wantHeight(height int) {
	c.Helper()
	wantAll(c, "applied height", (*node).height, height)
}

// wantRan requires that every running validator has run each request once.
func (c *cluster) wantRan(requests ...*chain.Request) {
	c.Helper()
	for _, request := range requests {
		wantAll(c, "runs of a request", func(v *node) int { return v.ran(request) }, 1)
	}
}

func (c *cluster) wantNoHalt() {
	c.Helper()
	wantAll(c, "halt", (*node).halted, false)
}

// wantSilence requires that, once receipts are made, validators store nothing and send only their status.
func (c *cluster) wantSilence() {
	c.Helper()
	writes := func() (total int) {
		for _, v := range c.nodes {
			total += len(v.journal)
		}
		return total
	}
	before := writes()
	c.run(time.Second)
	c.log = nil
	c.run(aWhile)
	c.wantNone("more than its status", func(p packet) bool { return !is[*message.Status](p) })
	c.want("writes to disk while idle", writes()-before, 0)
	wantAll(c, "idleness", (*node).idle, true)
}

func (v *node) height() int  { return len(v.applied) }
func (v *node) view() int    { return int(v.Status().View) }
func (v *node) idle() bool   { return v.Status().Idle }
func (v *node) halted() bool { return v.Status().Halt != nil }
func (v *node) holds() int   { return len(v.Status().Holds) }
func (v *node) checks() int  { return v.pairings.Checks() }

// An accusation is what a piece of evidence says.
type accusation struct {
	culprit int
	kind    qc.Kind
}

// accusations lists the validator's evidence, after checking it as a stranger would.
func (v *node) accusations() []accusation {
	var list []accusation
	for _, e := range v.Status().Evidence {
		if err := e.Verify(v.c.set); err != nil {
			v.c.Fatalf("validator %d keeps evidence that convinces nobody: %v", v.id, err)
		}
		list = append(list, accusation{e.Culprit(), e.A.Kind})
	}
	slices.SortFunc(list, func(a, b accusation) int { return 8*(a.culprit-b.culprit) + int(a.kind) - int(b.kind) })
	return list
}

func (c *cluster) wantAccused(list ...accusation) {
	c.Helper()
	wantAll(c, "evidence", (*node).accusations, list)
}
