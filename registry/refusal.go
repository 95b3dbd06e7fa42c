package registry

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A refusal is an Error as stored. The reader puts it into words.
type refusal struct {
	cause    cause
	field    field
	agent    string // checked, so that it is short
	text     string // unchecked
	number   uint64
	conflict *Conflict
	pair     []Advertisement // of a conflict: the held one and the offered one
}

type cause uint8

const (
	malformed cause = iota
	outOfRange
	overQuota
	noRoom
	fenced
	notAdmin
	otherOrg
	noOrg
	noAgent
	badName
	badRole
	badProof
	nameTaken
	keyUsed
	revoked
	lastAdmin
	badCapability
	foreignCapability
	badEndpoint
	epochZero
	staleEpoch
	conflict
	weakKey
)

var causes = [...]struct {
	kind error
	text string
}{
	malformed:         {ErrInvalid, "the operation is malformed: use a client of the cluster's version"},
	outOfRange:        {ErrLimit, "{field} is {got}, but it must be from {min} to {max}"},
	overQuota:         {ErrQuota, "over the quota: an organisation may have {max} {field}"},
	noRoom:            {ErrNoRoom, "no room for a result of {number} bytes: send the operation again, with fewer others"},
	fenced:            {ErrFenced, "forbidden: the caller's key was revoked or replaced before this operation"},
	notAdmin:          {ErrForbidden, `forbidden: this takes an agent with the role "admin"`},
	otherOrg:          {ErrForbidden, "forbidden: only an admin of the agent's own organisation may do this"},
	noOrg:             {ErrNotFound, "not found: the cluster has no organisation {text}"},
	noAgent:           {ErrNotFound, "not found: check the name, or add the agent first"},
	badName:           {ErrInvalid, "a name is 1 to 63 letters, digits, dots, dashes and underscores, and starts with a letter or digit"},
	badRole:           {ErrInvalid, "role {text} is not admin, submitter, worker or reader"},
	badProof:          {ErrBadProof, "the proof of possession is damaged, or is for another cluster, organisation or name: ask the key's holder for one for this agent"},
	nameTaken:         {ErrExists, "an agent with another key or role has this name: choose another name, or rekey that agent"},
	keyUsed:           {ErrKeyUsed, "the key is or was in use, and none is used twice: make a new key"},
	revoked:           {ErrRevoked, "it is revoked for good: add an agent under another name"},
	lastAdmin:         {ErrLastAdmin, "it is the organisation's last admin: add another first, or rekey it"},
	badCapability:     {ErrInvalid, `capability {text} is not NAME or ORG/NAME in UTF-8, with no "/" in NAME`},
	foreignCapability: {ErrForbidden, "forbidden: capability {text} is another organisation's, and only its issuer can grant it"},
	badEndpoint:       {ErrInvalid, "endpoint {text} is not valid UTF-8"},
	epochZero:         {ErrInvalid, "an advertisement's epoch must be at least 1"},
	staleEpoch:        {ErrStaleEpoch, "its advertisement is at epoch {number} already: use a higher epoch"},
	conflict:          {ErrConflict, "epoch {number} has a different advertisement, which stands{pair}: use a higher epoch"},
	weakKey:           {ErrInvalid, "the key is damaged, or is one for which anybody can sign: make a new key"},
}

// Fenced returns the result of any operation whose signer was fenced earlier in the same request.
func Fenced() []byte { return (&refusal{cause: fenced}).encode(0) }

// encode fits chain.MinRoom, and adds a conflict's advertisements if they fit room.
func (no *refusal) encode(room int) []byte {
	const keep = 128 // enough of a text to recognise it by
	text := no.text
	if len(text) > keep {
		text = text[:keep] + "..."
	}
	b := wire.AppendBytes([]byte{kindRefusal, byte(no.cause), byte(no.field)}, no.agent)
	b = no.conflict.append(wire.AppendUint(wire.AppendBytes(b, text), no.number))
	longer := b
	for _, ad := range no.pair {
		longer = ad.append(longer)
	}
	if len(longer) > room {
		return b
	}
	return longer
}

func readRefusal(r *wire.Reader) *refusal {
	no := &refusal{
		cause: cause(r.Int(len(causes) - 1)), field: field(r.Int(len(fields) - 1)),
		agent: readString(r), text: readString(r), number: r.Uint(), conflict: readConflict(r),
	}
	if no.conflict != nil && r.Len() > 0 {
		no.pair = make([]Advertisement, 2)
		no.pair[0].read(r)
		no.pair[1].read(r)
	}
	return no
}

func (no *refusal) explain() *Error {
	e := &Error{Kind: causes[no.cause].kind, Agent: no.agent, Conflict: no.conflict}
	var pair string
	if no.pair != nil {
		e.Held, e.Offered = &no.pair[0], &no.pair[1]
		pair = fmt.Sprintf(" (held: %s; offered: %s)", e.Held.describe(), e.Offered.describe())
	} else if c := no.conflict; c != nil {
		pair = fmt.Sprintf(" (held: digest %s; offered: digest %s)", c.Held.Short(), c.Offered.Short())
	}
	f := no.field
	e.Message = strings.NewReplacer(
		"{field}", fields[f].noun, "{got}", f.format(int64(no.number)), "{min}", f.format(fields[f].min), "{max}", f.format(fields[f].max),
		"{number}", strconv.FormatUint(no.number, 10), "{text}", strconv.Quote(no.text), "{pair}", pair,
	).Replace(causes[no.cause].text)
	if no.agent != "" {
		e.Message = fmt.Sprintf("agent %q: %s", no.agent, e.Message)
	}
	return e
}

func (f field) format(n int64) string {
	if f == ttlField {
		return time.Duration(n).String()
	}
	return strconv.FormatInt(n, 10) + fields[f].unit
}

func (a Advertisement) describe() string {
	const shown = 16
	text := fmt.Sprintf("%q", a.Capabilities[:min(shown, len(a.Capabilities))])
	if more := len(a.Capabilities) - shown; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if a.Endpoint != "" {
		text += fmt.Sprintf(" at %q", a.Endpoint)
	}
	return fmt.Sprintf("%s for %v", text, a.TTL)
}
