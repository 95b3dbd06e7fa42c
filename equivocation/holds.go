package equivocation

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/qc"
)

// holdsKept bounds the open holds. The oldest stay, since they escalate first.
const holdsKept = 16

// A Hold is a QC whose view shows equivocation, and that no commit certificate
// has settled yet. It is a report: it never delays a commit or changes a result.
type Hold struct {
	QC       *qc.Certificate
	Evidence *Evidence
	Since    time.Time
	// Suspected is set once the hold has outlasted its window.
	Suspected bool
}

// Holds is the open holds.
type Holds struct {
	window  time.Duration
	settled uint64
	open    []Hold // oldest first; replaced and never written, so that callers may keep it
}

// NewHolds returns holds that become suspected safety violations after window.
func NewHolds(window time.Duration) *Holds { return &Holds{window: window} }

// Open opens a hold, unless its view is held or settled.
func (h *Holds) Open(now time.Time, certificate *qc.Certificate, evidence *Evidence) {
	held := slices.ContainsFunc(h.open, func(hold Hold) bool { return hold.QC.View == certificate.View })
	if !held && certificate.View > h.settled && len(h.open) < holdsKept {
		h.open = append(slices.Clip(h.open), Hold{QC: certificate, Evidence: evidence, Since: now})
	}
}

// Settle takes the view of a commit certificate, which ends the holds up to it.
func (h *Holds) Settle(view uint64) {
	h.settled = max(h.settled, view)
	h.open = slices.DeleteFunc(slices.Clone(h.open), func(hold Hold) bool { return hold.QC.View <= view })
}

// Escalate marks the holds that have outlasted the window, and returns when the next one will, or zero.
func (h *Holds) Escalate(now time.Time) time.Time {
	for i, hold := range h.open {
		if due := hold.Since.Add(h.window); now.Before(due) {
			return due
		}
		if !hold.Suspected {
			h.open = slices.Clone(h.open)
			h.open[i].Suspected = true
		}
	}
	return time.Time{}
}

// List returns the open holds, oldest first.
func (h *Holds) List() []Hold { return h.open }
