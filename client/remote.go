package client

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// The most that is read of a validator's answers.
const (
	statusBytes   = 64 << 10
	evidenceBytes = 64 << 20
)

// remote is a validator across the network. Nothing that it returns is trusted.
type remote struct {
	*rpc.Link
	address     string
	key         ed25519.PrivateKey
	answerBytes int
}

// newRemote returns a backend whose connections close when life ends.
func newRemote(life context.Context, v chain.Validator, key ed25519.PrivateKey, answerBytes int) (*remote, error) {
	link, err := rpc.NewLink(life, v.ClientAddress, key, ed25519.PublicKey(v.Key))
	if err != nil {
		return nil, fmt.Errorf("validator %q: %w", v.Name, err)
	}
	return &remote{link, v.ClientAddress, key, answerBytes + rpc.ProofBytes}, nil
}

func (r *remote) Do(ctx context.Context, request *chain.Request, _ bool) (*chain.Receipt, error) {
	return asReceipt(r.Send(ctx, http.MethodPost, rpc.PathRequest, request, r.answerBytes))
}

func (r *remote) Reissue(ctx context.Context, old *chain.Receipt) (*chain.Receipt, error) {
	body, err := old.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return asReceipt(r.Exchange(ctx, http.MethodPost, rpc.PathReissue, body, len(body)+rpc.ProofBytes))
}

func asReceipt(body []byte, err error) (*chain.Receipt, error) {
	if err != nil {
		return nil, err
	}
	receipt := new(chain.Receipt)
	return receipt, receipt.UnmarshalBinary(body)
}

func (r *remote) Read(ctx context.Context, op, unlike []byte) ([]byte, error) {
	return r.Exchange(ctx, http.MethodPost, rpc.PathRead, wire.AppendBytes(wire.AppendBytes(nil, op), unlike), r.answerBytes)
}

func (r *remote) Status(ctx context.Context) (*Status, error) {
	body, err := r.Exchange(ctx, http.MethodGet, rpc.PathStatus, nil, statusBytes)
	if err != nil {
		return nil, err
	}
	status := new(Status)
	if err := json.Unmarshal(body, status); err != nil {
		return nil, fmt.Errorf("its status is malformed: %w", err)
	}
	status.Role, status.Condition, status.Problem = rpc.Printable(status.Role), rpc.Printable(status.Condition), rpc.Printable(status.Problem)
	status.Leader = rpc.Printable(status.Leader)
	for _, names := range [][]string{status.Culprits, status.Machines} {
		for i, name := range names {
			names[i] = rpc.Printable(name)
		}
	}
	return status, nil
}

func (r *remote) Evidence(ctx context.Context) (*equivocation.Dossier, error) {
	body, err := r.Exchange(ctx, http.MethodGet, rpc.PathEvidence, nil, evidenceBytes)
	if err != nil {
		return nil, err
	}
	return equivocation.ParseDossier(body)
}

func (r *remote) Epochs(ctx context.Context, after uint64) ([]*chain.Handover, error) {
	return rpc.FetchEpochs(ctx, r.address, r.key, after)
}
