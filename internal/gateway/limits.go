package gateway

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/graph/graphfile"
)

const (
	maxCalls = 4096
	maxWaits = 2048
	// maxMemory bounds what calls in flight are charged: their bodies, yamlCost, and packedCost for each call of a pack.
	maxMemory  = 2 << 30
	packedCost = 8 << 10

	maxBody     = 64 << 20
	maxFileBody = graphfile.MaxSize
	maxPack     = 10_000
	maxWait     = 10 * time.Minute

	// transferTimeout is how long a caller may take over a body, or over a write to it.
	transferTimeout = time.Minute
)

// yamlCost is what reading a graph file takes beyond its bytes: for YAML, its tree and what its aliases expand to.
// The cap lets the largest file through, one at a time.
func yamlCost(file []byte) int64 {
	if bytes.HasPrefix(bytes.TrimSpace(file), []byte("{")) {
		return 0
	}
	const perByte = 64
	cost := perByte * int64(len(file))
	if bytes.Contains(file, []byte("*")) {
		cost += graphfile.ExpansionBytes
	}
	return min(cost, maxMemory/2)
}

// A budget is a limit on something in use at once. It refuses rather than queues.
type budget struct {
	limit int64
	of    string
	used  atomic.Int64
}

// A hold is what one request has taken from budgets.
type hold map[*budget]int64

func (h hold) take(b *budget, n int64) error {
	if b.used.Add(n) > b.limit {
		b.used.Add(-n)
		return problemf(codeBusy, "the gateway is at its limit of %d %s: try again", b.limit, b.of)
	}
	h[b] += n
	return nil
}

func (h hold) give(b *budget) {
	b.used.Add(-h[b])
	delete(h, b)
}

func (h hold) release() {
	for b := range h {
		h.give(b)
	}
}

// readBody charges a body to the memory budget as it arrives, so a length that is only announced takes nothing.
func (g *Gateway) readBody(w http.ResponseWriter, r *http.Request, limit int64, held hold) ([]byte, error) {
	tooLarge := func() error {
		return problemf(codeTooLarge, "the body is over this route's limit of %d MiB: split it", limit>>20)
	}
	if r.ContentLength > limit {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(meter{http.MaxBytesReader(w, r.Body, limit), func(n int) error { return held.take(&g.memory, int64(n)) }})
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	}
	if _, typed := errors.AsType[*problem](err); err != nil && !typed {
		return nil, badRequest("cannot read the body: %v", err)
	}
	return body, err
}

type meter struct {
	io.Reader
	charge func(n int) error
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if refusal := m.charge(n); refusal != nil {
		return n, refusal
	}
	return n, err
}
