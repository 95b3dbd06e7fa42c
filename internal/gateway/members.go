package gateway

import (
	"context"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/textfile"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/qc"
)

type clusterCall struct{ noArguments }

// run first reads through the log, which is how the client learns of a new epoch.
func (*clusterCall) run(ctx context.Context, s scope) (any, error) {
	_, err := s.client.Whoami(ctx)
	return s.client.Cluster(), err
}

type membersCall struct{ noArguments }

type membersView struct {
	*membership.State
	// Draft is a proposal that changes nothing, for the caller to edit.
	Draft *chain.Cluster `json:"draft"`
}

func (*membersCall) run(ctx context.Context, s scope) (any, error) {
	state, err := s.client.Members(ctx)
	if err != nil {
		return nil, err
	}
	return membersView{state, state.Next(s.client.Cluster())}, nil
}

type proposeCall struct {
	upload

	next *chain.Cluster
}

// parseDraft is not [chain.ParseCluster], which wants the start that an epoch gets only when it is accepted.
func parseDraft(data []byte) (*chain.Cluster, error) {
	next := new(chain.Cluster)
	return next, textfile.JSON(data, chain.Version, next)
}

func (c *proposeCall) check() (err error) {
	c.next, err = parseFile(&c.upload, parseDraft)
	return err
}

func (c *proposeCall) run(ctx context.Context, s scope) (any, error) {
	// The cluster's own refusal would not say what is wrong.
	if err := membership.Check(c.next); err != nil {
		return nil, describeOr(codeBadRequest, err)
	}
	return s.client.Propose(ctx, c.next)
}

// A proposalRef names a proposal.
type proposalRef struct {
	ID qc.Hash `json:"id"`
}

func (r proposalRef) check() error { return need("id", r.ID) }

type approveCall struct{ proposalRef }

func (c *approveCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.Approve(ctx, c.ID)
}

type withdrawCall struct{ proposalRef }

func (c *withdrawCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.Withdraw(ctx, c.ID)
}
