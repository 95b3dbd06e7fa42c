package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/qc"
)

// statusPatience is how long a validator has to say where it stands, so that a hung one holds nobody up.
const statusPatience = 2 * time.Second

type statusCall struct{ noArguments }

type statusView struct {
	Validators []client.Status `json:"validators"`
	Ready      int             `json:"ready"`
	Quorum     int             `json:"quorum"`
}

func (*statusCall) run(ctx context.Context, s scope) (any, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, statusPatience, noAnswer(statusPatience))
	defer cancel()
	v := statusView{Validators: s.client.Status(ctx)}
	cluster := s.client.Cluster() // which Status may have moved on
	v.Quorum = qc.Quorum(len(cluster.Validators))
	for _, member := range v.Validators {
		// Followers count for no quorum, whatever they say of themselves.
		if member.Ready && slices.ContainsFunc(cluster.Validators, func(v chain.Validator) bool { return v.Name == member.Name }) {
			v.Ready++
		}
	}
	return v, nil
}
