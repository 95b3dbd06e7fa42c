package replica

import (
	"cmp"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/qc"
)

const (
	// attestationsKept is how many of each validator's attestations are held.
	attestationsKept = 64
	// receiptsWantedFor is how long after a member last wanted a receipt every block is attested. At other
	// times only some are, and the tip with each status: a signature is a tenth of a lone commit's work.
	receiptsWantedFor = time.Minute
)

// attester adds attestations up. It spends a pairing only when a receipt is wanted, and now and then.
type attester struct {
	tally  *qc.Tally
	own    []qc.Statement // by ascending height
	latest *qc.Share      // nil for a follower
	// vouched is what f+1 others have said of heights that we have yet to attest.
	vouched []qc.Statement
	height  uint64 // of the highest certificate
	wanted  uint64
	// Until these times we want receipts, and some peer does.
	wantedUntil, owedUntil time.Time
}

// WantReceipt asks for an [Effects.Attested] of this applied height or a later one.
// With zero it only warns that one will be wanted, which saves it a round trip.
func (r *Replica) WantReceipt(now time.Time, height uint64) {
	a := &r.attester
	if r.now = now; !r.wantsReceipts() {
		r.nextStatus = now // which tells the others
	}
	a.wanted, a.wantedUntil = max(a.wanted, height), now.Add(receiptsWantedFor)
}

func (r *Replica) wantsReceipts() bool { return r.now.Before(r.attester.wantedUntil) }

func (r *Replica) attestsAll() bool { return r.wantsReceipts() || r.now.Before(r.attester.owedUntil) }

// attestTip makes up for the attestation that its block did not ask for, or that a restart, a snapshot or a new epoch leaves missing.
func (r *Replica) attestTip() {
	if !r.attestsAll() && r.now.Before(r.nextStatus) {
		return
	}
	own := r.attester.own
	if r.applied > 0 && r.applied == r.logged && !r.behind() && (len(own) == 0 || own[len(own)-1].Height < r.applied) {
		r.attest(r.Seat.attest(qc.Statement{Kind: qc.Attestation, Height: r.applied, Hash: r.root}))
	}
}

// attest takes our own attestation.
func (r *Replica) attest(share *qc.Share) {
	a := &r.attester
	a.own = append(a.own[max(0, len(a.own)+1-attestationsKept):], share.Statement)
	for _, statement := range a.vouched {
		r.compare(statement)
	}
	a.vouched = slices.DeleteFunc(a.vouched, func(st qc.Statement) bool { return st.Height <= share.Height })
	if r.halt == nil && r.Votes() {
		a.latest = share
		a.tally.Add(share)
		r.send(Everyone, share)
	}
}

func (r *Replica) onAttestation(share *qc.Share) {
	a := &r.attester
	a.tally.Add(share)
	// The channels name the senders, so one of f+1 is honest.
	if a.tally.Count(share.Statement) <= r.Set.Faulty() {
		return
	}
	r.compare(share.Statement)
	if share.Height > r.applied && len(a.vouched) < attestationsKept && !slices.Contains(a.vouched, share.Statement) {
		a.vouched = append(a.vouched, share.Statement)
	}
}

// compare halts if an honest validator's statement contradicts ours.
func (r *Replica) compare(honest qc.Statement) {
	own := r.attester.own
	i, found := slices.BinarySearchFunc(own, honest.Height, func(s qc.Statement, height uint64) int { return cmp.Compare(s.Height, height) })
	if found && own[i].Hash != honest.Hash {
		r.diverge(honest.Height)
	}
}

func (r *Replica) certifyWanted() {
	if r.attester.wanted > r.attester.height {
		r.certifyHighest()
	}
}

// certifyHighest certifies the highest of our attestations that a quorum shares.
func (r *Replica) certifyHighest() {
	a := &r.attester
	for _, statement := range slices.Backward(a.own) {
		if statement.Height <= a.height {
			return
		}
		if c := a.tally.Certify(statement); c != nil {
			a.height, r.fx.Attested = c.Height, c
			a.tally.Forget(func(st qc.Statement) bool { return st.Height <= c.Height })
			return
		}
	}
}
