package graph

// blockEffort is how many tasks and edges one organisation's small operations may walk in a
// block before more are refused. The operation that passes it is seen through, so any can succeed.
// Without it, a few bytes sent thousands of times would walk a large graph each time.
const blockEffort = 1 << 17

// efforts holds what each organisation has walked in this block.
type efforts map[*org]int

// check refuses an organisation that has had its share.
func (e efforts) check(o *org) *refusal {
	if e[o] >= blockEffort {
		return &refusal{cause: busy}
	}
	return nil
}
