package qc

import (
	"cmp"
	"maps"
	"slices"
)

// A Tally adds shares of one kind up into certificates.
//
// The channel that brings a share names its sender, so shares are not verified:
// their sum is, once. When a sum fails, the bad shares are found, and from then
// on their signers' shares are checked singly, and only when a quorum needs them.
// A signer costs at most one check for each statement that a quorum signs.
type Tally struct {
	set      *Set
	depth    int
	piles    map[Statement]*pile
	held     [][]Statement // by signer: the piles that it is in
	suspects []bool
}

type pile struct {
	shares   []*Share // by signer
	verified []bool
	rejected []bool // outlives the share, so that sending it again buys no second check
	count    int
}

// NewTally returns a tally that keeps each signer's depth highest statements,
// so that a flooding validator crowds out only itself.
func NewTally(set *Set, depth int) *Tally {
	return &Tally{
		set: set, depth: depth, piles: map[Statement]*pile{},
		held: make([][]Statement, set.Size()), suspects: make([]bool, set.Size()),
	}
}

// topic is what shares must have in common to be added up.
func topic(st Statement) Statement {
	st.HighView = 0
	return st
}

// Add counts a share, which must have come from its signer, once.
func (t *Tally) Add(share *Share) {
	n, signer, key := t.set.Size(), share.Signer, topic(share.Statement)
	if share.Epoch != t.set.Epoch || signer < 0 || signer >= n || share.Kind != Timeout && share.HighView != 0 {
		return
	}
	p := t.piles[key]
	if p == nil {
		p = &pile{shares: make([]*Share, n), verified: make([]bool, n), rejected: make([]bool, n)}
		t.piles[key] = p
	}
	if p.shares[signer] != nil || p.rejected[signer] {
		return
	}
	p.shares[signer] = share
	p.count++
	t.held[signer] = append(t.held[signer], key)
	if len(t.held[signer]) > t.depth {
		t.remove(signer, slices.MinFunc(t.held[signer], func(a, b Statement) int {
			return cmp.Or(cmp.Compare(a.View, b.View), cmp.Compare(a.Height, b.Height))
		}))
	}
}

func (t *Tally) remove(signer int, key Statement) {
	t.held[signer] = slices.DeleteFunc(t.held[signer], func(st Statement) bool { return st == key })
	p := t.piles[key]
	p.shares[signer], p.verified[signer] = nil, false
	if p.count--; p.count == 0 {
		delete(t.piles, key)
	}
}

// Count returns how many validators are held to have signed st.
func (t *Tally) Count(st Statement) int {
	if p := t.piles[topic(st)]; p != nil {
		return p.count
	}
	return 0
}

// Forget drops the shares of every statement for which stale is true.
func (t *Tally) Forget(stale func(Statement) bool) {
	maps.DeleteFunc(t.piles, func(st Statement, _ *pile) bool { return stale(st) })
	for signer := range t.held {
		t.held[signer] = slices.DeleteFunc(t.held[signer], stale)
	}
}

// Len returns the number of shares held.
func (t *Tally) Len() int {
	total := 0
	for _, held := range t.held {
		total += len(held)
	}
	return total
}

// Certify returns a verified certificate for st, or nil if no quorum has signed it.
func (t *Tally) Certify(st Statement) *Certificate {
	groups, signature := t.combine(topic(st))
	if signature == nil {
		return nil
	}
	return &Certificate{Statement: topic(st), Signers: groups[0].Signers, Signature: signature}
}

// CertifyTimeouts returns a TC for view, or nil if no quorum has timed out in it.
// highQC must be as high as any QC that the added timeouts name.
func (t *Tally) CertifyTimeouts(view uint64, highQC *Certificate) *TimeoutCertificate {
	groups, signature := t.combine(Statement{Kind: Timeout, Epoch: t.set.Epoch, View: view})
	if signature == nil {
		return nil
	}
	return &TimeoutCertificate{Epoch: t.set.Epoch, View: view, Groups: groups, Signature: signature, HighQC: *highQC}
}

// combine returns the verified sum of a pile's shares, and its signers by the QC view that they name.
func (t *Tally) combine(key Statement) ([]TimeoutGroup, []byte) {
	if t.Count(key) < t.set.Quorum() {
		return nil, nil
	}
	for _, everyone := range []bool{false, true} {
		t.sift(key, everyone)
		if t.Count(key) < t.set.Quorum() {
			break
		}
		if groups, signature := t.sum(t.piles[key]); signature != nil {
			return groups, signature
		}
	}
	return nil, nil
}

// sift checks the suspects' shares singly, or everyone's, and drops the bad ones.
func (t *Tally) sift(key Statement, everyone bool) {
	p := t.piles[key]
	for signer, share := range p.shares {
		if share == nil || p.verified[signer] || !everyone && !t.suspects[signer] {
			continue
		}
		if p.verified[signer] = t.set.VerifyShare(share) == nil; !p.verified[signer] {
			t.suspects[signer], p.rejected[signer] = true, true
			t.remove(signer, key)
		}
	}
}

func (t *Tally) sum(p *pile) ([]TimeoutGroup, []byte) {
	var signatures [][]byte
	signers := map[uint64][]int{}
	for signer, share := range p.shares {
		if share != nil {
			signatures = append(signatures, share.Signature)
			signers[share.HighView] = append(signers[share.HighView], signer)
		}
	}
	var groups []Group
	var named []TimeoutGroup
	for _, high := range slices.Sorted(maps.Keys(signers)) {
		list := signers[high]
		groups = append(groups, Group{t.set.Message(p.shares[list[0]].Statement), list})
		named = append(named, TimeoutGroup{high, NewBitmap(t.set.Size(), list...)})
	}
	signature, err := t.set.Aggregate(signatures)
	if err != nil || !t.set.VerifyAggregate(groups, signature) {
		return nil, nil
	}
	return named, signature
}
