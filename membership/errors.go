package membership

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// The kinds of refusal that the task graph and the registry have too. One [errors.Is] matches all.
var (
	ErrInvalid   = chain.ErrInvalid
	ErrLimit     = chain.ErrLimit
	ErrExists    = chain.ErrExists
	ErrNotFound  = chain.ErrNotFound
	ErrForbidden = chain.ErrForbidden
	ErrNoRoom    = chain.ErrNoRoom
)

// This package's own kinds of refusal.
var (
	ErrBadKeys = fmt.Errorf("%w: a member's keys do not verify", ErrInvalid)
	ErrKeyUsed = errors.New("the key has been used before")
	// ErrStaleEpoch means that the operation is for another epoch, or that this one has just closed.
	ErrStaleEpoch = errors.New("not the epoch in force")
	// ErrBusy means that the block had checked its share of keys. The operation may be sent again.
	ErrBusy = errors.New("too many proposals in one block")
)

// An Error is a refusal. A refused operation has changed nothing.
type Error struct {
	// Kind is one of this package's Err variables.
	Kind error `json:"-"`
	// Name says which member or agent the refusal is about, where it is about one.
	Name string `json:"name,omitempty"`
	// Message says what happened and what to do. Users' text in it is quoted.
	Message string `json:"message"`
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Unwrap returns the kind.
func (e *Error) Unwrap() error { return e.Kind }

// A refusal is an Error as stored. The reader puts it into words.
type refusal struct {
	cause  cause
	name   string // checked, so that it is short
	number uint64
}

type cause uint8

const (
	malformed cause = iota
	noRoom
	notAdmin
	noWeight
	noProposal
	oneOpen
	closed
	accepted
	busy
	tooLarge
	tooManyAgents
	otherCluster
	otherEpoch
	startSet
	invalid
	badKeys
	otherOrg
	oneKeyChanged
	wrongFence
	fenceGoesBack
	keyUsed
	notJoined
	notNewAdmin
	notJoining
	notReadyFor
	noAddresses
	noWayBack
	tooFewStay
)

var causes = [...]struct {
	kind error
	text string
}{
	malformed:     {ErrInvalid, "the operation is malformed: use a client of the cluster's version"},
	noRoom:        {ErrNoRoom, "no room for a result of {number} bytes: send the operation again, with fewer others"},
	notAdmin:      {ErrForbidden, `forbidden: this takes an agent with the role "admin"`},
	noWeight:      {ErrForbidden, "forbidden: organisation {name} runs no validator, so it has no say in the membership"},
	noProposal:    {ErrNotFound, "not found: no such proposal is open in epoch {number}; it may have been withdrawn, or have lapsed with its epoch"},
	oneOpen:       {ErrExists, "organisation {name} has another proposal open: withdraw that first"},
	closed:        {ErrStaleEpoch, "another change has just closed epoch {number}: start again from the next"},
	accepted:      {ErrStaleEpoch, "the proposal has been accepted and cannot be withdrawn: propose a change back"},
	busy:          {ErrBusy, "this block has checked as many keys as it may: send the operation again"},
	tooLarge:      {ErrLimit, "the proposed file is over the limit of {number} bytes: list fewer agents or capabilities"},
	tooManyAgents: {ErrLimit, "a proposal may list {number} agents: list one admin for each new organisation, who can add the rest"},
	otherCluster:  {ErrInvalid, "the proposed file has another cluster's id"},
	otherEpoch:    {ErrStaleEpoch, "the proposed file must be of epoch {number}: start again from the file in force"},
	startSet:      {ErrInvalid, `the proposed file must have no "start": the cluster fills that in`},
	invalid:       {ErrInvalid, "the proposed file is not a valid cluster file: check its names, addresses, limits and machine"},
	badKeys:       {ErrBadKeys, "a member's key is damaged or repeated, or its proof of possession was not made with it: ask for its card again"},
	otherOrg:      {ErrInvalid, "the name {name} belongs to another organisation: choose another name"},
	oneKeyChanged: {ErrInvalid, "member {name} changes only one of its two keys: replace both"},
	wrongFence:    {ErrInvalid, "member {name} must have fence {number}: it rises by one with new keys, and otherwise stays"},
	fenceGoesBack: {ErrInvalid, "member {name} was removed at fence {number}, and cannot return with a lower one"},
	keyUsed:       {ErrKeyUsed, "a key of {name} is or was in use, and none is used twice: make new keys"},
	notJoined:     {ErrInvalid, "{name} is not a validator yet: list it as a joining follower, and it becomes one when it has caught up"},
	notNewAdmin:   {ErrInvalid, "agent {name} is not an admin of an organisation that has no agents yet: list only those"},
	notJoining:    {ErrForbidden, "forbidden: only a joining follower can say that it is ready, under its own key"},
	notReadyFor:   {ErrStaleEpoch, "the cluster is in epoch {number}: catch up with that first"},
	noAddresses:   {ErrInvalid, "a follower cannot be promoted in the founding epoch, whose addresses are not agreed: propose the cluster file as it is first"},
	noWayBack:     {ErrLimit, "limits.request_bytes must be at least {number}, or no request could hold a further proposal"},
	tooFewStay:    {ErrLimit, "so few validators stay that they might all miss the end of this epoch: remove at most two at a time"},
}

// encode fits chain.MinRoom.
func (no *refusal) encode() []byte {
	return wire.AppendUint(wire.AppendBytes([]byte{kindRefusal, byte(no.cause)}, no.name), no.number)
}

func readRefusal(r *wire.Reader) *Error {
	c, name, number := causes[r.Int(len(causes)-1)], readString(r), r.Uint()
	words := strings.NewReplacer("{name}", strconv.Quote(name), "{number}", strconv.FormatUint(number, 10))
	return &Error{Kind: c.kind, Name: name, Message: words.Replace(c.text)}
}
