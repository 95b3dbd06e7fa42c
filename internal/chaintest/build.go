package chaintest

import (
	"encoding/binary"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

// Request returns ops signed by the named agent.
func (c *Cluster) Request(agent string, id uint64, expires int64, ops ...string) *chain.Request {
	var wide [16]byte
	binary.BigEndian.PutUint64(wide[8:], id)
	list := make([][]byte, len(ops))
	for i, op := range ops {
		list[i] = []byte(op)
	}
	return chain.NewRequest(c.Set.Cluster, AgentKey(agent), wide, expires, list)
}

// Batch returns requests signed by validator origin.
func (c *Cluster) Batch(origin int, requests ...*chain.Request) *chain.Batch {
	return chain.NewBatch(c.Set.Cluster, c.Keys[origin], origin, 0, requests)
}

// Genesis returns the block of height 0.
func (c *Cluster) Genesis() *chain.Block { return c.File.Genesis() }

// Child returns a block that extends parent a nanosecond later. Its leader is that of plain rotation.
func (c *Cluster) Child(parent *chain.Block, view uint64, batches ...*chain.Batch) *chain.Block {
	b := chain.Block{
		Epoch: c.Set.Epoch, View: view, Height: parent.Height + 1, Parent: parent.Hash, ParentView: parent.View,
		Leader: int(view % uint64(c.Set.Size())), Time: parent.Time + 1, Batches: make(chain.Hashes, len(batches)),
	}
	for i, batch := range batches {
		b.Batches[i] = batch.Digest
	}
	return b.Seal()
}

// Chain returns genesis and its descendants up to a height, each in the view of its height.
func (c *Cluster) Chain(height int) chain.Blocks {
	blocks := chain.Blocks{c.Genesis()}
	for i := range height {
		blocks = append(blocks, c.Child(blocks[i], uint64(i+1)))
	}
	return blocks
}

// Altered returns a copy of b after change, sealed again.
func Altered(b *chain.Block, change func(*chain.Block)) *chain.Block {
	altered := *b
	change(&altered)
	return altered.Seal()
}

// Rival returns another block in b's place.
func Rival(b *chain.Block) *chain.Block { return Altered(b, func(b *chain.Block) { b.Time++ }) }

// Sign returns one validator's signature of st.
func (c *Cluster) Sign(signer int, st qc.Statement) *qc.Share {
	return c.Set.Sign(c.Keys[signer], signer, st)
}

// Certify returns st signed by the given validators, or without any by the first quorum.
func (c *Cluster) Certify(st qc.Statement, signers ...int) *qc.Certificate {
	if len(signers) == 0 {
		for i := range c.Set.Quorum() {
			signers = append(signers, i)
		}
	}
	return qctest.Certify(c.Set, c.Keys, st, signers...)
}

// QC returns a QC for b.
func (c *Cluster) QC(b *chain.Block) *qc.Certificate { return c.Certify(b.Statement(qc.Vote)) }

// Commit returns a commit certificate for b.
func (c *Cluster) Commit(b *chain.Block) *qc.Certificate {
	return c.Certify(b.Statement(qc.CommitVote))
}

// TC returns a TC for view in which the first quorum all name highQC.
func (c *Cluster) TC(view uint64, highQC *qc.Certificate) *qc.TimeoutCertificate {
	named := map[int]uint64{}
	for i := range c.Set.Quorum() {
		named[i] = highQC.View
	}
	return qctest.CertifyTimeouts(c.Set, c.Keys, view, highQC, named)
}
