package qc_test

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	circl "github.com/cloudflare/circl/ecc/bls12381"
	curve "github.com/consensys/gnark-crypto/ecc/bls12-381"
	"github.com/consensys/gnark-crypto/ecc/bls12-381/fp"

	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/qc"
)

func g2(t *testing.T, encoded []byte) *circl.G2 {
	t.Helper()
	var p circl.G2
	must(t, p.SetBytes(encoded))
	return &p
}

func infinity(size int) []byte { return append([]byte{0xc0}, make([]byte, size-1)...) }

// withTorsion adds a point of order 3, which a pairing does not see.
func withTorsion(t *testing.T, signature []byte) []byte {
	t.Helper()
	var p curve.G1Affine
	_, err := p.SetBytes(signature)
	must(t, err)
	encoded := p.Add(&p, &curve.G1Affine{Y: fp.NewElement(2)}).Bytes()
	return encoded[:]
}

// referenceVerify shares no code with the verifier.
func referenceVerify(keys []*circl.G2, groups []qc.Group, signature []byte) bool {
	var sum circl.G1
	if len(signature) != circl.G1SizeCompressed || sum.SetBytes(signature) != nil || sum.IsIdentity() {
		return false
	}
	left, right, signs := []*circl.G1{&sum}, []*circl.G2{circl.G2Generator()}, []int{-1}
	for _, group := range groups {
		var hashed circl.G1
		hashed.Hash(group.Message, []byte("BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_POP_"))
		var key circl.G2
		key.SetIdentity()
		for _, signer := range group.Signers {
			key.Add(&key, keys[signer])
		}
		if key.IsIdentity() {
			return false
		}
		left, right, signs = append(left, &hashed), append(right, &key), append(signs, 1)
	}
	return circl.ProdPairFrac(left, right, signs).IsIdentity()
}

func TestVerifierAgreesWithReference(t *testing.T) {
	const n = 6
	secret := secretKeys(n)
	public := publicKeys(secret)
	v := newVerifier(t, public)
	var keys []*circl.G2
	for _, key := range public {
		keys = append(keys, g2(t, key.BLS))
	}
	random := rand.New(rand.NewPCG(1, 2))
	verdicts := map[bool]int{}
	for round := range 80 {
		order := random.Perm(n)
		var groups []qc.Group
		var shares [][]byte
		for signers := range slices.Chunk(order[1:2+random.IntN(n-1)], 1+random.IntN(n)) {
			message := bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(200))
			groups = append(groups, qc.Group{Message: message, Signers: signers})
			for _, signer := range signers {
				shares = append(shares, secret[signer].SignShare(message))
			}
		}
		signature, err := v.Aggregate(shares)
		must(t, err)
		switch group := &groups[random.IntN(len(groups))]; round % 10 {
		case 0:
			signature[random.IntN(len(signature))] ^= 1 << random.IntN(8)
		case 1:
			signature[0] ^= 0x20 << random.IntN(3)
		case 2:
			signature = withTorsion(t, signature)
		case 3:
			group.Message = append(group.Message, 0)
		case 4:
			group.Signers = group.Signers[1:]
		case 5:
			group.Signers[0] = order[0]
		}
		want := referenceVerify(keys, groups, signature)
		if got := v.VerifyAggregate(groups, signature); got != want {
			t.Errorf("round %d: got %t, and the reference %t", round, got, want)
		}
		verdicts[want]++
	}
	if verdicts[true] != 32 {
		t.Errorf("the reference accepted %d signatures, and 32 were left whole", verdicts[true])
	}
}

// unreduced adds the field's modulus to x, if that leaves the flag bits alone.
func unreduced(signature []byte) ([]byte, bool) {
	other := new(big.Int).Add(new(big.Int).SetBytes(signature), fp.Modulus())
	encoded := other.FillBytes(make([]byte, len(signature)))
	return encoded, encoded[0]>>5 == signature[0]>>5
}

func TestAVoteHasOneEncoding(t *testing.T) {
	c := newCluster(qctest.Real(4))
	share := c.share(1, vote)
	large, fits := unreduced(share.Signature)
	for !fits {
		share.View++
		share = c.share(1, share.Statement)
		large, fits = unreduced(share.Signature)
	}
	must(t, c.VerifyShare(share))
	var point circl.G1
	must(t, point.SetBytes(share.Signature))
	for name, signature := range map[string][]byte{
		"uncompressed":      point.Bytes(),
		"half uncompressed": point.Bytes()[:48],
		"unreduced":         large,
		"trailing byte":     append(point.BytesCompressed(), 0),
		"short":             share.Signature[:47],
		"empty":             nil,
		"identity":          infinity(48),
	} {
		wantInvalid(t, name, c.VerifyShare(&qc.Share{Statement: share.Statement, Signer: 1, Signature: signature}))
		_, err := c.Aggregate([][]byte{share.Signature, signature})
		wantInvalid(t, "adding "+name, err)
	}

	twisted := withTorsion(t, share.Signature)
	sum, err := c.Aggregate([][]byte{twisted})
	must(t, err)
	wantInvalid(t, "outside the subgroup", c.VerifyShare(&qc.Share{Statement: share.Statement, Signer: 1, Signature: sum}))

	// The epoch, in two bytes.
	data := marshal(t, share)
	if new(qc.Share).UnmarshalBinary(slices.Concat(data[:1], []byte{data[1] | 0x80, 0}, data[2:])) == nil {
		t.Error("decoded a padded number")
	}
}

func TestKeysThatCancelAreRefused(t *testing.T) {
	c := colluding(t, 3)
	message := []byte("m")
	if _, err := c.Aggregate([][]byte{c.keys[0].SignShare(message), c.keys[1].SignShare(message)}); err == nil {
		t.Error("added up to the identity")
	}
	pair := qc.Group{Message: message, Signers: []int{0, 1}}
	if c.VerifyAggregate([]qc.Group{pair}, infinity(48)) {
		t.Error("the identity signed for the identity")
	}
	if c.VerifyAggregate([]qc.Group{pair, {Message: message, Signers: []int{2}}}, c.keys[2].SignShare(message)) {
		t.Error("a group with the identity as its key was counted")
	}
}

func TestVerifierRefusesBadSignerLists(t *testing.T) {
	v, keys := qctest.Real(4)
	for _, signers := range [][]int{nil, {0, 0}, {0, 4}, {0, -1}, {0, qc.MaxValidators}} {
		if v.VerifyAggregate([]qc.Group{{Signers: signers}}, keys[0].SignShare(nil)) {
			t.Errorf("accepted signers %v", signers)
		}
	}
	if v.VerifyIdentity(4, nil, keys[0].SignIdentity(nil)) {
		t.Error("accepted signer 4")
	}
}

func TestCacheIsBoundedAndSafeToShare(t *testing.T) {
	const n = 7
	v, keys := qctest.Real(n)
	var shares [n][]byte
	for i, key := range keys {
		shares[i] = key.SignShare(nil)
	}
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			for subset := range byte(qc.LinesCacheSize + 10) {
				signers := qc.Bitmap{subset + 1}.List()
				var parts [][]byte
				for _, signer := range signers {
					parts = append(parts, shares[signer])
				}
				if sum, err := v.Aggregate(parts); err != nil || !v.VerifyAggregate([]qc.Group{{Signers: signers}}, sum) {
					t.Errorf("refused signers %v: %v", signers, err)
				}
			}
		})
	}
	wg.Wait()
	if got := qc.CachedLines(v); got != qc.LinesCacheSize {
		t.Errorf("the cache holds %d keys, want %d", got, qc.LinesCacheSize)
	}
}
