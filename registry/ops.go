package registry

import (
	"math"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// Every operation starts with its kind and a name. The kinds that write come first.
const (
	opAdd byte = iota + chain.FirstLedgerKind
	opRevoke
	opRekey
	opAdvertise
	opWhoAmI
	opResolve
	opList
	opFind
)

// Owns reports whether an operation or a result is the registry's. Ask it of every
// result: the refusal of a fenced key is the registry's, whatever the operation was.
func Owns(b []byte) bool { return len(b) > 0 && b[0] >= opAdd && b[0] <= opFind }

// Writes reports whether op could change the registry.
func Writes(op []byte) bool { return Owns(op) && op[0] <= opAdvertise }

// AddOp registers an agent of the caller's organisation. The same name, role and key
// again change nothing. It takes an admin. Its result is a [*Change].
func AddOp(name string, role chain.Role, key Proof) []byte {
	return key.append(wire.AppendBytes(startOp(opAdd, name), role))
}

// RevokeOp fences an agent's key, ends its leases and withdraws its advertisement, for
// good. Repeated, it changes nothing. It takes an admin. Its result is a [*Change].
func RevokeOp(name string) []byte { return startOp(opRevoke, name) }

// RekeyOp fences an agent's key, ends its leases and gives it a new key. Its role and
// advertisement stay. Repeated, it changes nothing. It takes an admin. Its result is a [*Change].
func RekeyOp(name string, key Proof) []byte { return key.append(startOp(opRekey, name)) }

// AdvertiseOp replaces an agent's advertisement with one of a higher epoch. The same again
// changes nothing, and does not put off its expiry. It takes an admin. Its result is a [*Change].
func AdvertiseOp(name string, ad Advertisement) []byte { return ad.append(startOp(opAdvertise, name)) }

// WhoAmIOp reads the caller. Its result is an [*Agent].
func WhoAmIOp() []byte { return startOp(opWhoAmI, "") }

// ResolveOp reads an agent of any organisation, also a revoked one. Its result is an [*Agent].
func ResolveOp(name string) []byte { return startOp(opResolve, name) }

// ListOp reads up to limit agents of the caller's organisation, revoked ones included.
// after is empty, or the last page's [Page.Next]. Its result is a [*Page].
func ListOp(after string, limit int) []byte { return pageOp(opList, "", after, limit) }

// FindOp is like [ListOp] for the agents that have a capability now, which may be any organisation's.
func FindOp(capability, after string, limit int) []byte {
	return pageOp(opFind, capability, after, limit)
}

func startOp(kind byte, name string) []byte { return wire.AppendBytes([]byte{kind}, name) }

func pageOp(kind byte, name, after string, limit int) []byte {
	return wire.AppendInt(wire.AppendBytes(startOp(kind, name), after), limit)
}

// A request is a decoded operation. It shares no memory with it.
type request struct {
	kind  byte
	name  string // an agent's, or in a find a capability's
	role  chain.Role
	proof Proof
	ad    Advertisement
	after string
	limit int64
}

func (q *request) read(op []byte) *refusal {
	r := wire.NewReader(op)
	q.kind, q.name = r.Byte(), readString(r)
	switch q.kind {
	case opAdd:
		q.role = chain.Role(r.Bytes())
		q.proof.read(r)
	case opRekey:
		q.proof.read(r)
	case opAdvertise:
		// The count is looked at first, so that the refusal of too many can name it.
		peek := *r
		if no := capabilitiesField.check(int64(peek.Count(math.MaxInt32, 1))); no != nil {
			return no
		}
		q.ad.read(r)
	case opList, opFind:
		q.after, q.limit = readString(r), int64(r.Uint())
	case opRevoke, opWhoAmI, opResolve:
	default:
		return &refusal{cause: malformed}
	}
	if r.Done() != nil {
		return &refusal{cause: malformed}
	}
	return nil
}

func readString(r *wire.Reader) string { return string(r.Bytes()) }
