package anchor

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// Every result starts with its kind and [Version].
const (
	kindRefusal byte = iota + FirstKind
	kindFrontier
	kindRemoved // the last: the next kind is that of chain.StandIn
)

// The kinds of refusal, besides those of package chain.
var (
	ErrFenced     = fmt.Errorf("%w: the writer is fenced", chain.ErrForbidden)
	ErrForked     = errors.New("the entries do not extend the anchored history")
	ErrUnanchored = errors.New("a clock component names no anchored entry")
	ErrBusy       = errors.New("the organisation has had its share of this block")
)

// An Error is a refusal. A refused operation has changed nothing.
type Error struct {
	// Kind is an Err variable of this package or of package chain.
	Kind error
	// Message says what happened and what to do. Users' text in it is quoted.
	Message string
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Unwrap returns the kind.
func (e *Error) Unwrap() error { return e.Kind }

// A refusal is an Error as stored. The reader puts it into words, so those can change freely.
type refusal struct {
	cause  cause
	text   string
	number uint64
}

type cause uint8

const (
	malformed cause = iota
	badName
	badWriter
	longList
	noShard
	nameTaken
	needsRole
	otherOrg
	notListed
	notJoined
	fenced
	full
	overQuota
	noRoom
	busy
	noWriter
	badSignature
	forked
	unanchored
	noProof
)

var causes = [...]struct {
	kind error
	text string
}{
	malformed:    {chain.ErrInvalid, "the operation is malformed: use a client of the cluster's version"},
	badName:      {chain.ErrInvalid, `a shard's name is 1 to {number} bytes of UTF-8, with no "/" after "ORG/"`},
	badWriter:    {chain.ErrInvalid, "writer {text} is not NAME, ORG/NAME or ORG/*"},
	longList:     {chain.ErrLimit, "its list may have {number} writers: name a whole organisation as ORG/*"},
	noShard:      {chain.ErrNotFound, "not found: check the name, or create the shard first"},
	nameTaken:    {chain.ErrExists, "it exists with other writers: choose another name, or have an admin set its writers"},
	needsRole:    {chain.ErrForbidden, "forbidden: this takes an agent with the role {text}"},
	otherOrg:     {chain.ErrForbidden, "forbidden: only the shard's own organisation may do this"},
	notListed:    {chain.ErrForbidden, "forbidden: {text} is not among its writers, or it does not exist: ask an admin of its organisation"},
	notJoined:    {chain.ErrForbidden, "forbidden: {text} has not joined it as a writer"},
	fenced:       {ErrFenced, "{text} is fenced in it: re-key the agent, so that it can start a new log"},
	full:         {chain.ErrLimit, "it has {number} logs, fenced ones included, which is the limit: move to a new shard"},
	overQuota:    {chain.ErrQuota, "over the quota: an organisation's shards may take {number} bytes of the ledger: remove some"},
	noRoom:       {chain.ErrNoRoom, "no room for a result of {number} bytes: send the operation again, alone"},
	busy:         {ErrBusy, "the organisation has had its share of this block: send the operation again"},
	noWriter:     {chain.ErrNotFound, "not found: none of its writers has that key"},
	badSignature: {chain.ErrInvalid, "entry {number} of {text} does not have its writer's signature"},
	forked:       {ErrForked, "these entries of {text} do not extend its anchored entry {number}: read the frontier again"},
	unanchored:   {ErrUnanchored, "a clock names entry {number} of {text}, which is not anchored: anchor that too"},
	noProof:      {chain.ErrInvalid, "the evidence proves nothing against {text}"},
}

// encode fits chain.MinRoom.
func (no *refusal) encode(shard string) []byte {
	cut := func(text string) string {
		const keep = 320
		if len(text) > keep {
			return text[:keep] + "..."
		}
		return text
	}
	b := wire.AppendBytes([]byte{kindRefusal, Version, byte(no.cause)}, cut(shard))
	return wire.AppendUint(wire.AppendBytes(b, cut(no.text)), no.number)
}

func readRefusal(r *wire.Reader) *Error {
	cause, shard := causes[r.Int(len(causes)-1)], readString(r)
	words := strings.NewReplacer("{text}", strconv.Quote(readString(r)), "{number}", strconv.FormatUint(r.Uint(), 10))
	return &Error{cause.kind, fmt.Sprintf("shard %q: %s", shard, words.Replace(cause.text))}
}

// DecodeResult reads the result of any operation: the frontier after it, nil after a removal, or an [*Error].
func DecodeResult(result []byte) (frontier *Frontier, err error) {
	malformed := wire.Decode("a shard's result", result, func(r *wire.Reader) {
		kind := r.Byte()
		r.Version(Version)
		switch kind {
		case kindRefusal:
			err = readRefusal(r)
		case kindFrontier:
			frontier = new(Frontier)
			frontier.read(r)
		case kindRemoved:
		default:
			r.Failf("its kind is %#x", kind)
		}
	})
	if malformed != nil {
		return nil, malformed
	}
	return frontier, err
}
