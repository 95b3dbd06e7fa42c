package message

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/pack"
	"github.com/hotgraph/hotgraph/internal/snapshot"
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
	14: reflect.TypeFor[chain.Handover](),
	15: reflect.TypeFor[FetchClosed](),
	16: reflect.TypeFor[Archived](),
	17: reflect.TypeFor[FetchSnapshot](),
	18: reflect.TypeFor[snapshot.Manifest](),
	19: reflect.TypeFor[Chunk](),
	20: reflect.TypeFor[Witness](),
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
	Pruned               uint64 // the height up to which the sender has no log
	Snapshot             uint64 // the height of the last snapshot that it keeps
	// Ask, unless zero, asks for a [Witness].
	Ask uint64
	// Receipts asks for an attestation of every block.
	Receipts bool
}

// Witness tells a validator what it is known to have signed, in case its disk has gone back.
type Witness struct {
	Epoch uint64
	Ask   uint64 // from the [Status] that it answers
	// View is the sender's. It is zero if the sender cannot vouch that the cluster has not gone further.
	View uint64
	// Barred is the last view in which the sender may itself have signed and forgotten.
	Barred uint64
	// Last is the receiver's latest vote or timeout, or nil.
	Last *qc.Share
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
type FetchBatches struct {
	Batches chain.Hashes
	// Closed says that they are of an epoch that has closed, and must come as [Archived].
	Closed bool
}

// Archived is a batch of a closed epoch, whose keys no longer count. Only a final block that names it vouches for it.
type Archived struct{ *chain.Batch }

// FetchClosed asks for the last blocks of an epoch that has closed.
type FetchClosed struct{ From, To uint64 }

// FetchSnapshot asks for one chunk of a snapshot, or with the index [ManifestIndex] for their list.
type FetchSnapshot struct {
	Digest qc.Hash
	Index  int
}

// ManifestIndex stands for a snapshot's manifest.
const ManifestIndex = -1

// Chunk is a part of a snapshot.
type Chunk struct {
	Digest qc.Hash
	Index  int
	Data   []byte
}

// FetchBlock asks for one block.
type FetchBlock struct {
	Hash   qc.Hash
	Height uint64
}

// FetchRange asks for final blocks from a height on, with their batches.
type FetchRange struct{ From uint64 }

// MaxBlocks is the most blocks in one [Blocks].
const MaxBlocks = 1024

// Blocks answers a fetch, newest block first. A range comes with the commit
// certificate of its newest block, and is followed by its batches.
type Blocks struct {
	Commit *qc.Certificate
	Blocks chain.Blocks
}

// Bulk reports whether m travels with the bulk data, where it cannot delay a vote.
func Bulk(m Message) bool {
	switch m := m.(type) {
	case *chain.Batch, *Archived, *equivocation.Fork, *chain.Handover, *snapshot.Manifest, *Chunk:
		return true
	case *Announce:
		return true // it must not overtake the batches that it names
	case *Blocks:
		return m.Commit != nil || len(m.Blocks) > 1
	}
	return false
}

// Kind returns the byte that stands for m's type.
func Kind(m Message) byte { return byte(slices.Index(kinds[:], reflect.TypeOf(m).Elem())) }

// Encode returns m's kind and body.
func Encode(m Message) (kind byte, body []byte) {
	if batch, ok := m.(interface{ Append([]byte) []byte }); ok {
		return Kind(m), batch.Append(nil)
	}
	return Kind(m), pack.Marshal(m)
}

// Decode is the inverse of Encode. The message keeps no reference to body, and must pass [Check] before use.
func Decode(kind byte, body []byte) (Message, error) {
	if kind == 0 || int(kind) >= len(kinds) {
		return nil, fmt.Errorf("a message of unknown kind %d", kind)
	}
	m := reflect.New(kinds[kind]).Interface()
	var err error
	switch typed := m.(type) {
	case *chain.Batch:
		m, err = chain.ParseBatch(body)
	case *Archived:
		typed.Batch, err = chain.ParseBatch(body)
	default:
		err = pack.Unmarshal(bytes.Clone(body), m)
	}
	if err != nil {
		return nil, fmt.Errorf("a %s message: %w", kinds[kind].Name(), err)
	}
	return m, nil
}
