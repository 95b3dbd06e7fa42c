package registry

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// model is the registry's rules with no index, heap or counter. Keys go by their test names.
type model struct {
	agents []*modelAgent
	used   map[string]bool
	fences []string
	now    int64
}

type modelAgent struct {
	org, name, key string
	role           chain.Role
	fence          uint64
	revoked        bool
	ad             Advertisement
	since          int64
	conflict       uint64 // the epoch
}

type step struct {
	kind      byte
	org, name string
	role      chain.Role
	key       string
	proven    string // the name that the proof is for
	ad        Advertisement
}

func (s step) op() []byte {
	full := s.org + "/" + s.name
	switch s.kind {
	case opAdd:
		return AddOp(full, s.role, prove(s.org, s.proven, s.key))
	case opRekey:
		return RekeyOp(full, prove(s.org, s.proven, s.key))
	case opRevoke:
		return RevokeOp(full)
	}
	return AdvertiseOp(full, s.ad)
}

func (m *model) where(keep func(*modelAgent) bool) []*modelAgent {
	return slices.DeleteFunc(slices.Clone(m.agents), func(a *modelAgent) bool { return !keep(a) })
}

func (m *model) capabilities(a *modelAgent) []string {
	if a.revoked || a.ad.Epoch > 0 && m.now-a.since >= int64(a.ad.TTL) {
		return nil
	}
	return a.ad.Capabilities
}

func (m *model) write(caller *modelAgent, s step) (changed bool, err error) {
	if caller.revoked {
		return false, ErrFenced
	}
	if caller.role != chain.Admin || caller.org != s.org {
		return false, ErrForbidden
	}
	named := m.where(func(a *modelAgent) bool { return a.org == s.org && a.name == s.name })
	if len(named) == 0 {
		if s.kind != opAdd {
			return false, ErrNotFound
		}
		if err = m.takeKey(s); err == nil {
			m.agents = append(m.agents, &modelAgent{org: s.org, name: s.name, key: s.key, role: s.role})
		}
		return err == nil, err
	}
	a := named[0]
	switch {
	case a.revoked && s.kind == opRevoke:
		return false, nil
	case a.revoked:
		return false, ErrRevoked
	case s.kind == opAdvertise:
		return m.advertise(a, s.ad)
	case s.kind == opRevoke:
		otherAdmin := func(b *modelAgent) bool { return b != a && b.org == a.org && b.role == chain.Admin && !b.revoked }
		if !slices.ContainsFunc(m.agents, otherAdmin) {
			return false, ErrLastAdmin
		}
		a.revoked = true
	case a.key == s.key && (s.kind == opRekey || a.role == s.role):
		return false, nil
	case s.kind == opAdd:
		return false, ErrExists
	default:
		if err := m.takeKey(s); err != nil {
			return false, err
		}
		a.key = s.key
	}
	a.fence++
	m.fences = append(m.fences, a.org+"/"+a.name)
	return true, nil
}

func (m *model) takeKey(s step) error {
	switch {
	case m.used[s.key]:
		return ErrKeyUsed
	case s.proven != s.name:
		return ErrBadProof
	}
	m.used[s.key] = true
	return nil
}

func (m *model) advertise(a *modelAgent, ad Advertisement) (changed bool, err error) {
	ad.Capabilities = slices.Compact(slices.Sorted(slices.Values(ad.Capabilities)))
	switch {
	case ad.Epoch > a.ad.Epoch:
		a.ad, a.since = ad, m.now
		return true, nil
	case ad.Epoch < a.ad.Epoch:
		return false, ErrStaleEpoch
	case fmt.Sprint(ad) != fmt.Sprint(a.ad):
		a.conflict = ad.Epoch
		return false, ErrConflict
	}
	return false, nil
}

// compare checks all that reads show of org, through one of its agents.
func (m *model) compare(u user, org string, limit int) error {
	listed := map[string][]string{}
	for _, a := range m.where(func(a *modelAgent) bool { return a.org == org }) {
		got, has := result[Agent](u, ResolveOp(a.name)), m.capabilities(a)
		if got.Conflict == nil {
			got.Conflict = new(Conflict)
		}
		if fmt.Sprint(got.Role, string(got.Key), got.Fence, got.Revoked, got.Capabilities, got.Advertisement.Epoch, got.Conflict.Epoch) !=
			fmt.Sprint(a.role, string(publicKey(a.key)), a.fence, a.revoked, has, a.ad.Epoch, a.conflict) {
			return fmt.Errorf("resolved %+v, want %+v", got, a)
		}
		if signer := u.Agent(got.Key); (signer == nil) != a.revoked || signer != nil && !slices.Equal(signer.Capabilities, has) {
			return fmt.Errorf("signs as %+v, want %+v", signer, a)
		}
		for _, capability := range append([]string{""}, has...) {
			listed[capability] = append(listed[capability], a.name)
		}
	}
	for _, capability := range []string{"", "cpu", "gpu", "net"} {
		if got := u.all(capability, limit); !slices.Equal(got, slices.Sorted(slices.Values(listed[capability]))) {
			return fmt.Errorf("with %q: %q, want %q", capability, got, listed[capability])
		}
	}
	return nil
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func randomStep(rng *rand.Rand, org string, age int) step {
	s := step{
		kind: pick(rng, opAdd, opAdd, opAdd, opRekey, opRekey, opRevoke, opAdvertise, opAdvertise, opAdvertise, opAdvertise, opAdvertise),
		org:  pick(rng, org, org, org, org, "org0"), name: pick(rng, "admin", "worker", "a", "b", fmt.Sprint("c", age/20), fmt.Sprint("d", age/20)),
		role: pick(rng, chain.Admin, chain.Worker), key: fmt.Sprint("key", age/4+rng.IntN(4)),
		ad: Advertisement{Epoch: uint64(1 + age/10 + rng.IntN(3)), TTL: pick(rng, time.Second, 5*time.Second, 20*time.Second)},
	}
	s.proven = pick(rng, s.name, s.name, s.name, "other")
	for range rng.IntN(4) {
		s.ad.Capabilities = append(s.ad.Capabilities, pick(rng, "cpu", "gpu", "net"))
	}
	return s
}

func TestRandomOperationsAgreeWithThePlainModel(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(12) {
		rng, u, twin := rand.New(rand.NewPCG(seed, 0)), newAdmin(t), newAdmin(t)
		m := &model{used: map[string]bool{}, now: start}
		for _, a := range file.Agents {
			m.agents = append(m.agents, &modelAgent{org: a.Org, name: a.Name, key: a.Name, role: a.Role})
		}
		m.agents[2].ad.Capabilities = []string{"cpu", "gpu"}
		var caller *modelAgent
		var s step
		for i := range 150 {
			m.now += int64(pick(rng, 0, 0, time.Second))
			u.Advance(m.now)
			twin.Advance(m.now)
			if i == 0 || rng.IntN(6) > 0 { // else the last one again
				caller = pick(rng, m.where(func(a *modelAgent) bool { return a.role == chain.Admin && !a.revoked || i%10 == 9 })...)
				s = randomStep(rng, caller.org, i)
			}
			op := s.op()
			answer, twins := u.as(caller.key).send(op), twin.as(caller.key).send(op)
			got, err := DecodeResult(answer)
			changed, want := m.write(caller, s)
			if !errors.Is(err, want) || err == nil && got.(*Change).Changed != changed || !bytes.Equal(answer, twins) {
				t.Fatalf("seed %d, step %d, %+v: got %+v, %v; want %v, %v", seed, i, s, got, err, changed, want)
			}
			seen[fmt.Sprint(changed, want)] = true
			reader := m.where(func(a *modelAgent) bool { return a.org == s.org && !a.revoked })[0]
			if err := m.compare(u.as(reader.key), s.org, 1+rng.IntN(4)); err != nil || !slices.Equal(*u.fences, m.fences) {
				t.Fatalf("seed %d, step %d, %+v: %v; fenced %q, want %q", seed, i, s, err, *u.fences, m.fences)
			}
		}
	}
	const outcomes = 12 // a change, a repeat, and the model's ten refusals
	if len(seen) != outcomes {
		t.Errorf("the runs miss a kind of outcome: they have only %q", slices.Sorted(maps.Keys(seen)))
	}
}
