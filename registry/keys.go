package registry

import (
	"bytes"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

func (r *Registry) add(org, name string, q *request) ([]byte, *refusal) {
	switch {
	case !chain.ValidName(name):
		return nil, &refusal{cause: badName}
	case !q.role.Valid():
		return nil, &refusal{cause: badRole, text: string(q.role)}
	}
	if no := agentsField.checkQuota(r.orgs[org].agents + 1); no != nil {
		return nil, no
	}
	if no := r.checkNewKey(org, name, q.proof); no != nil {
		return nil, no
	}
	return r.enrol(org, name, q.role, q.proof.Key[:]).change(true), nil
}

func (r *Registry) enrol(orgName, name string, role chain.Role, key []byte) *member {
	o := r.orgs[orgName]
	m := &member{facts: new(facts), org: o}
	m.setAdvertisement(Advertisement{})
	r.install(m, chain.Agent{Name: name, Org: orgName, Role: role, Key: bytes.Clone(key)})
	o.admit(m)
	return m
}

func (o *org) admit(m *member) {
	o.members.insert(m)
	o.agents++
	if m.agent.Role == chain.Admin && !m.revoked {
		o.admins++
	}
}

// install makes agent what m's key stands for.
func (r *Registry) install(m *member, agent chain.Agent) {
	m.agent = &agent
	r.keys[string(agent.Key)] = m.agent
}

func (r *Registry) checkNewKey(org, name string, proof Proof) *refusal {
	if r.Used(proof.Key[:]) {
		return &refusal{cause: keyUsed}
	}
	if qc.CheckIdentity(proof.Key[:]) != nil {
		return &refusal{cause: weakKey}
	}
	if !proof.verify(r.cluster, org, name) {
		return &refusal{cause: badProof}
	}
	return nil
}

func (m *member) signsWith(proof Proof) bool { return bytes.Equal(m.agent.Key, proof.Key[:]) }

func (r *Registry) revoke(m *member) ([]byte, *refusal) {
	if m.revoked {
		return m.change(false), nil
	}
	if m.agent.Role == chain.Admin {
		if m.org.admins == 1 {
			return nil, &refusal{cause: lastAdmin}
		}
		m.org.admins--
	}
	r.publish(m, Advertisement{Epoch: m.ad.Epoch})
	m.revoked = true
	r.fence(m)
	return m.change(true), nil
}

// rekey leaves the advertisement in force: an admin made it for the name, and no
// holder of the old key had a say in it.
func (r *Registry) rekey(m *member, proof Proof) ([]byte, *refusal) {
	if m.signsWith(proof) {
		return m.change(false), nil
	}
	if no := rekeysField.checkQuota(m.org.rekeys + 1); no != nil {
		return nil, no
	}
	if no := r.checkNewKey(m.agent.Org, m.agent.Name, proof); no != nil {
		return nil, no
	}
	m.org.rekeys++
	r.fence(m)
	agent := *m.agent
	agent.Key = bytes.Clone(proof.Key[:])
	r.install(m, agent)
	return m.change(true), nil
}

func (r *Registry) fence(m *member) {
	m.fence++
	r.retire(string(m.agent.Key))
	r.onFence(m.agent.Org, m.agent.Name)
}

// retire bars a key from being an agent's, for good.
func (r *Registry) retire(key string) {
	r.keys[key] = nil
	r.retired = append(r.retired, key)
}
