package memory

import (
	"fmt"

	"github.com/hotgraph/hotgraph/anchor"
)

// gate says whether entries may be merged under a verified certificate, which is nil if they came
// without one. ours is this replica's, and epoch the newest validator epoch that it knows.
//
// Fences come first. A certificate from before a fence is also stale, and a caller that was told only that would retry it.
func gate(ours *anchor.Frontier, epoch uint64, offered *certificate) error {
	if offered == nil {
		if w := firstFenced(ours); w != nil {
			return fmt.Errorf("%w: the bundle has no certificate, and %q is fenced in epoch %d", ErrUnprovableFreshness, w.Agent(), w.Epoch)
		}
		return nil
	}
	if offered.ID != ours.ID {
		return fmt.Errorf("the certificate is for %q (%s), not %q (%s): %w", offered.Shard, offered.ID.Short(), ours.Shard, ours.ID.Short(), ErrWrongShard)
	}
	if err := checkFences(ours, offered.Frontier); err != nil {
		return err
	}
	if err := checkProgress(ours, offered.Frontier); err != nil {
		return err
	}
	// The keys of a closed epoch prove nothing new, but may repeat what is known.
	if offered.epoch < epoch && offered.Revision != ours.Revision {
		return errOldEpoch(offered.epoch, epoch)
	}
	return nil
}

func errOldEpoch(offered, known uint64) error {
	return fmt.Errorf("%w: it is signed by the validators of epoch %d, and epoch %d has begun", ErrStaleCertificate, offered, known)
}

func firstFenced(f *anchor.Frontier) *anchor.Writer {
	for i := range f.Writers {
		if f.Writers[i].Fenced {
			return &f.Writers[i]
		}
	}
	return nil
}

// checkFences relies on a frontier's list of writers only ever growing.
func checkFences(ours, theirs *anchor.Frontier) error {
	for i := range ours.Writers {
		w := &ours.Writers[i]
		mismatch := func(how string) error {
			return fmt.Errorf("%w: the certificate of height %d %s %q in fence epoch %d", ErrFenceEpochMismatch, theirs.Height, how, w.Agent(), w.Epoch)
		}
		if i >= len(theirs.Writers) {
			if w.Fenced {
				return mismatch("is from before the fence of")
			}
			continue
		}
		switch t := &theirs.Writers[i]; {
		case t.Org != w.Org || t.Name != w.Name || t.Epoch != w.Epoch || t.Head.Writer != w.Head.Writer:
			return mismatch("has another agent, epoch or key in the place of")
		case w.Fenced && !t.Fenced:
			return mismatch("shows as active the fenced key of")
		case t.Fenced && !w.Fenced && theirs.Revision <= ours.Revision:
			return mismatch("is no newer than ours, yet has fenced")
		case w.Fenced && t.Head.Counter != w.Head.Counter, t.Head.Contradicts(w.Head):
			return mismatch("has another history for")
		}
	}
	return nil
}

func checkProgress(ours, theirs *anchor.Frontier) error {
	if theirs.Height < ours.Height || theirs.Revision < ours.Revision || len(theirs.Writers) < len(ours.Writers) {
		return fmt.Errorf("%w: it is of height %d, revision %d, and this replica is at height %d, revision %d",
			ErrStaleCertificate, theirs.Height, theirs.Revision, ours.Height, ours.Revision)
	}
	for i := range ours.Writers {
		if w, counter := &ours.Writers[i], theirs.Writers[i].Head.Counter; counter < w.Head.Counter {
			return fmt.Errorf("%w: it has %q at %d, and this replica at %d", ErrStaleCertificate, w.Agent(), counter, w.Head.Counter)
		}
	}
	return nil
}
