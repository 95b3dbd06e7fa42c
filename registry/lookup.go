package registry

import (
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

func (r *Registry) resolve(org, name string, room int) ([]byte, *refusal) {
	o := r.orgs[org]
	if o == nil {
		return nil, &refusal{cause: noOrg, text: org}
	}
	m := o.members.get(name)
	if m == nil {
		return nil, &refusal{cause: noAgent}
	}
	b := r.startView(kindAgent, org)
	if size := len(b) + m.length(); size > room {
		return nil, &refusal{cause: noRoom, number: uint64(size)}
	}
	return m.append(b), nil
}

func (r *Registry) find(call chain.Call, q *request) ([]byte, *refusal) {
	issuer, name, no := splitCapability(call.Agent.Org, q.name)
	if no != nil {
		return nil, no
	}
	o := r.orgs[issuer]
	if o == nil {
		return nil, &refusal{cause: noOrg, text: issuer}
	}
	holders := o.holders[name]
	if holders == nil {
		holders = new(roster)
	}
	return r.page(issuer, holders, q, call.Room)
}

// page stops short of room, but never before its first agent: a page without one would be taken for the last.
func (r *Registry) page(org string, members *roster, q *request, room int) ([]byte, *refusal) {
	if no := pageField.check(q.limit); no != nil {
		return nil, no
	}
	b, count := r.startView(kindPage, org), int64(0)
	for m := range members.after(q.after) {
		size := len(b) + m.length() + 1 // the last byte says whether there are more
		if count == q.limit || count > 0 && size > room {
			return wire.AppendBool(b, true), nil
		}
		if size > room {
			return nil, &refusal{cause: noRoom, number: uint64(size)}
		}
		b, count = m.append(b), count+1
	}
	return wire.AppendBool(b, false), nil
}
