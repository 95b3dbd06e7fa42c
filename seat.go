package hotgraph

import (
	"bytes"
	"crypto/rand"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// seat finds our place in an epoch. It reads the keys again, so that a re-key needs no restart.
func (n *Node) seat(cluster *chain.Cluster) (replica.Seat, error) {
	set, err := cluster.Set()
	if err != nil {
		return replica.Seat{}, err
	}
	if keys, err := home.LoadKeys(n.home.Dir); err != nil {
		n.log.Warn("cannot read the keys again, so those of the start stay in use", "error", err)
	} else {
		n.home.Keys = keys
	}
	seat := replica.Seat{Set: set, Self: -1}
	if self, key := n.keyIn(cluster); key != nil {
		seat.Self, seat.Key = self, key
	}
	return seat, nil
}

// keyIn returns the newest of our keys that is a member's, with that member's number, or nil.
func (n *Node) keyIn(cluster *chain.Cluster) (int, *qc.SecretKey) {
	for _, key := range slices.Backward(n.home.Keys) {
		public := key.Public()
		if i := cluster.Member(public.Identity); i >= 0 && bytes.Equal(cluster.Members()[i].BLSKey, public.BLS) {
			return i, key
		}
	}
	return -1, nil
}

// lastSeat returns who we are, or last were. One that has been removed still serves handovers to those who missed them.
// The member is zero for one that has yet to be admitted.
func (n *Node) lastSeat(epoch *replica.Epoch) (chain.Validator, *qc.SecretKey) {
	if epoch.Self >= 0 {
		return epoch.Cluster.Members()[epoch.Self], epoch.Key.(*qc.SecretKey)
	}
	for _, h := range slices.Backward(epoch.Lineage) {
		if self, key := n.keyIn(h.Next); key != nil {
			return h.Next.Members()[self], key
		}
	}
	return chain.Validator{}, n.home.Keys[len(n.home.Keys)-1]
}

// ownRequest signs a request with a member's own key.
func ownRequest(now time.Time, seat replica.Seat, op []byte) *chain.Request {
	var id [16]byte
	rand.Read(id[:])
	const lifetime = 30 * time.Second // within any cluster's limit
	return chain.NewRequest(seat.Set.Cluster, seat.Key.(*qc.SecretKey).Identity(), id, now.Add(lifetime).UnixNano(), [][]byte{op})
}
