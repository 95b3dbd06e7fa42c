package gateway

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/membership"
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

func unproven(err error) error { return problemf(codeUnproven, "it proves nothing: %v", err) }

// A receiptFile is the body of a call.
type receiptFile struct {
	upload

	receipt *chain.Receipt
}

func (f *receiptFile) check() (err error) {
	f.receipt, err = parseFile(&f.upload, chain.ParseReceipt)
	return err
}

type reissueCall struct{ receiptFile }

func (c *reissueCall) run(ctx context.Context, s scope) (any, error) {
	receipt, err := s.client.Reissue(ctx, c.receipt)
	if errors.Is(err, client.ErrRejected) {
		return nil, problemf(codeUnproven, "%v", err)
	}
	return receipt, err
}

type verifyCall struct{ receiptFile }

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
	r := c.receipt
	// Only the newest epoch is trusted: keys that have been replaced may have leaked since.
	cluster, err := r.VerifyFrom(s.client.Cluster())
	if errors.Is(err, chain.ErrSuperseded) {
		return nil, problemf(codeSuperseded, "%v: %sreissue gets it under the present keys", err, prefix)
	}
	if err != nil {
		return nil, unproven(err)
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
	if membership.Owns(encoded) {
		decode = membership.DecodeResult
	}
	result, err := decode(encoded)
	if err != nil && describe(err).status < http.StatusInternalServerError {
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
	known := s.client.Lineage()
	set, err := known.Latest().Set()
	if err != nil {
		return nil, err
	}
	lineage, set, err := known.Follow(set, c.dossier.Handovers)
	if err == nil {
		err = c.dossier.Verify(lineage, set)
	}
	if err != nil {
		return nil, unproven(err)
	}
	if len(c.dossier.Evidence) == 0 && c.dossier.Fork == nil {
		return nil, problemf(codeUnproven, "it holds no evidence")
	}
	return c.dossier, nil
}
