package recovery

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/qc"
)

// A State is what a new cluster can be founded on.
type State struct {
	Point
	source *Source
	ledger *ledger.Ledger
}

// old returns the epoch in force, with addresses.
func (s *State) old() *chain.Cluster {
	// The folder's own file may have had its addresses mended.
	if file := s.source.folder.Cluster; file.Digest() == s.ledger.Cluster().Digest() {
		return file
	}
	return s.ledger.Cluster()
}

// Found returns the file of the cluster that takes over the state. The members that it
// keeps, by name, stay validators or followers. Each card is a validator, old or new.
func (s *State) Found(keep []string, cards []*card.Card) (*chain.Cluster, error) {
	old := s.old()
	start, err := s.start()
	if err != nil {
		return nil, err
	}
	validators, followers, err := kept(old, keep)
	if err != nil {
		return nil, err
	}
	for _, c := range cards {
		seated, err := s.seat(*c)
		if err != nil {
			return nil, err
		}
		validators = append(validators, seated)
	}
	if len(validators) == 0 {
		return nil, errors.New("the new cluster has no validator: keep one, or give a card. A follower's own card makes it one")
	}
	cluster, err := card.Join(chain.Cluster{Epoch: 1, Start: start, Machine: old.Machine, Limits: old.Limits}, validators)
	if err != nil {
		return nil, err
	}
	// Copies of the old file may differ in their addresses, so unlike that of a genesis the id leaves them out.
	cluster.Followers, cluster.ID = followers, qc.Hash{}
	digest := cluster.Digest()
	cluster.ID = sha256.Sum256(append(qc.Card.Prefix(old.ID), digest[:]...))
	if err := errors.Join(cluster.Validate(), s.ledger.CheckRecovery(cluster)); err != nil {
		return nil, err
	}
	s.noteLiars(cluster)
	return cluster, nil
}

func (s *State) start() (chain.Start, error) {
	manifest, err := snapshot.Cut(s.Height, s.ledger.Snapshot(), func([]byte) error { return nil })
	if err != nil {
		return chain.Start{}, err
	}
	tip, _ := s.ledger.Tip()
	start := chain.Start{Height: tip.Height, Block: tip.Hash, Time: tip.Time, State: manifest.Digest()}
	if epoch := s.ledger.Cluster().Start; epoch.Height == tip.Height {
		start.Block = epoch.Block // the tip only stands in for it
	}
	return start, nil
}

func kept(old *chain.Cluster, names []string) (validators []*card.Card, followers []chain.Validator, _ error) {
	members := old.Members()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch i := slices.IndexFunc(members, func(v chain.Validator) bool { return v.Name == name }); {
		case i < 0:
			var all []string
			for _, v := range members {
				all = append(all, v.Name)
			}
			return nil, nil, fmt.Errorf("%q cannot be kept: the members at that height are %s", name, strings.Join(all, ", "))
		case i < len(old.Validators):
			validators = append(validators, &card.Card{Member: members[i]})
		default:
			members[i].Joining = false
			followers = append(followers, members[i])
		}
	}
	return validators, followers, nil
}

// seat fits a card to the state: a name keeps its organisation, new keys raise its fence, and nobody
// becomes the admin of an organisation that has agents.
func (s *State) seat(c card.Card) (*card.Card, error) {
	v := &c.Member
	if s.ledger.HasAgents(v.Org) {
		c.Admin = nil
	}
	holders := slices.Clone(s.ledger.Removed())
	for _, old := range s.old().Members() {
		if old.Name == v.Name && old.Org == v.Org && bytes.Equal(old.Key, v.Key) {
			v.Fence = old.Fence
			return &c, nil
		}
		holders = append(holders, membership.Removed{Name: old.Name, Org: old.Org, Fence: old.Fence})
	}
	if i := slices.IndexFunc(holders, func(r membership.Removed) bool { return r.Name == v.Name }); i >= 0 {
		if v.Fence = holders[i].Fence + 1; holders[i].Org != v.Org {
			return nil, fmt.Errorf("the name %q belongs to %q, and the card is from %q", v.Name, holders[i].Org, v.Org)
		}
	}
	return &c, nil
}

// noteLiars warns of keys that the new cluster takes over, though they are proved to have signed twice.
func (s *State) noteLiars(cluster *chain.Cluster) {
	saved := s.source.saved
	convict := func(epoch uint64, signer int) {
		if file := saved.Epochs.Epoch(epoch); file != nil && signer < len(file.Validators) && cluster.Member(file.Validators[signer].Key) >= 0 {
			s.source.note("%s has signed twice, and is in the new cluster with the same key", file.Validators[signer].Name)
		}
	}
	for _, e := range saved.Evidence {
		convict(e.A.Epoch, e.Culprit())
	}
	if saved.Fork != nil {
		for _, signer := range saved.Fork.DoubleSigners() {
			convict(saved.Fork.A.Epoch, signer)
		}
	}
}
