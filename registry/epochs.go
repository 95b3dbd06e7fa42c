package registry

import "github.com/hotgraph/hotgraph/chain"

// Used reports whether a key is or ever was an agent's, a validator's or a follower's, or is reserved.
func (r *Registry) Used(key []byte) bool {
	_, used := r.keys[string(key)]
	return used || r.reserved[string(key)]
}

// HasAgents reports whether an organisation has agents, and so can add more by itself.
func (r *Registry) HasAgents(org string) bool { return r.orgs[org] != nil && r.orgs[org].agents > 0 }

// Reserve keeps new agents from taking the keys in an epoch that is agreed.
// [Registry.Enter] must follow before the next snapshot.
func (r *Registry) Reserve(next *chain.Cluster) {
	r.reserved = map[string]bool{}
	for _, v := range next.Members() {
		r.reserved[string(v.Key)] = true
	}
	for _, a := range next.Agents {
		r.reserved[string(a.Key)] = true
	}
}

// Enter starts the epoch of a valid cluster file, whose members' keys are no agent's. It registers
// the file's agents, but for those whose name or key has been used. Organisations never leave.
func (r *Registry) Enter(cluster *chain.Cluster) {
	r.cluster, r.reserved = cluster.ID, nil
	for _, v := range cluster.Members() {
		if r.found(v.Org); !r.Used(v.Key) {
			r.retire(string(v.Key))
		}
	}
	for _, a := range cluster.Agents {
		if r.found(a.Org).members.get(a.Name) == nil && !r.Used(a.Key) {
			r.publish(r.enrol(a.Org, a.Name, a.Role, a.Key), Advertisement{Capabilities: sortedSet(a.Capabilities)})
		}
	}
}

// found returns the organisation of this name, which it adds if need be.
func (r *Registry) found(name string) *org {
	if r.orgs[name] == nil {
		r.orgs[name] = &org{holders: map[string]*roster{}}
	}
	return r.orgs[name]
}
