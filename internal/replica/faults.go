package replica

import (
	"hash/crc64"

	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/qc"
)

// A Halt says why a replica has stopped signing and applying.
type Halt struct {
	// Fork proves that more than f validators have lied. It is stored, so the halt outlasts a restart.
	Fork *equivocation.Fork
	// Diverged is a height for which f+1 others attest other results than ours.
	// A restart computes the results again, and halts again unless they now agree.
	Diverged uint64
}

func (r *Replica) diverge(height uint64) {
	if r.halt == nil {
		r.halt = &Halt{Diverged: height}
	}
}

func (r *Replica) onFork(from int, fork *equivocation.Fork) error {
	if fork.A != nil && fork.A.Epoch != r.Set.Epoch {
		return r.otherEpoch(fork.A.Epoch)
	}
	err := r.verify(from, func() error { return fork.Verify(r.Set) })
	if err == nil {
		r.haltOnFork(fork)
	}
	return err
}

func (r *Replica) haltOnFork(fork *equivocation.Fork) {
	r.halt = &Halt{Fork: fork}
	r.save(fork)
	r.fx.Sync = true
	r.send(Everyone, fork)
}

// observe shows a share to the detector.
func (r *Replica) observe(from int, share *qc.Share) {
	if evidence := r.detector.Observe(from, share); evidence != nil {
		r.convict(evidence)
	}
	r.openHold(share.View)
}

func (r *Replica) onEvidence(from int, evidence *equivocation.Evidence) error {
	if evidence.A.Epoch != r.Set.Epoch {
		return r.otherEpoch(evidence.A.Epoch)
	}
	if !r.detector.Wants(evidence) {
		return nil
	}
	if err := r.verify(from, func() error { return evidence.Verify(r.Set) }); err != nil {
		return err
	}
	if r.detector.Add(evidence) {
		r.convict(evidence)
	}
	r.openHold(evidence.A.View)
	return nil
}

func (r *Replica) convict(evidence *equivocation.Evidence) {
	r.evidence = append(r.evidence, evidence)
	r.save(evidence)
	r.send(Everyone, evidence)
}

// openHold opens a hold if a view has both a QC and evidence.
func (r *Replica) openHold(view uint64) {
	if evidence := r.detector.Proof(view); evidence != nil {
		if certificate := r.applier.Known(qc.Vote, view); certificate != nil {
			r.holds.Open(r.now, certificate, evidence)
		}
	}
}

// relay passes on the shares of contested views. Some are our own, so they wait for the disk.
func (r *Replica) relay() {
	for _, share := range r.detector.Relay() {
		r.send(Everyone, share)
	}
}

var checksumTable = crc64.MakeTable(crc64.ECMA)

// evidenceChecksum is equal on validators that have convicted the same culprits of the same.
func (r *Replica) evidenceChecksum() uint64 {
	var sum uint64
	for _, e := range r.detector.Evidence() {
		sum += crc64.Checksum([]byte{byte(e.Culprit()), byte(e.A.Kind)}, checksumTable)
	}
	return sum
}
