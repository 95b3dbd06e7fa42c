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
// A signer's share is checked at most once for each statement that a quorum signs,
// and a sum that has passed is kept. A Tally is not safe for concurrent use.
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

	// The first sum that verified, with its signers by the QC view that they name.
	signature []byte
	groups    []TimeoutGroup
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

// Add counts a share, which must have come from its signer, once. Proposals do not add up.
func (t *Tally) Add(share *Share) {
	n, signer, key := t.set.Size(), share.Signer, topic(share.Statement)
	if share.Epoch != t.set.Epoch || signer < 0 || signer >= n {
		return
	}
	if share.Kind == Proposal || share.Kind != Timeout && share.HighView != 0 {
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

// combine returns a copy of the verified sum of a pile's shares, and of its signers.
func (t *Tally) combine(key Statement) ([]TimeoutGroup, []byte) {
	p := t.piles[key]
	if p == nil {
		return nil, nil
	}
	// Each step costs more than the one before, and is taken only if the sum still fails.
	for _, sift := range []func(Statement, *pile){t.siftSuspects, t.siftEveryone, t.siftGroups} {
		if p.signature != nil || p.count < t.set.Quorum() {
			break
		}
		if sift(key, p); p.count >= t.set.Quorum() {
			groups, named := t.group(p)
			p.groups, p.signature = named, t.sum(p, groups)
		}
	}
	if p.signature == nil {
		return nil, nil
	}
	groups := slices.Clone(p.groups)
	for i := range groups {
		groups[i].Signers = slices.Clone(groups[i].Signers)
	}
	return groups, slices.Clone(p.signature)
}

func (t *Tally) siftSuspects(key Statement, p *pile) {
	for signer, suspect := range t.suspects {
		if suspect {
			t.check(signer, key, p)
		}
	}
}

func (t *Tally) siftEveryone(key Statement, p *pile) {
	for signer := range p.shares {
		t.check(signer, key, p)
	}
}

// siftGroups drops groups of good shares whose keys add up to the identity, which
// no verifier accepts. Only validators who chose their keys together form one,
// by naming a QC that nobody else does.
func (t *Tally) siftGroups(key Statement, p *pile) {
	groups, _ := t.group(p)
	for _, group := range groups {
		if len(group.Signers) > 1 && t.sum(p, []Group{group}) == nil {
			for _, signer := range group.Signers {
				t.reject(signer, key, p)
			}
		}
	}
}

// check verifies one share, unless that was done before, and drops it if it is bad.
func (t *Tally) check(signer int, key Statement, p *pile) {
	if p.shares[signer] == nil || p.verified[signer] {
		return
	}
	if p.verified[signer] = t.set.VerifyShare(p.shares[signer]) == nil; !p.verified[signer] {
		t.reject(signer, key, p)
	}
}

func (t *Tally) reject(signer int, key Statement, p *pile) {
	t.suspects[signer], p.rejected[signer] = true, true
	t.remove(signer, key)
}

// group sorts a pile's signers by the QC view that they name.
func (t *Tally) group(p *pile) (groups []Group, named []TimeoutGroup) {
	signers := map[uint64][]int{}
	for signer, share := range p.shares {
		if share != nil {
			signers[share.HighView] = append(signers[share.HighView], signer)
		}
	}
	for _, high := range slices.Sorted(maps.Keys(signers)) {
		list := signers[high]
		groups = append(groups, Group{t.set.Message(p.shares[list[0]].Statement), list})
		named = append(named, TimeoutGroup{high, NewBitmap(t.set.Size(), list...)})
	}
	return groups, named
}

// sum adds up the groups' shares, and returns nil unless the result verifies.
func (t *Tally) sum(p *pile, groups []Group) []byte {
	var signatures [][]byte
	for _, group := range groups {
		for _, signer := range group.Signers {
			signatures = append(signatures, p.shares[signer].Signature)
		}
	}
	signature, err := t.set.Aggregate(signatures)
	if err != nil || !t.set.VerifyAggregate(groups, signature) {
		return nil
	}
	return signature
}
