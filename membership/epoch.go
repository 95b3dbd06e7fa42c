package membership

import (
	"maps"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// An epoch is the cluster file in force, and what is kept of earlier ones. It is immutable.
type epoch struct {
	file    *chain.Cluster
	removed []Removed       // by name
	blsKeys map[string]bool // of all members, past and present. The registry knows the other keys.

	members map[string]chain.Validator // by name
	weights map[string]int             // by organisation
	listed  []byte                     // what a list says of the epoch
	size    int64                      // in a snapshot
}

// newEpoch keeps its arguments, and adds the file's keys to blsKeys.
func newEpoch(file *chain.Cluster, removed []Removed, blsKeys map[string]bool) *epoch {
	e := &epoch{file: file, removed: removed, blsKeys: blsKeys, members: map[string]chain.Validator{}, weights: map[string]int{}}
	for i, v := range file.Members() {
		e.members[v.Name], blsKeys[string(v.BLSKey)] = v, true
		if i < len(file.Validators) {
			e.weights[v.Org]++
		}
	}
	encoded := encode(file)
	const perKey, perName = 100, 32
	e.size = int64(len(encoded) + perKey*len(blsKeys) + perName*len(removed))
	if len(encoded) > chain.MaxHandoverBytes {
		short := *file
		short.Agents = nil
		encoded = encode(&short)
	}
	e.listed = appendRemoved(wire.AppendBytes(nil, encoded), removed)
	return e
}

// then returns the epoch that follows e with this file.
func (e *epoch) then(file *chain.Cluster) *epoch {
	removed := slices.Clone(e.removed)
	for _, v := range e.file.Members() {
		removed = append(removed, Removed{v.Name, v.Org, v.Fence})
	}
	members := file.Members()
	removed = slices.DeleteFunc(removed, func(r Removed) bool {
		return slices.ContainsFunc(members, func(v chain.Validator) bool { return v.Name == r.Name })
	})
	slices.SortFunc(removed, func(a, b Removed) int { return strings.Compare(a.Name, b.Name) })
	return newEpoch(file, removed, maps.Clone(e.blsKeys))
}

// former returns what is kept of a removed member.
func (e *epoch) former(name string) (Removed, bool) {
	at, found := slices.BinarySearchFunc(e.removed, name, func(r Removed, name string) int { return strings.Compare(r.Name, name) })
	if !found {
		return Removed{}, false
	}
	return e.removed[at], true
}

func (e *epoch) quorum() int {
	return qc.Quorum(len(e.file.Validators))
}

// founding reports whether the file's addresses and proofs are unknown.
func (e *epoch) founding() bool { return e.file.Validators[0].PeerAddress == "" }

// withoutHints returns a file without what its digest leaves out, in which copies may differ.
func withoutHints(file *chain.Cluster) *chain.Cluster {
	bare := *file
	bare.Validators, bare.Followers = slices.Clone(file.Validators), slices.Clone(file.Followers)
	for _, members := range [][]chain.Validator{bare.Validators, bare.Followers} {
		for i := range members {
			members[i].PeerAddress, members[i].ClientAddress, members[i].Possession = "", "", nil
		}
	}
	return &bare
}
