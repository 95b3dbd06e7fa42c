package qc_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

func atEachSize(b *testing.B, run func(*testing.B, cluster)) {
	for _, n := range []int{4, 100} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			b.ReportAllocs()
			run(b, newCluster(qctest.Real(n)))
		})
	}
}

func (c cluster) allShares() []*qc.Share {
	shares := make([]*qc.Share, c.Size())
	for i := range shares {
		shares[i] = c.share(i, vote)
	}
	return shares
}

func (c cluster) tally(b *testing.B, shares []*qc.Share, signers []int) *qc.Certificate {
	tally := qc.NewTally(c.Set, 1)
	for _, signer := range signers {
		tally.Add(shares[signer])
	}
	cert := tally.Certify(vote)
	if cert == nil {
		b.Fatal("no certificate")
	}
	return cert
}

func BenchmarkSign(b *testing.B) {
	c := newCluster(qctest.Real(4))
	for b.Loop() {
		c.share(0, vote)
	}
}

func BenchmarkVerifySameQuorum(b *testing.B) {
	atEachSize(b, func(b *testing.B, c cluster) {
		cert := c.certify(vote, first(c.Quorum())...)
		for b.Loop() {
			must(b, c.Verify(cert, qc.Vote))
		}
	})
}

// Four validators have so few quorums that all stay cached. Of a hundred, none does.
func BenchmarkVerifyRandomQuorum(b *testing.B) {
	atEachSize(b, func(b *testing.B, c cluster) {
		random, shares := rand.New(rand.NewPCG(1, 2)), c.allShares()
		certs := make([]*qc.Certificate, 2*qc.LinesCacheSize)
		for i := range certs {
			certs[i] = c.tally(b, shares, random.Perm(c.Size())[:c.Quorum()])
		}
		for i := 0; b.Loop(); i++ {
			must(b, c.Verify(certs[i%len(certs)], qc.Vote))
		}
	})
}

func BenchmarkCertify(b *testing.B) {
	atEachSize(b, func(b *testing.B, c cluster) {
		random, shares := rand.New(rand.NewPCG(3, 4)), c.allShares()
		for b.Loop() {
			c.tally(b, shares, random.Perm(c.Size())[:c.Quorum()])
		}
	})
}

func BenchmarkNewVerifier(b *testing.B) {
	atEachSize(b, func(b *testing.B, c cluster) {
		keys := publicKeys(secretKeys(c.Size()))
		for b.Loop() {
			newVerifier(b, keys)
		}
	})
}
