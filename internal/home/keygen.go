package home

import (
	"cmp"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/internal/keyfile"
	"github.com/hotgraph/hotgraph/qc"
)

// Made is a new key's card, and the paths of its files.
type Made struct {
	Card                         *card.Card
	CardFile, KeyFile, AdminFile string
}

func cardName(n int) string {
	if n == 1 {
		return "card.json"
	}
	return fmt.Sprintf("card-%d.json", n)
}

// Keygen writes the folder of one validator, but for its cluster file. The card names the
// admin whose key is in adminFile, or if that is empty a new one. Nothing is ever overwritten.
func Keygen(dir string, details card.Details, adminFile string) (made *Made, err error) {
	seed, admin := newSeed(), newSeed()
	files := validatorFiles("", seed, ClusterFile, Addresses{Peer: details.PeerAddress, Client: details.ClientAddress}.withMonitor())
	if adminFile == "" {
		adminFile = filepath.Join(dir, AdminKeyFile)
		files = append(files, file{AdminKeyFile, keyfile.Encode(keyfile.Agent, admin), 0o600})
	} else if admin, err = keyfile.Load(adminFile, keyfile.Agent); err != nil {
		return nil, err
	}
	c, err := card.New(details, qc.NewSecretKey(seed), ed25519.NewKeyFromSeed(admin[:]))
	if err != nil {
		return nil, err
	}
	return writeWithCard(dir, 1, files, c, adminFile)
}

// Rekey adds the next key to a validator's folder, with its card. Addresses
// that are empty stay. The mark stays too: it is the folder's, whichever key signs.
func Rekey(dir string, addresses Addresses) (*Made, error) {
	numbers, err := keyNumbers(dir)
	if err != nil {
		return nil, fmt.Errorf("%q is not a validator's folder: %w", dir, err)
	}
	v, err := introduce(dir, numbers)
	if err != nil {
		return nil, err
	}
	n, seed := slices.Max(numbers)+1, newSeed()
	c, err := card.New(card.Details{
		Name: v.Name, Org: v.Org, PeerAddress: cmp.Or(addresses.Peer, v.PeerAddress), ClientAddress: cmp.Or(addresses.Client, v.ClientAddress),
	}, qc.NewSecretKey(seed), nil)
	if err != nil {
		return nil, err
	}
	return writeWithCard(dir, n, []file{{keyName(n), keyfile.Encode(keyfile.Validator, seed), 0o600}}, c, "")
}

// newestCard returns the member on a folder's newest card, or nil.
func newestCard(dir string, numbers []int) (*chain.Validator, error) {
	for _, n := range slices.Backward(numbers) {
		c, err := card.Load(filepath.Join(dir, cardName(n)))
		if err == nil {
			return &c.Member, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return nil, nil
}

// introduce says whose folder it is: by its newest card, or else by its cluster file.
func introduce(dir string, numbers []int) (*chain.Validator, error) {
	if member, err := newestCard(dir, numbers); member != nil || err != nil {
		return member, err
	}
	folder, err := Load(dir)
	if err != nil {
		return nil, err
	}
	if member := folder.MemberOf(folder.Cluster); member != nil {
		return member, nil
	}
	return nil, fmt.Errorf("%q has no card, and its cluster file lists none of its keys: put back its card, or a file from 'hsnode member export'", dir)
}

func writeWithCard(dir string, n int, files []file, c *card.Card, adminFile string) (*Made, error) {
	text, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return nil, err
	}
	// The card goes last: where it exists, its keys do.
	if err := writeAll(dir, append(files, file{cardName(n), append(text, '\n'), 0o644})); err != nil {
		return nil, err
	}
	return &Made{c, filepath.Join(dir, cardName(n)), filepath.Join(dir, keyName(n)), adminFile}, nil
}
