package graph

// work holds what a graph has only once a task has been claimed or delayed. The methods here
// also serve a graph that has none.
type work struct {
	runs                 []run    // one for each task
	failed               []uint32 // the first maxListed
	results              arena
	reasons, checkpoints notes
	families             map[uint32]*family // by spawner
}

// run returns a task's run for writing.
func (g *graph) run(i uint32) *run {
	if g.work == nil {
		g.work = &work{runs: make([]run, len(g.tasks))}
		g.events.reserve(usualEvents(len(g.tasks)))
	}
	return &g.runs[i]
}

// usualEvents counts on each task being ready, running and done, once each.
func usualEvents(tasks int) int { return 3*tasks + 1 }

func (w *work) attempt(i uint32) uint16 {
	if w == nil {
		return 0
	}
	return w.runs[i].attempt
}

func (w *work) result(i uint32) []byte {
	if w == nil {
		return nil
	}
	return w.results.get(w.runs[i].result)
}

func (w *work) reason(i uint32) []byte {
	if w == nil {
		return nil
	}
	return w.reasons[i]
}

func (w *work) checkpoint(i uint32) []byte {
	if w == nil {
		return nil
	}
	return w.checkpoints[i]
}

func (w *work) failures() []uint32 {
	if w == nil {
		return nil
	}
	return w.failed
}

// family returns nil for a task that has spawned nothing.
func (w *work) family(spawner uint32) *family {
	if w == nil {
		return nil
	}
	return w.families[spawner]
}

// A family is what one task spawned.
type family struct {
	first, end uint32 // the tasks' indexes
	open       uint32 // how many have no outcome
	spoilt     bool   // one's outcome is failed
}

// foundFamily records that a task has spawned n others, from first on.
func (w *work) foundFamily(spawner, first, n uint32) *family {
	if w.families == nil {
		w.families = map[uint32]*family{}
	}
	f := &family{first: first, end: first + n, open: n}
	w.families[spawner] = f
	return f
}

// count takes a member's outcome, and reports whether that was the last.
func (f *family) count(success bool) bool {
	f.spoilt = f.spoilt || !success
	f.open--
	return f.open == 0
}
