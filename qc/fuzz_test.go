package qc_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

func FuzzDecode(f *testing.F) {
	c := newCluster(qctest.Real(4))
	key := secretKeys(1)[0].Public()
	for _, seed := range [][]byte{
		marshal(f, c.share(1, vote)),
		marshal(f, c.share(1, qc.Statement{Kind: qc.Proposal})),
		marshal(f, c.Genesis(qc.Vote)),
		marshal(f, c.certify(vote, 0, 1, 2)),
		marshal(f, c.timeouts(map[int]uint64{0: 4, 1: 7, 2: 7})),
		[]byte(vote.Hash.String()),
		key.BLS, key.Possession, key.Identity,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		decode := func(value binaryValue, verify func() error) {
			var err error
			fuzztest.BoundAllocation(t, data, func() { err = value.UnmarshalBinary(data) })
			if err != nil {
				return
			}
			if again := marshal(t, value); !bytes.Equal(again, data) {
				t.Fatalf("%T came back as %x", value, again)
			}
			if err := verify(); err != nil && !errors.Is(err, qc.ErrInvalid) {
				t.Fatalf("%T was refused without ErrInvalid: %v", value, err)
			}
		}
		share, cert, tc := new(qc.Share), new(qc.Certificate), new(qc.TimeoutCertificate)
		decode(share, func() error { return c.VerifyShare(share) })
		decode(cert, func() error { return c.Verify(cert, cert.Kind) })
		decode(tc, func() error { return c.verifyWholeTC(tc) })

		var hash qc.Hash
		if hash.UnmarshalText(data) == nil && !bytes.EqualFold(data, []byte(hash.String())) {
			t.Fatalf("the hash came back as %v", hash)
		}
		if sum, err := c.Aggregate([][]byte{data}); err == nil && !bytes.Equal(sum, data) {
			t.Fatalf("the signature came back as %x", sum)
		}
		if _, err := qc.NewVerifier([]qc.PublicKey{{BLS: data, Possession: key.Possession, Identity: key.Identity}}); (err == nil) != bytes.Equal(data, key.BLS) {
			t.Fatalf("as a BLS key: got %v", err)
		}
		if qc.CheckIdentity(data) == nil && len(data) != len(key.Identity) {
			t.Fatal("accepted an identity key of the wrong size")
		}
	})
}
