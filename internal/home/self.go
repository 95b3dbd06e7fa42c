package home

import (
	"cmp"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
)

// Self returns whose folder it is: by the newest epoch that lists one of its keys, among the
// cluster file and the later ones in epochs, or else by its newest card. It is zero if none says.
func (v *Validator) Self(epochs chain.Lineage) chain.Validator {
	for _, h := range slices.Backward(epochs) {
		if member := v.MemberOf(h.Next); member != nil && h.Next.Epoch > v.Cluster.Epoch {
			return *member
		}
	}
	if member := v.MemberOf(v.Cluster); member != nil {
		return *member
	}
	numbers, _ := keyNumbers(v.Dir) // a card is only a hint here
	member, _ := newestCard(v.Dir, numbers)
	return *cmp.Or(member, new(chain.Validator))
}

// MemberOf returns the member of a cluster that has the newest of the folder's keys, or nil.
func (v *Validator) MemberOf(cluster *chain.Cluster) *chain.Validator {
	for _, key := range slices.Backward(v.Keys) {
		if i := cluster.Member(key.Public().Identity); i >= 0 {
			return &cluster.Members()[i]
		}
	}
	return nil
}
