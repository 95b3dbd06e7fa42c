package ledger

import (
	"bytes"
	"cmp"
	"container/heap"
	"fmt"
	"io"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// repeats keeps the first results of every live request that wrote.
type repeats struct {
	byID    repeatIndex
	expires byExpiry
	bytes   map[string]int // by organisation
	total   int64
}

type requestID struct {
	signer [32]byte
	id     [16]byte
}

// A repeat is immutable, so a snapshot may share it. Its
// pointers come first, since the collector scans no further than the last.
type repeat struct {
	org     string
	results []chain.Hex
	expires int64
	id      requestID
	digest  qc.Hash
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

func newRepeats() *repeats { return &repeats{byID: newRepeatIndex(), bytes: map[string]int{}} }

func (t *repeats) find(request *chain.Request) *repeat {
	return t.byID.find(requestID{request.Signer, request.ID})
}

func (t *repeats) add(request *chain.Request, org string, results []chain.Hex) {
	t.keep(&repeat{org: org, results: results, expires: request.Expires, id: requestID{request.Signer, request.ID}, digest: request.Digest})
}

func (t *repeats) keep(r *repeat) {
	size := r.size()
	t.byID.add(r)
	t.bytes[r.org] += size
	t.total += int64(size)
	heap.Push(&t.expires, r)
}

// expire forgets the requests that can no longer run at this block time.
func (t *repeats) expire(now int64) {
	for len(t.expires) > 0 && t.expires[0].expires < now {
		r := heap.Pop(&t.expires).(*repeat)
		t.byID.remove(r)
		size := r.size()
		t.bytes[r.org] -= size
		t.total -= int64(size)
	}
}

// Size is about the bytes of a snapshot, in which an entry takes less than it is charged.
func (t *repeats) Size() int64 {
	const saved = 160
	return t.total - saved*int64(len(t.expires))
}

// Snapshot copies one pointer for each entry. The heap's order depends on the past, so WriteTo sorts them.
func (t *repeats) Snapshot() io.WriterTo {
	live := slices.Clone(t.expires)
	return wire.Records(func(w *wire.RecordWriter) {
		slices.SortFunc(live, func(a, b *repeat) int {
			if a.expires != b.expires {
				return cmp.Compare(a.expires, b.expires)
			}
			return bytes.Compare(a.digest[:], b.digest[:])
		})
		w.End(wire.AppendInt(w.Begin(), len(live)))
		for _, r := range live {
			b := append(append(append(w.Begin(), r.id.signer[:]...), r.id.id[:]...), r.digest[:]...)
			b = wire.AppendInt(wire.AppendBytes(wire.AppendUint(b, uint64(r.expires)), r.org), len(r.results))
			for _, result := range r.results {
				b = wire.AppendBytes(b, result)
			}
			w.End(b)
		}
	})
}

func (t *repeats) restore(snapshot io.Reader) error {
	var count uint64
	records := wire.NewRecordReader(snapshot)
	records.Next(func(in *wire.Reader) { count = in.Uint() })
	records.Each(count, func(in *wire.Reader) {
		r := new(repeat)
		in.Fill(r.id.signer[:])
		in.Fill(r.id.id[:])
		in.Fill(r.digest[:])
		r.expires, r.org = readAmount(in), string(in.Bytes())
		r.results = make([]chain.Hex, in.Count(chain.MaxRequestOps, 1))
		for i := range r.results {
			r.results[i] = bytes.Clone(in.Bytes())
		}
		if t.byID.find(r.id) != nil {
			in.Failf("a request is listed twice")
		}
		t.keep(r)
	})
	if err := records.Err(); err != nil {
		return fmt.Errorf("results of live requests: %w", err)
	}
	return nil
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
