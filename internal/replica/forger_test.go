package replica_test

import (
	"crypto/ed25519"
	"encoding/binary"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

// A forger signs whatever a story needs, with any validator's keys.
// Where a story names no signers, they are the last validators that make a quorum.
type forger struct {
	set    *qc.Set
	keys   []qc.Signer
	limits chain.Limits
	clock  *time.Time
	serial int64 // makes every request, batch and block a new one
}

var agentKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func (f *forger) next() int64 {
	f.serial++
	return f.serial
}

func (f *forger) request(ops int) *chain.Request {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], uint64(f.next()))
	return chain.NewRequest(f.set.Cluster, agentKey, id, f.clock.Add(time.Minute).UnixNano(), make([][]byte, ops))
}

// batch returns a batch of the given requests, or of a new one.
func (f *forger) batch(origin int, requests ...*chain.Request) *chain.Batch {
	if len(requests) == 0 {
		requests = append(requests, f.request(1))
	}
	return chain.NewBatch(f.set.Cluster, f.keys[origin], origin, f.next(), requests)
}

func (f *forger) genesis() *chain.Block { return &chain.Block{Epoch: f.set.Epoch, Hash: f.set.Digest} }

// block returns a new child of parent, by the validator that plain rotation gives the view.
func (f *forger) block(parent *chain.Block, view uint64, batches ...*chain.Batch) *chain.Block {
	b := chain.Block{
		Epoch: f.set.Epoch, View: view, Height: parent.Height + 1, Parent: parent.Hash, ParentView: parent.View,
		Leader: int(view % uint64(f.set.Size())), Time: max(f.clock.UnixNano(), parent.Time) + f.next(),
	}
	for _, batch := range batches {
		b.Batches = append(b.Batches, batch.Digest)
	}
	return b.Seal()
}

// altered returns a block like b, but for a change.
func altered(b *chain.Block, change func(*chain.Block)) *chain.Block {
	changed := *b
	change(&changed)
	return changed.Seal()
}

// ledBy returns a block like b, of another leader.
func ledBy(leader int, b *chain.Block) *chain.Block {
	return altered(b, func(b *chain.Block) { b.Leader = leader })
}

func (f *forger) share(signer int, kind qc.Kind, b *chain.Block) *qc.Share {
	return f.set.Sign(f.keys[signer], signer, b.Statement(kind))
}

// proposal returns b's proposal, under the QC of its parent and perhaps a TC.
func (f *forger) proposal(b *chain.Block, parent *qc.Certificate, tc *qc.TimeoutCertificate) *consensus.Proposal {
	return &consensus.Proposal{Block: b, Signature: f.share(b.Leader, qc.Proposal, b), QC: parent, TC: tc}
}

// opening returns the proposal of a child of genesis in view 1.
func (f *forger) opening(b *chain.Block) *consensus.Proposal {
	return f.proposal(b, f.qc(f.genesis()), nil)
}

func (f *forger) quorum() []int { return span(f.set.Faulty(), f.set.Size()) }

func (f *forger) certify(kind qc.Kind, b *chain.Block, signers []int) *qc.Certificate {
	if b.Height == 0 {
		return f.set.Genesis(kind)
	}
	if len(signers) == 0 {
		signers = f.quorum()
	}
	return qctest.Certify(f.set, f.keys, b.Statement(kind), signers...)
}

func (f *forger) qc(b *chain.Block, signers ...int) *qc.Certificate {
	return f.certify(qc.Vote, b, signers)
}

func (f *forger) commit(b *chain.Block, signers ...int) *qc.Certificate {
	return f.certify(qc.CommitVote, b, signers)
}

func (f *forger) timeout(signer int, view uint64, high *qc.Certificate) *consensus.Timeout {
	statement := qc.Statement{Kind: qc.Timeout, View: view, HighView: high.View}
	return &consensus.Timeout{Share: f.set.Sign(f.keys[signer], signer, statement), QC: high}
}

// tc returns a TC whose signers all name the same QC.
func (f *forger) tc(view uint64, high *qc.Certificate) *qc.TimeoutCertificate {
	named := map[int]uint64{}
	for _, signer := range f.quorum() {
		named[signer] = high.View
	}
	return qctest.CertifyTimeouts(f.set, f.keys, view, high, named)
}

func (f *forger) attestation(signer int, height uint64, root qc.Hash) *qc.Share {
	return f.set.Sign(f.keys[signer], signer, qc.Statement{Kind: qc.Attestation, Height: height, Hash: root})
}

// news wraps a QC or a commit certificate in a message.
func news(c *qc.Certificate) *message.Certificates {
	if c.Kind == qc.CommitVote {
		return &message.Certificates{Commit: c}
	}
	return &message.Certificates{QC: c}
}

func blocks(newestFirst ...*chain.Block) *message.Blocks { return &message.Blocks{Blocks: newestFirst} }
