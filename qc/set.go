package qc

import (
	"errors"
	"fmt"
)

// MaxValidators is the largest size of a validator set, its followers included.
const MaxValidators = 256

// ErrInvalid is wrapped by every refusal of a share or a certificate.
var ErrInvalid = errors.New("does not verify")

// A Verifier checks the signatures of a fixed list of validators. [NewVerifier]
// returns the real one; simulations model it. It is safe for concurrent use.
type Verifier interface {
	// Size is the number of validators. Callers pass only signers below it, but to VerifyIdentity.
	Size() int
	// Aggregate adds BLS signatures up without verifying them.
	Aggregate(signatures [][]byte) ([]byte, error)
	// VerifyAggregate reports whether signature is the sum of every group's
	// signers' signatures of that group's message.
	VerifyAggregate(groups []Group, signature []byte) bool
	// VerifyIdentity checks a signature by the Ed25519 key of a validator or a follower.
	VerifyIdentity(signer int, message, signature []byte) bool
}

// A Group is the validators who signed one message.
type Group struct {
	Message []byte
	Signers []int
}

// A Signer holds one validator's secret keys. It is safe for concurrent use.
type Signer interface {
	// SignShare signs with the BLS key.
	SignShare(message []byte) []byte
	// SignIdentity signs with the Ed25519 key.
	SignIdentity(message []byte) []byte
}

// A Set is the validators of one epoch of one cluster.
type Set struct {
	Cluster Hash
	Epoch   uint64
	// Digest covers all that validators must agree on in this epoch. It is signed
	// with every statement, so validators that differ in it never form a quorum.
	Digest Hash
	// Height is that of the last block before the epoch.
	Height uint64
	// Followers counts the members that do not vote. They are numbered after the validators, and sign only batches.
	Followers int
	Verifier
}

// Members returns the number of validators and followers.
func (s *Set) Members() int { return s.Size() + s.Followers }

// Faulty returns f, the number of validators that may lie.
func (s *Set) Faulty() int { return s.Size() - s.Quorum() }

// Quorum returns the [Quorum] of the set's validators.
func (s *Set) Quorum() int { return Quorum(s.Size()) }

// Quorum returns n-f. With n=5, two sets of 2f+1 might share only the faulty member.
func Quorum(n int) int { return n - (n-1)/3 }

// Message returns the bytes that are signed for a statement.
func (s *Set) Message(st Statement) []byte {
	return st.append(append(st.Kind.Prefix(s.Cluster), s.Digest[:]...))
}

// Sign signs st, in this epoch, as validator number self.
func (s *Set) Sign(key Signer, self int, st Statement) *Share {
	st.Epoch = s.Epoch
	if st.Kind == Proposal {
		return &Share{Statement: st, Signer: self, Signature: key.SignIdentity(s.Message(st))}
	}
	return &Share{Statement: st, Signer: self, Signature: s.signShare(key, s.Message(st))}
}

// VerifyShare checks one validator's signature.
func (s *Set) VerifyShare(share *Share) error {
	if err := s.checkEpoch(share.Epoch); err != nil {
		return fmt.Errorf("%v %w", share.Kind, err)
	}
	if share.Signer < 0 || share.Signer >= s.Size() {
		return fmt.Errorf("%v %w: there is no validator %d", share.Kind, ErrInvalid, share.Signer)
	}
	var ok bool
	if message := s.Message(share.Statement); share.Kind == Proposal {
		ok = s.VerifyIdentity(share.Signer, message, share.Signature)
	} else {
		ok = s.VerifyAggregate([]Group{{message, []int{share.Signer}}}, share.Signature)
	}
	if !ok {
		return fmt.Errorf("%v of validator %d %w: bad signature", share.Kind, share.Signer, ErrInvalid)
	}
	return nil
}

func (s *Set) checkEpoch(epoch uint64) error {
	if epoch != s.Epoch {
		return fmt.Errorf("%w: it is of epoch %d, not %d", ErrInvalid, epoch, s.Epoch)
	}
	return nil
}

// checkQuorum checks that the groups are a quorum of distinct validators who made signature.
func (s *Set) checkQuorum(groups []Group, signature []byte) error {
	var seen [MaxValidators]bool
	count := 0
	for _, group := range groups {
		for _, signer := range group.Signers {
			if seen[signer] {
				return fmt.Errorf("%w: validator %d is counted twice", ErrInvalid, signer)
			}
			seen[signer] = true
			count++
		}
	}
	if count < s.Quorum() {
		return fmt.Errorf("%w: %d signers, and a quorum is %d", ErrInvalid, count, s.Quorum())
	}
	if !s.VerifyAggregate(groups, signature) {
		return fmt.Errorf("%w: bad signature", ErrInvalid)
	}
	return nil
}
