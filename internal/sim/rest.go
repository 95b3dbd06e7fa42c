package sim

import "fmt"

// unsettled says what is wrong with a cluster that has fallen silent, if anything.
func (w *world) unsettled(healed []*host) *Violation {
	if w.changing() {
		return &Violation{Rule: "progress", Detail: fmt.Sprintf("epoch %d never starts", w.operator.awaited)}
	}
	for _, h := range healed {
		if rule, why := w.complaint(h); rule != "" {
			return &Violation{Rule: rule, Detail: fmt.Sprintf("%v rests %s", h, why)}
		}
	}
	return nil
}

func (w *world) complaint(h *host) (rule, why string) {
	if len(h.waiters) > 0 {
		return "requests", fmt.Sprintf("with no receipt for request %.4x, which it took", h.waiters[0].Digest[:])
	}
	if w.newest().numbers[h.id] < 0 {
		return "", ""
	}
	status, held, saved := h.replica.Status(), h.replica.Footprint(), h.saved()
	var applied, kept uint64
	if h.ledger != nil {
		applied = h.ledger.History().Height()
	}
	for _, s := range saved.Snapshots {
		kept = s.Height
	}
	switch {
	case h.epoch != w.newest():
		return "progress", "in an epoch that has closed"
	case applied < w.log.written || saved.Height < w.log.written:
		return "durability", fmt.Sprintf("at height %d, and a write at height %d was acknowledged", applied, w.log.written)
	case applied != w.furthest():
		return "progress", "below another"
	case h.epoch.votes(h.id) && (!status.Signing || saved.Lost):
		return "progress", "and does not sign"
	case len(status.Holds) > 0:
		return "hold", fmt.Sprintf("with a hold on view %d", status.Holds[0].QC.View)
	case h.ledger.Tick() != 0:
		return "progress", "while a lease runs"
	case len(saved.Batches) > held.Batches || len(saved.Blocks) > held.Blocks:
		return "footprint", fmt.Sprintf("with %d open blocks and %d open batches stored, and knows of %+v", len(saved.Blocks), len(saved.Batches), held)
	case w.log.lastSnapshot <= applied && kept < w.log.lastSnapshot:
		return "footprint", fmt.Sprintf("with the snapshot of height %d, and one was due at %d", kept, w.log.lastSnapshot)
	}
	return "", ""
}

// furthest returns the height of the furthest honest member that runs. One that is down may have seen an empty block more.
func (w *world) furthest() (height uint64) {
	for _, h := range w.hosts {
		if h.honest && h.ledger != nil && w.newest().numbers[h.id] >= 0 {
			height = max(height, h.ledger.History().Height())
		}
	}
	return height
}
