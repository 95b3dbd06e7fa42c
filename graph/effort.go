package graph

import "github.com/hotgraph/hotgraph/chain"

// blockEffort is how many tasks and edges one organisation's small operations may walk in a
// block before more are refused. The operation that passes it is seen through, so any can succeed.
// Without it, a few bytes sent thousands of times would walk a large graph each time.
const blockEffort = 1 << 17

// efforts holds what each organisation has walked in this block.
type efforts map[string]int

// check refuses an organisation that has had its share.
func (e efforts) check(org string) *refusal {
	if e[org] >= blockEffort {
		return &refusal{cause: busy}
	}
	return nil
}

// meter runs a read, which counts the tasks that it walks past. A local one delays no other validator.
func (e efforts) meter(call chain.Call, read func(passedOver *int) ([]byte, *refusal)) ([]byte, *refusal) {
	passedOver := 0
	if call.Ordered {
		if no := e.check(call.Agent.Org); no != nil {
			return nil, no
		}
		defer func() { e[call.Agent.Org] += passedOver }()
	}
	return read(&passedOver)
}
