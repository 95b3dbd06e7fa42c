package chain

import (
	"crypto/sha256"
	"fmt"
	"hash"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A Status says what the ledger did with a request.
type Status uint8

// The statuses. Their values are part of what validators attest.
const (
	// Ran means that the request has results, from this block or from when it first ran.
	Ran Status = iota + 1
	// Conflict means that the signer has used the request's id for another body.
	Conflict
	// UnknownSigner means that the signer is not a registered agent, and that no write
	// of the request has run. It may yet run, if the key is registered within its lifetime.
	UnknownSigner
	// Untimely means that the block's time was outside the request's lifetime. It says
	// nothing of other blocks: the request may have run before, or may yet run.
	Untimely
	// Deferred means that there was no room for the request's results. It may be sent again.
	// Like Untimely, it says nothing of other blocks.
	Deferred
)

var statusNames = [...]string{"", "ran", "conflict", "unknown signer", "untimely", "deferred"}

// String returns the status's name.
func (s Status) String() string {
	if s == 0 || int(s) >= len(statusNames) {
		return fmt.Sprintf("status %d", uint8(s))
	}
	return statusNames[s]
}

// An Outcome is what came of one request in one block.
type Outcome struct {
	Request qc.Hash `json:"request"`
	Status  Status  `json:"status"`
	// Results has one entry for each operation, if the request ran.
	Results []Hex `json:"results"`
}

// Size is at least the length of the outcome's encoding.
func (o *Outcome) Size() int { return 2 + len(o.Request) + listSize(o.Results) }

func (o *Outcome) append(b []byte) []byte { return appendList(o.appendHeader(b), o.Results) }

func (o *Outcome) appendHeader(b []byte) []byte {
	return append(append(b, tagOutcome, byte(o.Status)), o.Request[:]...)
}

// An outcomeHasher gives what [tlog.RecordHash] does for an outcome's encoding, without making that: it may be of megabytes.
type outcomeHasher struct {
	hash    hash.Hash
	scratch [64]byte
}

func newOutcomeHasher() *outcomeHasher { return &outcomeHasher{hash: sha256.New()} }

func (h *outcomeHasher) leaf(o *Outcome) tlog.Hash {
	const leafPrefix = 0
	h.hash.Reset()
	h.hash.Write(wire.AppendInt(o.appendHeader(append(h.scratch[:0], leafPrefix)), len(o.Results)))
	for _, result := range o.Results {
		h.hash.Write(wire.AppendInt(h.scratch[:0], len(result)))
		h.hash.Write(result)
	}
	return tlog.Hash(h.hash.Sum(h.scratch[:0]))
}

func (o *Outcome) read(r *wire.Reader) {
	if r.Byte() != tagOutcome {
		r.Failf("it has no outcome")
	}
	o.Status = Status(r.Byte())
	r.Fill(o.Request[:])
	o.Results = readList[Hex](r)
}
