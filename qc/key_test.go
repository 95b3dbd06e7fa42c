package qc_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	circl "github.com/cloudflare/circl/ecc/bls12381"
	"github.com/cloudflare/circl/sign/bls"

	"github.com/hotgraph/hotgraph/qc"
)

func unhex(t *testing.T, text string) []byte {
	t.Helper()
	b, err := hex.DecodeString(text)
	must(t, err)
	return b
}

// eachVector reads lines of message, seed and output from the suite's reference implementation.
func eachVector(t *testing.T, file string, check func(key *qc.SecretKey, message, want []byte)) {
	data, err := os.ReadFile("../../shared/bls-vectors/" + file)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the BLS vectors are not beside the repository")
	}
	must(t, err)
	fields := strings.Fields(string(data))
	if len(fields) == 0 || len(fields)%3 != 0 {
		t.Fatalf("%s has %d fields", file, len(fields))
	}
	for line := range slices.Chunk(fields, 3) {
		key := secretKeys(1)[0].WithScalar(qc.DeriveScalar(unhex(t, line[1]), ""))
		check(key, unhex(t, line[0]), unhex(t, line[2]))
	}
}

func TestSignatureVectors(t *testing.T) {
	eachVector(t, "signatures.txt", func(key *qc.SecretKey, message, want []byte) {
		if got := key.SignShare(message); !bytes.Equal(got, want) {
			t.Errorf("signed %x, want %x", got, want)
		}
		if !newVerifier(t, []qc.PublicKey{key.Public()}).VerifyAggregate([]qc.Group{{Message: message, Signers: []int{0}}}, want) {
			t.Errorf("refused %x", want)
		}
	})
}

func TestPossessionVectors(t *testing.T) {
	eachVector(t, "possession.txt", func(key *qc.SecretKey, _, want []byte) {
		if got := key.Public().Possession; !bytes.Equal(got, want) {
			t.Errorf("proved %x, want %x", got, want)
		}
	})
}

func TestKeysFollowTheStandardDerivation(t *testing.T) {
	for i := range byte(8) {
		seed := [32]byte{i, 31: ^i}
		reference, err := bls.KeyGen[bls.KeyG2SigG1](seed[:], []byte("BLS-SIG-KEYGEN-SALT-"), []byte("hotgraph bls key v1"))
		must(t, err)
		key := qc.NewSecretKey(seed)
		public := key.Public()
		if want := marshal(t, reference.PublicKey()); !bytes.Equal(public.BLS, want) {
			t.Errorf("seed %d gave key %x, want %x", i, public.BLS, want)
		}
		if !public.Identity.Equal(key.Identity().Public()) || bytes.Equal(key.Identity().Seed(), seed[:]) {
			t.Errorf("seed %d: the identity key is not derived, or not the public one", i)
		}
		clear(key.Identity())
		if !reflect.DeepEqual(key.Public(), qc.NewSecretKey(seed).Public()) {
			t.Errorf("seed %d gave two keys", i)
		}
	}
}

func TestBadKeysAreRefusedByIndex(t *testing.T) {
	secret := secretKeys(4)
	good := publicKeys(secret)

	// With the rogue key, the sum of all four is a key that its maker holds.
	rogue := g2(t, good[2].BLS)
	for _, i := range []int{0, 1, 3} {
		other := g2(t, good[i].BLS)
		other.Neg()
		rogue.Add(rogue, other)
	}
	for name, test := range map[string]struct {
		change func(k *qc.PublicKey)
		want   string
	}{
		"rogue key":          {func(k *qc.PublicKey) { k.BLS = rogue.BytesCompressed() }, "not made with"},
		"another's proof":    {func(k *qc.PublicKey) { k.Possession = good[0].Possession }, "not made with"},
		"a share as a proof": {func(k *qc.PublicKey) { k.Possession = secret[2].SignShare(k.BLS) }, "not made with"},
		"no proof":           {func(k *qc.PublicKey) { k.Possession = nil }, "0 bytes"},
		"identity proof":     {func(k *qc.PublicKey) { k.Possession = infinity(48) }, "infinity"},
		"proof off G1":       {func(k *qc.PublicKey) { k.Possession = withTorsion(t, k.Possession) }, "subgroup"},
		"identity key":       {func(k *qc.PublicKey) { k.BLS, k.Possession = infinity(96), infinity(48) }, "infinity"},
		"uncompressed key":   {func(k *qc.PublicKey) { k.BLS = g2(t, k.BLS).Bytes() }, "192 bytes"},
		"key off G2":         {func(k *qc.PublicKey) { k.BLS = make([]byte, 96); k.BLS[0], k.BLS[95] = 0x80, 2 }, "subgroup"},
		"repeated BLS key":   {func(k *qc.PublicKey) { k.BLS, k.Possession = good[1].BLS, good[1].Possession }, "key of validator 1"},
		"repeated identity":  {func(k *qc.PublicKey) { k.Identity = good[1].Identity }, "key of validator 1"},
		"short identity":     {func(k *qc.PublicKey) { k.Identity = k.Identity[1:] }, "31 bytes"},
	} {
		keys := slices.Clone(good)
		test.change(&keys[2])
		_, err := qc.NewVerifier(keys)
		if text := fmt.Sprint(err); !strings.HasPrefix(text, "validator 2 ") || !strings.Contains(text, test.want) {
			t.Errorf("%s: got %v, want validator 2 and %q", name, err, test.want)
		}
	}
	for _, n := range []int{0, qc.MaxValidators + 1} {
		if _, err := qc.NewVerifier(make([]qc.PublicKey, n)); !strings.Contains(fmt.Sprint(err), "1 to 256") {
			t.Errorf("%d keys: got %v", n, err)
		}
	}
}

func TestWrongProofsDoNotCancel(t *testing.T) {
	good := publicKeys(secretKeys(3))
	for i := range good {
		for j := i; j < len(good); j++ {
			keys := slices.Clone(good)
			offset := circl.G1Generator()
			for _, k := range slices.Compact([]int{i, j}) {
				var proof circl.G1
				must(t, proof.SetBytes(keys[k].Possession))
				proof.Add(&proof, offset)
				keys[k].Possession = proof.BytesCompressed()
				offset.Neg()
			}
			if _, err := qc.NewVerifier(keys); !strings.HasPrefix(fmt.Sprint(err), fmt.Sprintf("validator %d ", i)) {
				t.Errorf("proofs %d and %d are wrong: got %v", i, j, err)
			}
		}
	}
}

func TestWeakIdentityKeys(t *testing.T) {
	zeros, ones := strings.Repeat("00", 31), strings.Repeat("ff", 30)
	for text, want := range map[string]string{
		"00" + zeros:       "small order",
		"01" + zeros:       "small order",
		"ec" + ones + "7f": "small order",
		"26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05": "small order",
		"c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a": "small order",
		"ed" + ones + "7f": "canonical",
		"ee" + ones + "7f": "canonical",
		"02" + zeros:       "not a point",
	} {
		for _, sign := range []byte{0, 0x80} {
			key := unhex(t, text)
			key[31] |= sign
			if err := qc.CheckIdentity(key); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%x: got %v, want %q", key, err, want)
			}
		}
	}
	for _, key := range secretKeys(200) {
		must(t, qc.CheckIdentity(key.Identity().Public().(ed25519.PublicKey)))
	}
}
