package card

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

// LoadAll reads and verifies card files.
func LoadAll(paths []string) ([]*Card, error) {
	cards := make([]*Card, len(paths))
	for i, path := range paths {
		var err error
		if cards[i], err = Load(path); err != nil {
			return nil, err
		}
	}
	return cards, nil
}

// Join returns the file of a new cluster, whose validators and admins are those of verified cards.
// base gives its Epoch, Start, Machine and Limits. Its id is a hash of all that, addresses
// included, so the same cards in any order give the same file.
func Join(base chain.Cluster, cards []*Card) (*chain.Cluster, error) {
	c := &chain.Cluster{Version: chain.Version, Epoch: base.Epoch, Start: base.Start, Machine: base.Machine, Limits: base.Limits, Agents: []chain.Agent{}}
	byName := func(a, b *Card) int { return strings.Compare(a.Member.Name, b.Member.Name) }
	admins := map[string]*Card{}
	for _, card := range slices.SortedFunc(slices.Values(cards), byName) {
		v := card.Member
		c.Validators = append(c.Validators, v)
		switch first := admins[v.Org]; {
		case len(card.Admin) == 0:
		case first == nil:
			admins[v.Org], c.Agents = card, append(c.Agents, card.Admins()...)
		case !bytes.Equal(first.Admin, card.Admin):
			// Otherwise a card could make its maker an admin of another's organisation.
			return nil, fmt.Errorf("the cards of %q and %q name different admins of %q: an organisation makes all its cards with one --admin-key",
				first.Member.Name, v.Name, v.Org)
		}
	}
	all, err := c.MarshalBinary()
	if err != nil {
		return nil, err
	}
	c.ID = sha256.Sum256(append(qc.Card.Prefix(qc.Hash{}), all...))
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if _, err := c.Set(); err != nil {
		return nil, err
	}
	return c, nil
}
