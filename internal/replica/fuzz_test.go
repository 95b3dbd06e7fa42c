package replica_test

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/qc"
)

const fuzzLiar = 3

// fuzzStart returns the same cluster each time: one block is final, a view has timed
// out, and the liar has just been given the lead. All that honest validators sign in
// the corpus comes from this run, since their signatures from another would convict them.
func fuzzStart(t testing.TB) *cluster {
	c := newCluster(t, 4, puppets(fuzzLiar))
	c.grow(0, 1)
	c.lose = signing(qc.Proposal, 2)
	c.write(0)
	c.run(viewTimeout)
	c.lose = nil
	wantAll(c, "view", (*node).view, 3)
	return c
}

// A frame is a byte for whom it goes to and what follows it, its message's kind, and the length and body.
const (
	frameHeader  = 4
	toAllHonest  = 0b111
	thenDeliver  = 1 << 3
	thenWait     = 1 << 4
	keepUnsigned = 1 << 5
)

func frames(messages ...message.Message) []byte {
	var b []byte
	for _, m := range messages {
		kind, body := message.Encode(m)
		b = append(binary.BigEndian.AppendUint16(append(b, toAllHonest|thenDeliver, kind), uint16(len(body))), body...)
	}
	return b
}

// signAsLiar mends the liar's own signatures, which mutation would never get right.
func (c *cluster) signAsLiar(m message.Message) {
	shares := []*qc.Share{shareOf(m)}
	switch m := m.(type) {
	case *consensus.Proposal:
		if m.Block != nil {
			m.Signature = c.share(fuzzLiar, qc.Proposal, m.Block)
		}
	case *equivocation.Evidence:
		shares = []*qc.Share{m.A, m.B}
	}
	for _, share := range shares {
		if share != nil && share.Signer == fuzzLiar {
			share.Signature = c.set.Sign(c.keys[fuzzLiar], fuzzLiar, share.Statement).Signature
		}
	}
}

func fuzzCorpus(c *cluster) [][]byte {
	final := c.nodes[0].applied[0].Block
	opened := c.wantSent("a TC", to(fuzzLiar).and(is[*message.Certificates])).(*message.Certificates)
	commit := c.commit(final, 0, 1, 2)
	batch := c.batch(fuzzLiar)
	a, b := c.block(final, 3, batch), c.block(final, 3)
	voteA, voteB := c.share(fuzzLiar, qc.Vote, a), c.share(fuzzLiar, qc.Vote, b)
	corpus := [][]byte{
		frames(batch, c.proposal(a, opened.QC, opened.TC), voteA, c.share(fuzzLiar, qc.CommitVote, a)),
		frames(c.proposal(a, opened.QC, opened.TC), c.proposal(b, opened.QC, opened.TC), voteA, voteB),
		frames(&equivocation.Evidence{A: voteA, B: voteB}),
		frames(&equivocation.Evidence{A: c.share(0, qc.Vote, final), B: c.share(0, qc.CommitVote, final)}),
		frames(&equivocation.Fork{A: commit, B: opened.QC, Blocks: chain.Blocks{final}}),
		frames(c.timeout(fuzzLiar, 3, opened.QC), c.attestation(fuzzLiar, 1, qc.Hash{1})),
		frames(&message.Blocks{Commit: commit, Blocks: chain.Blocks{a, final}}, &message.Status{Epoch: 1, Final: 99}),
		frames(fetchOf(final), &message.FetchRange{From: 1}, &message.FetchBatches{Batches: final.Batches}),
	}
	for _, p := range c.sent(from(1).and(to(fuzzLiar))) {
		corpus = append(corpus, frames(p.Message))
	}
	return corpus
}

// FuzzReceive lets one validator of four send anything to any of the others.
func FuzzReceive(f *testing.F) {
	for _, input := range fuzzCorpus(fuzzStart(f)) {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		c := fuzzStart(t)
		for count := 0; len(input) >= frameHeader && count < 32; count++ {
			flags, kind, rest := input[0], input[1], input[frameHeader:]
			size := min(int(binary.BigEndian.Uint16(input[2:])), len(rest))
			input = rest[size:]
			m, err := message.Decode(kind, rest[:size])
			if err != nil {
				continue
			}
			if flags&keepUnsigned == 0 {
				c.signAsLiar(m)
			}
			for _, v := range c.running() {
				if flags&(1<<v.id) != 0 {
					_ = v.receive(fuzzLiar, m) // a refusal harms nothing
				}
			}
			if flags&thenDeliver != 0 {
				c.deliver()
			}
			if flags&thenWait != 0 {
				c.run(viewTimeout)
			}
		}

		c.run(time.Second)
		c.grow(0, 1)
		c.wantNoHalt()
		for _, v := range c.running() {
			for _, accused := range v.accusations() {
				c.want("culprit", accused.culprit, fuzzLiar)
			}
		}
	})
}
