package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/rpc"
)

// Status asks every validator and then every follower of the newest epoch, once, and
// waits for them until ctx ends. An embedded client knows only its own node.
func (c *Client) Status(ctx context.Context) []Status {
	for {
		e := c.now()
		statuses := make([]Status, len(e.members))
		hints := func(s Status) bool { return s.Epoch > e.Epoch || errors.Is(s.Err, ErrWrongCluster) }
		askAll(ctx, e, e.members, func(ctx context.Context, i int, m *member) {
			if statuses[i] = m.status(ctx); hints(statuses[i]) {
				c.look(e) // at once, since another may be silent until ctx ends
			}
		})
		if slices.ContainsFunc(statuses, hints) || !slices.ContainsFunc(statuses, func(s Status) bool { return s.Ready }) {
			c.movesOn(ctx, e)
		}
		if !c.left(e) || ctx.Err() != nil {
			return statuses
		}
	}
}

func (m *member) status(ctx context.Context) Status {
	status, err := m.Status(ctx)
	if err != nil {
		return Status{Name: m.name, Role: m.role, Problem: err.Error(), Err: err}
	}
	s := *status
	s.Name, s.Role, s.Up = m.name, cmp.Or(m.role, s.Role), true
	return s
}

// Evidence gathers and verifies what the validators hold against one another, from the epoch of the client's
// cluster file on. It fails unless more than f answer, since those that lie will not accuse themselves.
func (c *Client) Evidence(ctx context.Context) (*equivocation.Dossier, error) {
	for c.movesOn(ctx, c.now()) { // a dossier does not tell that its holder is out of date
	}
	for {
		e := c.now()
		if dossier, err := evidenceIn(ctx, e); !c.left(e) || ctx.Err() != nil {
			return dossier, err
		}
	}
}

func evidenceIn(ctx context.Context, e *epoch) (*equivocation.Dossier, error) {
	dossiers := make([]*equivocation.Dossier, len(e.validators))
	var heard complaints
	var answers atomic.Int32
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	askAll(ctx, e, e.validators, func(ctx context.Context, i int, v *member) {
		dossier, err := v.Evidence(ctx)
		if err == nil {
			dossier = dossier.Since(e.lineage[0].Next.Epoch)
			err = dossier.Verify(e.lineage, e.set)
		}
		if err != nil {
			if text := err.Error(); len(text) > 3*rpc.ComplaintBytes { // it quotes the dossier
				err = fmt.Errorf("%.*s", rpc.ComplaintBytes, text)
			}
			heard.add(v.name, err)
			return
		}
		dossiers[i] = dossier
		if int(answers.Add(1)) == e.set.Quorum() {
			time.AfterFunc(shortestHedge, cancel) // the rest may never answer
		}
	})
	all := equivocation.NewDossier(e.lineage, nil, nil)
	for _, dossier := range dossiers {
		if dossier != nil {
			all.Merge(dossier)
		}
	}
	if len(all.Evidence) > 0 || all.Fork != nil {
		all.Handovers = e.lineage.Until(e.Epoch)
		return all, nil
	}
	if int(answers.Load()) >= e.enough {
		return all, nil
	}
	if err := heard.verdict(e); err != nil {
		return nil, err
	}
	return nil, heard.unknown(fmt.Errorf("%d of %d validators answered", answers.Load(), len(e.validators)))
}

func askAll(ctx context.Context, e *epoch, members []*member, question func(context.Context, int, *member)) {
	ctx, cancel := within(ctx, e.life)
	defer cancel()
	var asked sync.WaitGroup
	for i, m := range members {
		asked.Go(func() { question(ctx, i, m) })
	}
	asked.Wait()
}
