package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/registry"
)

type receiptCall struct{ subjectRef }

func (c *receiptCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.Receipt(ctx, c.Graph, string(c.Task))
}

// parseFile reads the file of a call.
func parseFile[T any](u *upload, parse func([]byte) (*T, error)) (*T, error) {
	if err := u.check(); err != nil {
		return nil, err
	}
	parsed, err := parse(u.File)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	return parsed, nil
}

type verifyCall struct {
	upload

	receipt *chain.Receipt
}

func (c *verifyCall) check() (err error) {
	c.receipt, err = parseFile(&c.upload, chain.ParseReceipt)
	return err
}

// A proofView is what a verified receipt proves.
type proofView struct {
	Verified bool      `json:"verified"`
	Cluster  qc.Hash   `json:"cluster"`
	Epoch    uint64    `json:"epoch"`
	Height   uint64    `json:"height"`
	Time     time.Time `json:"time"`
	Signers  []string  `json:"signers"`
	Results  []any     `json:"results"`
}

func (c *verifyCall) run(_ context.Context, s scope) (any, error) {
	cluster := s.client.Cluster()
	set, err := cluster.Set()
	if err != nil {
		return nil, err
	}
	r := c.receipt
	if err := r.Verify(set); err != nil {
		return nil, problemf(codeUnproven, "it proves nothing: %v", err)
	}
	if r.Outcome.Status != chain.Ran {
		return nil, problemf(codeUnproven, "it is genuine, but of a request that did not run (%v)", r.Outcome.Status)
	}
	proof := proofView{
		Verified: true, Cluster: cluster.ID, Epoch: r.Attestation.Epoch,
		Height: r.Entry.Height, Time: time.Unix(0, r.Entry.Time).UTC(),
		Signers: cluster.Names(qc.Bitmap(r.Attestation.Signers).List()), Results: make([]any, len(r.Outcome.Results)),
	}
	for i, encoded := range r.Outcome.Results {
		if proof.Results[i], err = viewResult(encoded); err != nil {
			return nil, problemf(codeUnproven, "it is genuine, but holds a result that this build cannot read: %v", err)
		}
	}
	return proof, nil
}

// viewResult returns a result, or a refusal, as the route for its operation would.
func viewResult(encoded []byte) (any, error) {
	decode := graph.DecodeResult
	if registry.Owns(encoded) {
		decode = registry.DecodeResult
	}
	result, err := decode(encoded)
	_, byGraph := errors.AsType[*graph.Error](err)
	if _, byRegistry := errors.AsType[*registry.Error](err); byGraph || byRegistry {
		return failure{describe(err)}, nil
	}
	switch result := result.(type) {
	case *graph.TaskInfo:
		return viewTask(result), nil
	case *graph.Claims:
		v := claimsView{make([]claimView, len(result.Claims))}
		for i := range result.Claims {
			v.Claims[i] = viewClaim(&result.Claims[i])
		}
		return v, nil
	case *graph.Parents:
		v := parentsView{make([]parentView, len(result.Parents)), string(result.Next)}
		for i, parent := range result.Parents {
			v.Parents[i] = viewParent(parent)
		}
		return v, nil
	}
	return result, err
}

type evidenceCall struct{ noArguments }

func (*evidenceCall) run(ctx context.Context, s scope) (any, error) { return s.client.Evidence(ctx) }

type verifyEvidenceCall struct {
	upload

	dossier *equivocation.Dossier
}

func (c *verifyEvidenceCall) check() (err error) {
	c.dossier, err = parseFile(&c.upload, equivocation.ParseDossier)
	return err
}

func (c *verifyEvidenceCall) run(_ context.Context, s scope) (any, error) {
	if err := c.dossier.Verify(chain.Lineage{{Next: s.client.Cluster()}}); err != nil {
		return nil, problemf(codeUnproven, "it proves nothing: %v", err)
	}
	if len(c.dossier.Evidence) == 0 && c.dossier.Fork == nil {
		return nil, problemf(codeUnproven, "it holds no evidence")
	}
	return c.dossier, nil
}
