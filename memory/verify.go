package memory

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/qc"
)

// A verified is a bundle whose every signature has been checked. That takes nearly all
// of a merge's time and none of the replica's state, so writes go on meanwhile.
type verified struct {
	trust trust
	cert  *certificate // may be nil
	runs  []run
}

// verifyBundle proves where a bundle comes from. Whether it is fresh is for the gate to say.
func verifyBundle(t trust, shard qc.Hash, data []byte) (*verified, error) {
	b, err := parseBundle(shard, data)
	if err != nil {
		return nil, err
	}
	v := &verified{runs: b.runs}
	if v.trust, err = t.follow(b.handovers); err != nil {
		return nil, err
	}
	if len(b.cert) > 0 {
		if v.cert, err = v.trust.verify(b.cert); err != nil {
			return nil, err
		}
	}
	if err := v.verifyWitnesses(shard); err != nil {
		return nil, err
	}
	if err := verifyEntries(shard, v.runs); err != nil {
		return nil, err
	}
	auditClocks(shard, v.runs)
	return v, nil
}

func (v *verified) verifyWitnesses(shard qc.Hash) error {
	for i, run := range v.runs {
		if len(run.encodedWitness) == 0 {
			continue
		}
		switch c, err := v.trust.verify(run.encodedWitness); {
		case errors.Is(err, ErrStaleCertificate): // its epoch is long closed
		case err != nil:
			return err
		case c.ID != shard:
			return fmt.Errorf("a certificate in the bundle is for %q: %w", c.Shard, ErrWrongShard)
		default:
			v.runs[i].witness = c
		}
	}
	return nil
}

// verifyEntries checks each entry, although the last one's hash covers the others. A replica
// repeats their signatures in its own clocks, where a bad one would be evidence against it.
func verifyEntries(shard qc.Hash, runs []run) error {
	for _, run := range runs {
		for _, e := range run.entries {
			if !e.Verify(shard) {
				return fmt.Errorf("entry %d of key %s %w: the bundle was altered", e.Counter, qc.Hash(e.Writer).Short(), qc.ErrInvalid)
			}
		}
	}
	return nil
}

// auditClocks marks the verified entries whose clocks have a component that its owner did not sign.
// Most components repeat an entry of the same bundle, and cost no second check.
func auditClocks(shard qc.Hash, runs []run) {
	byWriter := map[anchor.Key][]*entry{}
	for _, run := range runs {
		byWriter[run.writer] = run.entries
	}
	checked := map[anchor.Mark]bool{}
	genuine := func(m anchor.Mark) bool {
		// An honest run ends in consecutive entries.
		if run := byWriter[m.Writer]; len(run) > 0 {
			last := len(run) - 1
			if back := run[last].Counter - m.Counter; back <= uint64(last) && run[last-int(back)].Mark == m {
				return true
			}
		}
		ok, known := checked[m]
		if !known {
			ok = m.Verify(shard)
			checked[m] = ok
		}
		return ok
	}
	for _, run := range runs {
		for _, e := range run.entries {
			e.forged = 1 + slices.IndexFunc(e.Clock, func(m anchor.Mark) bool { return !genuine(m) })
		}
	}
}
