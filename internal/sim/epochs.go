package sim

import (
	"fmt"
	"slices"
	"sync"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// An epoch is one cluster file, with all that the checkers and the liars know of its time.
// Its groups hold members' numbers, which change from epoch to epoch. A host's id never does.
type epoch struct {
	file *chain.Cluster
	set  *qc.Set
	keys []qc.Signer // by number
	ids  []int       // by number
	// numbers is by id, and -1 for a host that is no member.
	numbers [mostHosts]int
	faulty  group // of the validators

	// finals follow the epoch's start. Those after its closing block are void.
	finals chain.Blocks
	signatures
	plots
}

// The checkers do their own arithmetic.
func tolerated(n int) int { return (n - 1) / 3 }

func (e *epoch) size() int   { return len(e.file.Validators) }
func (e *epoch) quorum() int { return e.size() - tolerated(e.size()) }

// votes reports whether a host is a validator.
func (e *epoch) votes(id int) bool { return e.numbers[id] >= 0 && e.numbers[id] < e.size() }

// key names the key that a host has as a member, and is -1 if it is none.
func (e *epoch) key(id int) int {
	switch number := e.numbers[id]; {
	case number < 0:
		return -1
	case number < e.size():
		return keyOf(id, e.file.Validators[number].Fence)
	default:
		return keyOf(id, e.file.Followers[number-e.size()].Fence)
	}
}

func keyOf(id int, fence uint64) int { return id + mostHosts*int(fence) }

// An identity is a member's entry in a cluster file, with its real key.
type identity struct {
	card   chain.Validator
	secret *qc.SecretKey
}

// identities keeps keys between runs, since making one costs as much as a run.
var identities sync.Map

// identityOf returns a host's identity after so many re-keys. All are of one organisation, whose admin decides alone.
func identityOf(id int, fence uint64) *identity {
	key := keyOf(id, fence)
	if known, ok := identities.Load(key); ok {
		return known.(*identity)
	}
	secret := qctest.RealKey(key)
	public := secret.Public()
	made := &identity{chain.Validator{
		Name: string(rune('a' + id)), Org: agent.Org, PeerAddress: fmt.Sprint(":", 2*id+1), ClientAddress: fmt.Sprint(":", 2*id+2),
		Key: chain.Hex(public.Identity), BLSKey: public.BLS, Possession: public.Possession, Fence: fence,
	}, secret}
	identities.Store(key, made)
	return made
}

func idOf(member chain.Validator) int { return int(member.Name[0] - 'a') }

// founding returns the first cluster file. It is not of epoch 1, so that liars have an earlier one to replay.
func (p *plan) founding() *chain.Cluster {
	file := &chain.Cluster{Version: chain.Version, ID: clusterID, Epoch: 2, Machine: graph.Version, Limits: p.limits, Agents: []chain.Agent{agent}}
	for id := range p.size + p.followers {
		if card := identityOf(id, 0).card; id < p.size {
			file.Validators = append(file.Validators, card)
		} else {
			file.Followers = append(file.Followers, card)
		}
	}
	return file
}

// addEpoch takes the founding file, or the one that an honest ledger has just made.
func (w *world) addEpoch(file *chain.Cluster) {
	e := &epoch{file: file, signatures: newSignatures(len(file.Validators)), plots: plots{rivals: map[uint64]*rival{}}}
	for id := range e.numbers {
		e.numbers[id] = -1
	}
	for number, member := range file.Members() {
		id := idOf(member)
		key := qctest.ModelKey(keyOf(id, member.Fence))
		if w.realBLS {
			key = identityOf(id, member.Fence).secret
		}
		e.ids, e.keys, e.numbers[id] = append(e.ids, id), append(e.keys, key), number
		if w.faulty.has(id) && e.votes(id) {
			e.faulty |= only(number)
		}
	}
	e.set = file.SetOver(qctest.ModelOver(e.size(), e.keys))
	if w.realBLS {
		e.set = must(file.Set())
	}
	w.epochs, w.witness.blocks[e.set.Digest] = append(w.epochs, e), file.Genesis()
	w.tracef(nil, "epoch %d starts after height %d, with validators %v and followers %v", file.Epoch, file.Start.Height, e.ids[:e.size()], e.ids[e.size():])
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newest returns the epoch that the furthest honest ledger is in.
func (w *world) newest() *epoch { return w.epochs[len(w.epochs)-1] }

// numbered returns the epoch with this number, or nil.
func (w *world) numbered(number uint64) *epoch {
	if i := number - w.epochs[0].file.Epoch; i < uint64(len(w.epochs)) {
		return w.epochs[i]
	}
	return nil
}

// seat finds a host's place in an epoch. Its operator has given it every key in time.
func (h *host) seat(file *chain.Cluster) (replica.Seat, error) {
	e := h.w.numbered(file.Epoch)
	if e == nil || e.file != file && e.set.Digest != file.Digest() {
		h.w.violate("epochs", "%v enters an epoch %d that no honest ledger has started", h, file.Epoch)
		return replica.Seat{}, h.w.violation
	}
	seat := replica.Seat{Set: e.set, Self: e.numbers[h.id]}
	if seat.Self >= 0 {
		seat.Key = e.keys[seat.Self]
	}
	return seat, nil
}

// enter follows the replica into its epoch, with a new mesh.
func (h *host) enter() {
	w := h.w
	h.session = h.replica.Epoch()
	h.epoch = w.numbered(h.session.Set.Epoch)
	w.tracef(h, "is number %d in epoch %d", h.session.Self, h.session.Set.Epoch)
	for _, peer := range w.hosts {
		w.connect(h, peer)
	}
}

// knows reports whether a key is a member's in any epoch that a host knows.
func (h *host) knows(id, key int) bool {
	return slices.ContainsFunc(h.session.Lineage, func(known *chain.Handover) bool { return h.w.numbered(known.Next.Epoch).key(id) == key })
}

// lastKey returns the key that a host has, or last had, or will have once it is admitted.
func (h *host) lastKey() int {
	for _, known := range slices.Backward(h.session.Lineage) {
		if key := h.w.numbered(known.Next.Epoch).key(h.id); key >= 0 {
			return key
		}
	}
	return keyOf(h.id, 0)
}
