package chain

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/hotgraph/hotgraph/internal/textfile"
	"github.com/hotgraph/hotgraph/qc"
)

// A Cluster is the content of a cluster file: one epoch of a cluster, and all that
// a client or a stranger must trust. It holds no secret.
type Cluster struct {
	Version int     `json:"version"`
	ID      qc.Hash `json:"id"`
	Epoch   uint64  `json:"epoch"`
	Start   Start   `json:"start,omitzero"`
	// Machine names the state machine and its version.
	Machine    string      `json:"machine"`
	Limits     Limits      `json:"limits"`
	Validators []Validator `json:"validators"`
	// Followers hold the whole state and take requests, but do not vote.
	Followers []Validator `json:"followers,omitempty"`
	// Agents are registered as the epoch starts. Those of earlier epochs are not listed again.
	Agents []Agent `json:"agents"`
}

// Start says where in the log an epoch starts. It is zero for a new cluster.
type Start struct {
	// Height, Block and Time are those of the last block before the epoch.
	Height uint64  `json:"height"`
	Block  qc.Hash `json:"block"`
	Time   int64   `json:"time,string"`
	// Addresses is the [Cluster.Addresses] that was agreed, so that a [Handover] cannot misdirect anyone.
	Addresses qc.Hash `json:"addresses,omitzero"`
	// State is set only in a cluster that was recovered from another: it is the digest of the snapshot at Height.
	State qc.Hash `json:"state,omitzero"`
}

// A Validator is one member of a cluster, whether or not it votes.
type Validator struct {
	Name string `json:"name"`
	Org  string `json:"org"`
	// The addresses are hints that a copy of the file may change: the keys say who answers.
	PeerAddress   string `json:"peer_address"`
	ClientAddress string `json:"client_address"`
	// Key is the Ed25519 key of its TLS connections, batches and proposals.
	Key        Hex `json:"key"`
	BLSKey     Hex `json:"bls_key"`
	Possession Hex `json:"bls_possession"`
	// Fence rises each time the validator's keys are replaced.
	Fence uint64 `json:"fence"`
	// Joining marks a follower that becomes a validator once it has caught up.
	Joining bool `json:"joining,omitempty"`
}

// Members returns the validators and then the followers, in the order of their numbers.
func (c *Cluster) Members() []Validator { return slices.Concat(c.Validators, c.Followers) }

// Member returns the number of the validator or follower with this Ed25519 key, or -1.
func (c *Cluster) Member(key []byte) int {
	return slices.IndexFunc(c.Members(), func(v Validator) bool { return bytes.Equal(v.Key, key) })
}

// ParseCluster reads and validates a cluster file.
func ParseCluster(data []byte) (*Cluster, error) {
	c := new(Cluster)
	if err := textfile.JSON(data, Version, c); err != nil {
		return nil, fmt.Errorf("not a cluster file: %w", err)
	}
	if err := c.Validate(); err != nil {
		return nil, fmt.Errorf("bad cluster file: %w", err)
	}
	return c, nil
}

// maxText caps an address and the name of a machine.
const maxText = 300

// Validate checks all but the validators' keys, which [Cluster.Set] checks.
func (c *Cluster) Validate() error {
	problems := []error{c.Limits.validate()}
	check := func(ok bool, format string, args ...any) {
		// A few problems show what is wrong; thousands would bury it.
		if !ok && len(problems) <= 10 {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	seen := map[string]bool{}
	fresh := func(key string) bool {
		defer func() { seen[key] = true }()
		return !seen[key]
	}
	identity := func(what, org, name string, key Hex) {
		check(ValidName(name) && ValidName(org),
			"%s %q of %q: names are 1 to 63 letters, digits, dots, dashes and underscores", what, name, org)
		check(len(key) == ed25519.PublicKeySize, "%s %q: its key has %d bytes, not %d", what, name, len(key), ed25519.PublicKeySize)
		check(fresh("key "+string(key)), "%s %q: its key is listed twice", what, name)
	}
	check(c.ID != qc.Hash{} && c.Epoch > 0 && c.Machine != "", `"id", "epoch" and "machine" must be set`)
	check(len(c.Validators) > 0 && len(c.Validators)+len(c.Followers) <= qc.MaxValidators,
		"it lists %d validators and %d followers, and needs 1 to %d validators, followers included", len(c.Validators), len(c.Followers), qc.MaxValidators)
	check(c.Start.Time >= 0 && c.Start.Height < 1<<60 && (c.Start.Height > 0 || c.Epoch <= 1), `"start" does not name the last block of an earlier epoch`)
	check(len(c.Machine) <= maxText, `"machine" is over %d bytes`, maxText)
	for i, v := range c.Members() {
		check(!v.Joining || i >= len(c.Validators) && c.Epoch > 1, "validator %q: only a follower that was added later can be joining", v.Name)
		identity("validator", v.Org, v.Name, v.Key)
		check(fresh("validator "+v.Name), "validator %q is listed twice", v.Name)
		for _, address := range []string{v.PeerAddress, v.ClientAddress} {
			_, port, _ := net.SplitHostPort(address)
			_, err := strconv.ParseUint(port, 10, 16)
			check(err == nil && len(address) <= maxText, "validator %q: address %q is not HOST:PORT", v.Name, address)
			check(fresh("address "+address), "validator %q: address %q is listed twice", v.Name, address)
		}
	}
	for _, a := range c.Agents {
		identity("agent", a.Org, a.Name, a.Key)
		if err := qc.CheckIdentity(ed25519.PublicKey(a.Key)); len(a.Key) == ed25519.PublicKeySize {
			check(err == nil, "agent %q needs a new key: %v", a.Name, err)
		}
		check(fresh("agent "+a.Org+"/"+a.Name), "agent %q of %q is listed twice", a.Name, a.Org)
		check(a.Role.Valid(), "agent %q: role %q is not admin, submitter, worker or reader", a.Name, a.Role)
		check(a.validCapabilities(), `agent %q: it may have %d capabilities of 1 to %d bytes, and no "/" in them: its own organisation issues them all`,
			a.Name, MaxCapabilities, MaxCapabilityName)
	}
	return errors.Join(problems...)
}

// Set checks the validators' keys and returns the set that verifies this epoch's
// certificates. It costs a pairing check for each validator, so keep the result.
func (c *Cluster) Set() (*qc.Set, error) {
	var keys []qc.PublicKey
	for _, v := range c.Members() {
		keys = append(keys, qc.PublicKey{BLS: v.BLSKey, Possession: v.Possession, Identity: ed25519.PublicKey(v.Key)})
	}
	verifier, err := qc.NewVerifier(keys[:len(c.Validators)], keys[len(c.Validators):]...)
	if err != nil {
		return nil, fmt.Errorf("bad cluster file: %w", err)
	}
	return c.SetOver(verifier), nil
}

// SetOver is [Cluster.Set] for a caller that has a verifier of the members' keys already.
func (c *Cluster) SetOver(verifier qc.Verifier) *qc.Set {
	return &qc.Set{Cluster: c.ID, Epoch: c.Epoch, Digest: c.Digest(), Height: c.Start.Height, Followers: len(c.Followers), Verifier: verifier}
}

// Names returns the names of the validators with these numbers.
func (c *Cluster) Names(validators []int) []string {
	names := make([]string, len(validators))
	for i, v := range validators {
		names[i] = c.Validators[v].Name
	}
	return names
}
