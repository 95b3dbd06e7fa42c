package registry

import (
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

func (r *Registry) resolve(org, name string) ([]byte, *refusal) {
	o := r.orgs[org]
	if o == nil {
		return nil, &refusal{cause: noOrg, text: org}
	}
	m := o.members.get(name)
	if m == nil {
		return nil, &refusal{cause: noAgent}
	}
	return m.append(r.startView(kindAgent, org)), nil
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
		longer := m.append(b)
		if count == q.limit || count > 0 && len(longer) >= room {
			return wire.AppendBool(b, true), nil
		}
		b, count = longer, count+1
	}
	return wire.AppendBool(b, false), nil
}
