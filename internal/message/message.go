package message

import (
	"fmt"
	"reflect"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/pack"
	"github.com/hotgraph/hotgraph/qc"
)

// A Message is a pointer to one of the types in kinds. It is immutable.
type Message any

// kinds gives each type its byte on the wire.
var kinds = [...]reflect.Type{
	1:  reflect.TypeFor[consensus.Proposal](),
	2:  reflect.TypeFor[qc.Share](), // a vote, commit vote or attestation; or another's share, relayed from a contested view
	3:  reflect.TypeFor[consensus.Timeout](),
	4:  reflect.TypeFor[chain.Batch](),
	5:  reflect.TypeFor[Status](),
	6:  reflect.TypeFor[Certificates](),
	7:  reflect.TypeFor[Announce](),
	8:  reflect.TypeFor[FetchBatches](),
	9:  reflect.TypeFor[FetchBlock](),
	10: reflect.TypeFor[FetchRange](),
	11: reflect.TypeFor[Blocks](),
	12: reflect.TypeFor[equivocation.Evidence](),
	13: reflect.TypeFor[equivocation.Fork](),
}

// Status says where its sender stands, so that the receiver can send what it lacks.
// It proves nothing, and moves nothing.
type Status struct {
	Epoch      uint64
	View       uint64
	HighView   uint64 // of the highest QC
	CommitView uint64 // of the highest commit certificate
	Final      uint64
	Attested   uint64
	Evidence   uint64 // a checksum of whom the sender has evidence against
	Halted     bool
	// The blocks of those two certificates tell apart the sides of a fork that stand at the same view.
	HighHash, CommitHash qc.Hash
}

// Certificates brings the receiver up to date. Any may be nil.
type Certificates struct {
	QC     *qc.Certificate
	TC     *qc.TimeoutCertificate
	Commit *qc.Certificate
}

// Announce names batches that have waited long, for a receiver that lacks them to fetch.
type Announce struct{ Batches chain.Hashes }

// FetchBatches asks for batches.
type FetchBatches struct{ Batches chain.Hashes }

// FetchBlock asks for one block.
type FetchBlock struct {
	Hash   qc.Hash
	Height uint64
}

// FetchRange asks for final blocks from a height on, with their batches.
type FetchRange struct{ From uint64 }

// Blocks answers a fetch, newest block first. A range comes with the commit
// certificate of its newest block, and is followed by its batches.
type Blocks struct {
	Commit *qc.Certificate
	Blocks chain.Blocks
}

// Bulk reports whether m travels with the bulk data, where it cannot delay a vote.
func Bulk(m Message) bool {
	switch m := m.(type) {
	case *chain.Batch, *equivocation.Fork:
		return true
	case *Announce:
		return true // it must not overtake the batches that it names
	case *Blocks:
		return m.Commit != nil
	}
	return false
}

// Encode returns m's kind and body.
func Encode(m Message) (kind byte, body []byte) {
	for i, t := range kinds {
		if t == reflect.TypeOf(m).Elem() {
			kind = byte(i)
		}
	}
	if batch, ok := m.(*chain.Batch); ok {
		return kind, batch.Bytes() // as signed, and not copied
	}
	return kind, pack.Marshal(m)
}

// Decode is the inverse of Encode. The message may keep body, and must pass [Check] before use.
func Decode(kind byte, body []byte) (Message, error) {
	if kind == 0 || int(kind) >= len(kinds) {
		return nil, fmt.Errorf("a message of unknown kind %d", kind)
	}
	m := reflect.New(kinds[kind]).Interface()
	var err error
	if _, ok := m.(*chain.Batch); ok {
		m, err = chain.ParseBatch(body)
	} else {
		err = pack.Unmarshal(body, m)
	}
	if err != nil {
		return nil, fmt.Errorf("a %s message: %w", kinds[kind].Name(), err)
	}
	return m, nil
}
