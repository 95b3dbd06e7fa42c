package graph

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A route says who may claim or read a task, and how soon.
type route struct {
	queue    string
	needs    []string // ascending
	priority int
	sharing
}

// A policy holds the settings that many tasks of a graph share.
type policy struct {
	lease, timeout, backoff, delay time.Duration

	route    uint16
	attempts uint16
	when     trigger
}

// sharing lists organisations, in ascending order.
type sharing struct{ workers, readers []string }

// The fewest bytes that an encoded route and policy take.
const (
	minRouteSize  = 6
	minPolicySize = 7
)

// splitName checks a name that may start with "ORG/". The organisation is nil if it does not.
func splitName(full []byte, f field) (org, name []byte, no *refusal) {
	slash := bytes.IndexByte(full, '/')
	if slash < 0 {
		return nil, full, f.checkText(full)
	}
	org, name = full[:slash], full[slash+1:]
	return org, name, cmp.Or(orgField.checkText(org), f.checkText(name))
}

// checkBare is checkText for a name that must not start with "ORG/".
func (f field) checkBare(name []byte) *refusal {
	no := f.checkText(name)
	if no == nil && bytes.IndexByte(name, '/') >= 0 {
		no = &refusal{cause: slashInName, field: f, names: excerpt(name)}
	}
	return no
}

func checkNeed(need []byte) *refusal {
	_, _, no := splitName(need, needField)
	return no
}

// readSet reads names in ascending order.
func readSet(r *wire.Reader, count field, check func([]byte) *refusal) ([]string, *refusal) {
	n := r.Count(MaxGraph, 1)
	if no := count.check(int64(n)); no != nil || n == 0 {
		return nil, no
	}
	set := make([]string, n)
	for i := range set {
		name := r.Bytes()
		if no := check(name); no != nil {
			return nil, no
		}
		if set[i] = string(name); i > 0 && set[i] <= set[i-1] {
			return nil, &refusal{cause: malformed}
		}
	}
	return set, nil
}

func (s sharing) appendTo(b []byte) []byte {
	return appendStrings(appendStrings(b, s.workers), s.readers)
}

func readSharing(r *wire.Reader) (s sharing, no *refusal) {
	if s.workers, no = readSet(r, sharedField, orgField.checkBare); no == nil {
		s.readers, no = readSet(r, sharedField, orgField.checkBare)
	}
	return s, no
}

// shows reports whether the organisation may read, as any that may claim also may.
func (s sharing) shows(org string) bool {
	return slices.Contains(s.workers, org) || slices.Contains(s.readers, org)
}

func (s sharing) sharesAlike(t sharing) bool {
	return slices.Equal(s.workers, t.workers) && slices.Equal(s.readers, t.readers)
}

// others returns the distinct organisations in two lists, but for the owner.
func others(owner string, a, b []string) []string {
	return slices.DeleteFunc(sorted(slices.Concat(a, b)), func(org string) bool { return org == owner })
}

func (rt *route) encode() []byte { return rt.appendTo(nil) }

func (rt *route) appendTo(b []byte) []byte {
	b = appendStrings(wire.AppendBytes(b, rt.queue), rt.needs)
	return rt.sharing.appendTo(wire.AppendUint(b, uint64(rt.priority)))
}

func readRoute(r *wire.Reader) (rt route, no *refusal) {
	queue := r.Bytes()
	if no := queueField.checkBare(queue); no != nil {
		return rt, no
	}
	switch string(queue) {
	case AnyQueue:
		return rt, &refusal{cause: reservedQueue}
	case DefaultQueue:
		rt.queue = DefaultQueue // saves an allocation
	default:
		rt.queue = string(queue)
	}
	if rt.needs, no = readSet(r, needsField, checkNeed); no != nil {
		return rt, no
	}
	priority := int64(r.Uint())
	rt.priority = int(priority)
	rt.sharing, no = readSharing(r)
	return rt, cmp.Or(priorityField.check(priority), no)
}

func (rt *route) equal(other *route) bool {
	return rt.queue == other.queue && rt.priority == other.priority && slices.Equal(rt.needs, other.needs) && rt.sharesAlike(other.sharing)
}

// needsOf returns the route's needs as the claimant's agents advertise them. It
// reports false if another organisation issues one, since then none of them has it.
func (rt *route) needsOf(claimant, owner string) (needs []string, ok bool) {
	for _, need := range rt.needs {
		issuer, name, qualified := strings.Cut(need, "/")
		if !qualified {
			issuer, name = owner, need
		}
		if issuer != claimant {
			return nil, false
		}
		needs = append(needs, name)
	}
	return needs, true
}

func (p policy) appendTo(b []byte) []byte {
	return appendUints(b, uint64(p.route), uint64(p.when), uint64(p.lease), uint64(p.timeout), uint64(p.backoff), uint64(p.delay), uint64(p.attempts))
}

func readPolicy(r *wire.Reader, routes int) (policy, *refusal) {
	route, when := r.Uint(), r.Int(len(triggers)-1)
	if route >= uint64(routes) {
		return policy{}, &refusal{cause: malformed}
	}
	lease, timeout, backoff, delay, attempts := int64(r.Uint()), int64(r.Uint()), int64(r.Uint()), int64(r.Uint()), int64(r.Uint())
	p := policy{
		lease: time.Duration(lease), timeout: time.Duration(timeout), backoff: time.Duration(backoff), delay: time.Duration(delay),
		route: uint16(route), attempts: uint16(attempts), when: trigger(when),
	}
	return p, cmp.Or(leaseField.check(lease), timeoutField.check(timeout), backoffField.check(backoff),
		delayField.check(delay), attemptsField.check(attempts))
}
