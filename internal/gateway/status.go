package gateway

import (
	"context"
	"time"

	"github.com/hotgraph/hotgraph/client"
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
	set, err := s.client.Cluster().Set()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, statusPatience, noAnswer(statusPatience))
	defer cancel()
	v := statusView{Validators: s.client.Status(ctx), Quorum: set.Quorum()}
	for _, validator := range v.Validators {
		if validator.Ready && validator.Role == client.RoleValidator {
			v.Ready++
		}
	}
	return v, nil
}
