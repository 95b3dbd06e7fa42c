package equivocation

import (
	"errors"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
)

const liar = 3

var cluster = chaintest.Model(4)

// statement names block number block of a view.
func statement(kind qc.Kind, view uint64, block byte) qc.Statement {
	return qc.Statement{Kind: kind, View: view, Height: 1, Hash: qc.Hash{block}}
}

func vote(signer int, view uint64, block byte) *qc.Share {
	return cluster.Sign(signer, statement(qc.Vote, view, block))
}

func forged(share *qc.Share) *qc.Share {
	bad := *share
	bad.Signature = slices.Clone(share.Signature)
	bad.Signature[0] ^= 0x20 // a real point's sign
	return &bad
}

func TestEvidence(t *testing.T) {
	c := chaintest.Real(4)
	sign := func(kind qc.Kind, block byte) *qc.Share { return c.Sign(liar, statement(kind, 5, block)) }
	timeout := func(high uint64) *qc.Share {
		return c.Sign(liar, qc.Statement{Kind: qc.Timeout, View: 5, HighView: high})
	}
	a, b := sign(qc.Vote, 1), sign(qc.Vote, 2)
	blame := func(share *qc.Share, signer int) *qc.Share {
		return &qc.Share{Statement: share.Statement, Signer: signer, Signature: share.Signature}
	}
	later := *c.Set
	later.Epoch++
	for name, test := range map[string]struct {
		evidence Evidence
		want     error
	}{
		"two votes":                 {Evidence{a, b}, nil},
		"two proposals":             {Evidence{sign(qc.Proposal, 1), sign(qc.Proposal, 2)}, nil},
		"two commit votes":          {Evidence{sign(qc.CommitVote, 1), sign(qc.CommitVote, 2)}, nil},
		"two timeouts":              {Evidence{timeout(1), timeout(2)}, ErrNoConflict},
		"two attestations":          {Evidence{sign(qc.Attestation, 1), sign(qc.Attestation, 2)}, ErrNoConflict},
		"one vote twice":            {Evidence{a, a}, ErrNoConflict},
		"one vote in two encodings": {Evidence{a, forged(a)}, ErrNoConflict},
		"a vote and a commit vote":  {Evidence{a, sign(qc.CommitVote, 2)}, ErrNoConflict},
		"two views":                 {Evidence{a, c.Sign(liar, statement(qc.Vote, 6, 2))}, ErrNoConflict},
		"two signers":               {Evidence{a, c.Sign(0, b.Statement)}, ErrNoConflict},
		"one half":                  {Evidence{A: a}, ErrNoConflict},
		"two epochs":                {Evidence{a, later.Sign(c.Keys[liar], liar, b.Statement)}, qc.ErrInvalid},
		"a forged half":             {Evidence{a, forged(b)}, qc.ErrInvalid},
		"an innocent's vote":        {Evidence{c.Sign(0, a.Statement), blame(b, 0)}, qc.ErrInvalid},
		"a signer outside the set":  {Evidence{blame(a, 4), blame(b, 4)}, qc.ErrInvalid},
	} {
		for _, e := range []Evidence{test.evidence, {test.evidence.B, test.evidence.A}} {
			if err := e.Verify(c.Set); !errors.Is(err, test.want) || err == nil && e.Culprit() != liar {
				t.Errorf("%s: got %v, want %v", name, err, test.want)
			}
		}
	}
}

func TestFork(t *testing.T) {
	blocks := cluster.Chain(2)
	rival := chaintest.Rival(blocks[1])
	above := cluster.Child(rival, 2)
	ours, theirs := cluster.QC(blocks[1]), cluster.Certify(rival.Statement(qc.Vote), 1, 2, 3)
	final, minority := cluster.Commit(blocks[1]), cluster.Certify(theirs.Statement, 2, 3)
	for name, test := range map[string]struct {
		fork    Fork
		want    error
		signers []int
	}{
		"two QCs of a view":           {Fork{A: ours, B: theirs}, nil, []int{1, 2}},
		"a commit and a QC of a view": {Fork{A: final, B: theirs}, nil, nil},
		"a branch past a commit":      {Fork{final, cluster.QC(above), chain.Blocks{above}}, nil, nil},
		"that branch, not shown":      {Fork{A: final, B: cluster.QC(above)}, ErrNoConflict, nil},
		"that branch, past a QC":      {Fork{ours, cluster.QC(above), chain.Blocks{above}}, ErrNoConflict, nil},
		"blocks of another branch":    {Fork{final, cluster.QC(blocks[2]), chain.Blocks{above}}, ErrNoConflict, nil},
		"a chain down to genesis":     {Fork{final, ours, chain.Blocks{blocks[1], blocks[0]}}, ErrNoConflict, nil},
		"two quorums for one block":   {Fork{A: ours, B: cluster.Certify(ours.Statement, 1, 2, 3)}, ErrNoConflict, nil},
		"an attestation":              {Fork{A: ours, B: cluster.Certify(rival.Statement(qc.Attestation))}, ErrNoConflict, nil},
		"one certificate":             {Fork{A: ours}, ErrNoConflict, nil},
		"no quorum on one side":       {Fork{A: ours, B: minority}, qc.ErrInvalid, nil},
		"no quorum on the other":      {Fork{A: minority, B: ours}, qc.ErrInvalid, nil},
	} {
		if err := test.fork.Verify(cluster.Set); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		} else if err == nil && !slices.Equal(test.fork.DoubleSigners(), test.signers) {
			t.Errorf("%s: double signers %v", name, test.fork.DoubleSigners())
		}
	}
}
