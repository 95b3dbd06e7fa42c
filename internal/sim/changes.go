package sim

import (
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/membership"
)

// An operator changes the cluster file, one change at a time.
type operator struct {
	// rosters holds the validators, by id, of every epoch that has been or may yet be.
	rosters  []group
	proposed int
	admitted int    // of the spare hosts
	awaited  uint64 // the epoch in which the last change is complete
}

// A change edits the next cluster file.
type change func(w *world, next *chain.Cluster)

var changes = []change{
	(*world).addJoiner, (*world).addJoiner, (*world).addFollower, (*world).remove, (*world).remove, (*world).demote,
	(*world).rekey, (*world).rekey, (*world).renumber, (*world).shrinkLimits,
}

func (w *world) changing() bool { return w.newest().file.Epoch < w.operator.awaited }

// operate proposes changes until the plan's are used up, or the storm is over.
func (w *world) operate() {
	w.after(w.upTo(time.Duration(w.blocks)*w.pace/2), func() {
		if w.calm || w.operator.proposed == w.changes {
			return
		}
		if !w.changing() {
			w.change(pick(w.dice, changes...), pick(w.dice, changes...))
		}
		w.operate()
	})
}

// change proposes a next epoch, unless that would have more faults than it tolerates.
func (w *world) change(edits ...change) {
	o, next := &w.operator, (&membership.State{Cluster: w.newest().file}).Next(nil)
	admitted := o.admitted
	for _, edit := range edits {
		edit(w, next)
	}
	rosters := []group{rosterOf(next.Validators)}
	if i := slices.IndexFunc(next.Followers, func(v chain.Validator) bool { return v.Joining }); i >= 0 {
		rosters = append(rosters, rosters[0]|only(idOf(next.Followers[i])))
	}
	if !within(rosters, w.faulty) || !w.survives(rosters, w.amnesiacs) {
		o.admitted = admitted
		return
	}
	o.rosters, o.awaited = append(o.rosters, rosters...), next.Epoch+uint64(len(rosters))-1
	o.proposed++
	w.tracef(nil, "the operator proposes epoch %d, with validators %v", next.Epoch, rosters)
	id := [16]byte{byte(next.Epoch)}
	w.startCall(chain.NewRequest(clusterID, agentKey, id, expiry, [][]byte{membership.ProposeOp(next)}))
}

func rosterOf(validators []chain.Validator) (roster group) {
	for _, v := range validators {
		roster |= only(idOf(v))
	}
	return roster
}

// within reports whether every roster tolerates the loss of some hosts.
func within(rosters []group, hosts group) bool {
	return !slices.ContainsFunc(rosters, func(roster group) bool { return (roster & hosts).size() > tolerated(roster.size()) })
}

func (w *world) addJoiner(next *chain.Cluster) {
	if !slices.ContainsFunc(next.Followers, func(v chain.Validator) bool { return v.Joining }) {
		w.admitSpare(next, true)
	}
}

func (w *world) addFollower(next *chain.Cluster) { w.admitSpare(next, false) }

func (w *world) admitSpare(next *chain.Cluster, joining bool) {
	if o := &w.operator; o.admitted < w.spares {
		card := identityOf(w.size+w.followers+o.admitted, 0).card
		card.Joining = joining
		next.Followers = append(next.Followers, card)
		o.admitted++
	}
}

// remove leaves two validators, so that one may lose its disk.
func (w *world) remove(next *chain.Cluster) {
	if len(next.Validators) > 2 {
		i := w.IntN(len(next.Validators))
		next.Validators = slices.Delete(next.Validators, i, i+1)
	}
}

func (w *world) demote(next *chain.Cluster) {
	if len(next.Validators) > 2 {
		next.Validators, next.Followers = next.Validators[1:], append(next.Followers, next.Validators[0])
	}
}

// rekey replaces the keys of one validator, or of all.
func (w *world) rekey(next *chain.Cluster) {
	chosen, now := pick(w.dice, only(w.IntN(len(next.Validators))), everybody), w.newest()
	for i, v := range next.Validators {
		if id := idOf(v); chosen.has(i) && now.key(id) == keyOf(id, v.Fence) {
			next.Validators[i] = identityOf(id, v.Fence+1).card
		}
	}
}

func (w *world) renumber(next *chain.Cluster) { slices.Reverse(next.Validators) }

// shrinkLimits leaves some requests that were taken too large to be ordered.
func (w *world) shrinkLimits(next *chain.Cluster) {
	next.Limits.RequestOps, next.Limits.BlockOps = 1, min(next.Limits.BlockOps, 1+w.IntN(4))
}

// scout asks the members that are out of reach, in turn, whether the epoch has closed, as a node does over the client port.
func (h *host) scout() {
	w, ids := h.w, h.epoch.ids
	for range ids {
		h.scouted++
		peer := w.hosts[ids[h.scouted%len(ids)]]
		if peer.id == h.id || w.net.open(h, peer) && w.net.open(peer, h) {
			continue
		}
		if peer.up() && !w.net.cut[h.index].has(peer.index) && !w.net.cut[peer.index].has(h.index) && peer.knows(h.id, h.lastKey()) {
			h.follow(peer, w.handoversFrom(peer, h.epoch))
		}
		break
	}
	// A storm is short, and a joiner should hear in its course.
	pause := time.Second
	if !w.calm {
		pause = min(pause, 3*w.timeout)
	}
	h.call(w.upTo(pause), h.scout)
}

func (h *host) follow(peer *host, handovers []*chain.Handover) {
	if len(handovers) == 0 {
		return
	}
	h.call(h.w.around(4*h.w.latency), func() {
		for _, handover := range handovers {
			if err := h.replica.Follow(h.clock(), handover); err != nil {
				h.blame(peer, handover, err)
				break
			}
		}
		h.touch()
	})
}
