package main

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"errors"

	cometkeys "github.com/cometbft/cometbft/crypto/ed25519"

	"github.com/hotgraph/hotgraph/bench/internal/trial"
)

const numberBytes = 8

var errForged = errors.New("a request is not signed by its caller")

// requests makes and checks what callers send: a number, the commands, and a signature if the plan wants one.
type requests struct {
	trial.Plan
	commands []byte
	keys     []ed25519.PrivateKey // by caller
}

func newRequests(plan trial.Plan) requests {
	r := requests{Plan: plan, commands: bytes.Join(plan.Payloads(), nil)}
	for i := 0; plan.Signed && i < plan.Callers; i++ {
		r.keys = append(r.keys, trial.NewKey())
	}
	return r
}

func (r *requests) request(caller, turn int) []byte {
	request := make([]byte, 0, numberBytes+len(r.commands)+ed25519.SignatureSize)
	request = append(binary.BigEndian.AppendUint64(request, uint64(r.Number(caller, turn))), r.commands...)
	if r.Signed {
		// CometBFT's signer is the one that hotgraph's clients use, and faster than the standard one.
		signature, _ := cometkeys.PrivKey(r.keys[caller]).Sign(request) // it never fails
		request = append(request, signature...)
	}
	return request
}

func numberOf(request []byte) uint64 { return binary.BigEndian.Uint64(request) }

// verify uses CometBFT's verifier, which keeps keys expanded, and so is faster than the standard one.
func (r *requests) verify(request []byte) error {
	if !r.Signed {
		return nil
	}
	key, signed := r.keys[numberOf(request)%uint64(r.Callers)], len(request)-ed25519.SignatureSize
	if !cometkeys.PubKey(key[ed25519.SeedSize:]).VerifySignature(request[:signed], request[signed:]) {
		return errForged
	}
	return nil
}
