package page

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/qc"
)

// statusPatience keeps a hung validator from holding up the news of the others.
const statusPatience = 2 * time.Second

type statusView struct {
	Cluster    string          `json:"cluster"`
	Epoch      uint64          `json:"epoch"`
	Quorum     int             `json:"quorum"`
	Validators []client.Status `json:"validators"`
}

func (p *Page) status(ctx context.Context, _ url.Values) (any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, statusPatience, errors.New("it does not answer"))
	defer cancel()
	validators := p.client.Status(ctx)
	cluster := p.client.Cluster() // which Status may have moved on
	return statusView{cluster.ID.Short(), cluster.Epoch, qc.Quorum(len(cluster.Validators)), validators}, nil
}

func (p *Page) evidence(ctx context.Context, _ url.Values) (any, error) {
	return p.client.Evidence(ctx)
}
