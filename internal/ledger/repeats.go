package ledger

import (
	"container/heap"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// repeats keeps the first results of every live request that wrote.
type repeats struct {
	byID    map[requestID]*repeat
	expires byExpiry
	bytes   map[string]int // by organisation
}

type requestID struct {
	signer [32]byte
	id     [16]byte
}

type repeat struct {
	id      requestID
	digest  qc.Hash
	expires int64
	org     string
	results []chain.Hex
}

// size is what the entry counts against its organisation's quota. It affects results, so it must not change.
func (r *repeat) size() int {
	const perRequest, perResult = 256, 24
	size := perRequest
	for _, result := range r.results {
		size += perResult + len(result)
	}
	return size
}

func newRepeats() *repeats { return &repeats{byID: map[requestID]*repeat{}, bytes: map[string]int{}} }

func (t *repeats) find(request *chain.Request) *repeat {
	return t.byID[requestID{request.Signer, request.ID}]
}

func (t *repeats) add(request *chain.Request, org string, results []chain.Hex) {
	r := &repeat{requestID{request.Signer, request.ID}, request.Digest, request.Expires, org, results}
	t.byID[r.id] = r
	t.bytes[org] += r.size()
	heap.Push(&t.expires, r)
}

// expire forgets the requests that can no longer run at this block time.
func (t *repeats) expire(now int64) {
	for len(t.expires) > 0 && t.expires[0].expires < now {
		r := heap.Pop(&t.expires).(*repeat)
		delete(t.byID, r.id)
		t.bytes[r.org] -= r.size()
	}
}

// byExpiry implements [heap.Interface].
type byExpiry []*repeat

func (h byExpiry) Len() int           { return len(h) }
func (h byExpiry) Less(i, j int) bool { return h[i].expires < h[j].expires }
func (h byExpiry) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byExpiry) Push(r any)        { *h = append(*h, r.(*repeat)) }

func (h *byExpiry) Pop() any {
	last := len(*h) - 1
	r := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return r
}
