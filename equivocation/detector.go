package equivocation

import (
	"bytes"
	"maps"
	"slices"

	"github.com/hotgraph/hotgraph/qc"
)

// The detector watches this many views behind and ahead of the current one.
const (
	viewsBehind = 64
	viewsAhead  = 8
)

// A Detector compares what validators sign.
//
// Two halves may have gone to different validators. So once a view is contested,
// which means that two blocks were named in it, every validator relays all that
// it holds of that view. Nothing is verified until two shares conflict, so an
// uncontested view costs no message and no pairing.
type Detector struct {
	set      *qc.Set
	current  uint64
	views    map[uint64]*viewRecord
	evidence []*Evidence // the first against each slot
	relay    []*qc.Share
}

type viewRecord struct {
	first     qc.Hash
	contested bool
	shares    []*qc.Share // one for each slot, straight from its signer
	failures  map[int]int // by sender: the conflicts that did not verify
	proof     *Evidence   // the first in this view, also against a known culprit
}

// NewDetector returns a detector that has seen nothing.
func NewDetector(set *qc.Set) *Detector {
	return &Detector{set: set, views: map[uint64]*viewRecord{}}
}

// Enter moves the watched window to a new view.
func (d *Detector) Enter(view uint64) {
	d.current = view
	maps.DeleteFunc(d.views, func(v uint64, _ *viewRecord) bool { return !d.watches(v) })
}

func (d *Detector) watches(view uint64) bool {
	return view <= d.current+viewsAhead && view+viewsBehind >= d.current
}

// Observe takes a share that validator from sent: its own, or one that it relays.
// It returns evidence if that is the first of its kind against the signer.
func (d *Detector) Observe(from int, share *qc.Share) *Evidence {
	if !exclusive(share.Kind) || share.Epoch != d.set.Epoch || !d.watches(share.View) {
		return nil
	}
	record := d.record(share)
	if share.Hash != record.first && !record.contested {
		record.contested = true
		d.relay = append(d.relay, record.shares...)
	}
	i := slices.IndexFunc(record.shares, func(held *qc.Share) bool { return slotOf(held) == slotOf(share) })
	if i < 0 {
		if from == share.Signer {
			record.shares = append(record.shares, share)
			if record.contested {
				d.relay = append(d.relay, share)
			}
		}
		return nil
	}
	// A relayed share is unverified, so a bad one shows neither its signer nor its sender
	// to be at fault. But an honest sender fails at most once for each slot of each liar.
	evidence := &Evidence{record.shares[i], share}
	if evidence.A.Statement == share.Statement || record.failures[from] > exclusiveKinds*d.set.Faulty() || !d.Wants(evidence) {
		return nil
	}
	if evidence.Verify(d.set) != nil {
		record.failures[from]++
		return nil
	}
	if !d.Add(evidence) {
		return nil
	}
	return evidence
}

func (d *Detector) record(share *qc.Share) *viewRecord {
	record := d.views[share.View]
	if record == nil {
		record = &viewRecord{first: share.Hash, failures: map[int]int{}}
		d.views[share.View] = record
	}
	return record
}

// Contradicts reports whether share's signer has sent another one in its place.
// Not counting such a share denies a culprit the trick of hiding it behind a forgery.
func (d *Detector) Contradicts(share *qc.Share) bool {
	record := d.views[share.View]
	return record != nil && slices.ContainsFunc(record.shares, func(held *qc.Share) bool {
		return slotOf(held) == slotOf(share) && (held.Statement != share.Statement || !bytes.Equal(held.Signature, share.Signature))
	})
}

// Wants reports whether e, if it verifies, would tell the detector anything new.
func (d *Detector) Wants(e *Evidence) bool {
	return !d.convicts(slotOf(e.A)) || d.watches(e.A.View) && d.Proof(e.A.View) == nil
}

func (d *Detector) convicts(s slot) bool {
	return slices.ContainsFunc(d.evidence, func(e *Evidence) bool { return slotOf(e.A) == s })
}

// Add takes verified evidence, and reports whether it is the first of its kind against the culprit.
func (d *Detector) Add(e *Evidence) bool {
	if d.watches(e.A.View) && d.Proof(e.A.View) == nil {
		d.record(e.A).proof = e
	}
	if d.convicts(slotOf(e.A)) {
		return false
	}
	d.evidence = append(d.evidence, e)
	return true
}

// Proof returns evidence from a watched view, or nil.
func (d *Detector) Proof(view uint64) *Evidence {
	if record := d.views[view]; record != nil {
		return record.proof
	}
	return nil
}

// Evidence returns all the evidence kept: at most three pieces for each culprit. The caller must not change the list.
func (d *Detector) Evidence() []*Evidence { return d.evidence }

// Relay returns the shares to pass on to every peer since the last call.
func (d *Detector) Relay() []*qc.Share {
	relay := d.relay
	d.relay = nil
	return relay
}

// Held returns the number of shares that the detector holds.
func (d *Detector) Held() int {
	total := 0
	for _, record := range d.views {
		total += len(record.shares)
	}
	return total
}
