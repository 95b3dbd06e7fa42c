package hotgraph

import (
	"sync"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// calls is the requests that this validator has taken and not yet applied. A
// request that is sent again meanwhile joins its call, and is not ordered twice.
type calls struct {
	mu      sync.Mutex
	pending map[qc.Hash]*call
}

type call struct {
	done   chan struct{}
	record *chain.Record
	index  int
	err    error
}

func (t *calls) join(request qc.Hash) (c *call, first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c = t.pending[request]; c != nil {
		return c, false
	}
	if t.pending == nil {
		t.pending = map[qc.Hash]*call{}
	}
	c = &call{done: make(chan struct{})}
	t.pending[request] = c
	return c, true
}

func (t *calls) answer(record *chain.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range record.Outcomes {
		t.end(record.Outcomes[i].Request, record, i, nil)
	}
}

func (t *calls) refuse(request qc.Hash, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end(request, nil, 0, err)
}

func (t *calls) end(request qc.Hash, record *chain.Record, index int, err error) {
	if c := t.pending[request]; c != nil {
		c.record, c.index, c.err = record, index, err
		close(c.done)
		delete(t.pending, request)
	}
}
