package qctest

import (
	"sync/atomic"

	"github.com/hotgraph/hotgraph/qc"
)

// Counting counts the pairing checks of a verifier. Use it through a pointer.
type Counting struct {
	qc.Verifier
	checks atomic.Int64
}

// VerifyAggregate implements [qc.Verifier].
func (c *Counting) VerifyAggregate(groups []qc.Group, signature []byte) bool {
	c.checks.Add(1)
	return c.Verifier.VerifyAggregate(groups, signature)
}

// Checks returns how often VerifyAggregate has been called.
func (c *Counting) Checks() int { return int(c.checks.Load()) }
