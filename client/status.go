package client

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/rpc"
)

// Status asks every validator that the client knows, once, and waits for them until
// ctx ends. An embedded client knows only its own.
func (c *Client) Status(ctx context.Context) []Status {
	statuses := make([]Status, len(c.validators))
	c.askAll(ctx, func(ctx context.Context, i int, v validator) {
		status, err := v.Status(ctx)
		if err != nil {
			statuses[i] = Status{Name: v.name, Problem: err.Error(), Err: err}
			return
		}
		statuses[i] = *status
		statuses[i].Name, statuses[i].Up = v.name, true
	})
	return statuses
}

// Evidence gathers and verifies what the validators hold against one another. It
// fails unless more than f answer, since those that lie will not accuse themselves.
func (c *Client) Evidence(ctx context.Context) (*equivocation.Dossier, error) {
	dossiers := make([]*equivocation.Dossier, len(c.validators))
	lineage, set := c.current()
	var heard complaints
	var answers atomic.Int32
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.askAll(ctx, func(ctx context.Context, i int, v validator) {
		dossier, err := v.Evidence(ctx)
		if err == nil {
			err = dossier.Verify(lineage, set)
		}
		if err != nil {
			if text := err.Error(); len(text) > 3*rpc.ComplaintBytes { // it quotes the dossier
				err = fmt.Errorf("%.*s", rpc.ComplaintBytes, text)
			}
			heard.add(v.name, err)
			return
		}
		dossiers[i] = dossier
		if int(answers.Add(1)) == c.set().Quorum() {
			time.AfterFunc(shortestHedge, cancel) // the rest may never answer
		}
	})
	all := equivocation.NewDossier(lineage, nil, nil)
	for _, dossier := range dossiers {
		if dossier != nil {
			all.Merge(dossier)
		}
	}
	if int(answers.Load()) >= c.enough() || len(all.Evidence) > 0 || all.Fork != nil {
		return all, nil
	}
	if err := heard.verdict(c); err != nil {
		return nil, err
	}
	return nil, heard.unknown(fmt.Errorf("%d of %d validators answered", answers.Load(), len(c.validators)))
}

// enough is how many of the client's validators must include an honest one.
func (c *Client) enough() int {
	if !c.remote {
		return 1
	}
	return c.set().Faulty() + 1
}

func (c *Client) askAll(ctx context.Context, question func(context.Context, int, validator)) {
	ctx, cancel := c.bound(ctx)
	defer cancel()
	var asked sync.WaitGroup
	for i, v := range c.validators {
		asked.Go(func() { question(ctx, i, v) })
	}
	asked.Wait()
}
