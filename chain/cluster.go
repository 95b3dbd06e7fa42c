package chain

import (
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"

	"github.com/hotgraph/hotgraph/internal/textfile"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A Cluster is the content of a cluster file: all that a client or a stranger
// must trust. It holds no secret.
type Cluster struct {
	Version int     `json:"version"`
	ID      qc.Hash `json:"id"`
	Epoch   uint64  `json:"epoch"`
	// Machine names the state machine and its version.
	Machine    string      `json:"machine"`
	Limits     Limits      `json:"limits"`
	Validators []Validator `json:"validators"`
	// Agents are registered from the start.
	Agents []Agent `json:"agents"`
}

// A Validator is one member of a cluster.
type Validator struct {
	Name string `json:"name"`
	Org  string `json:"org"`
	// The addresses are hints that nothing signs: the keys say who answers.
	PeerAddress   string `json:"peer_address"`
	ClientAddress string `json:"client_address"`
	// Key is the Ed25519 key of its TLS connections, batches and proposals.
	Key        Hex `json:"key"`
	BLSKey     Hex `json:"bls_key"`
	Possession Hex `json:"bls_possession"`
	// Fence rises each time the validator's keys are replaced.
	Fence uint64 `json:"fence"`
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

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,62}$`)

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
		check(namePattern.MatchString(name) && namePattern.MatchString(org),
			"%s %q of %q: names are 1 to 63 letters, digits, dots, dashes and underscores", what, name, org)
		check(len(key) == ed25519.PublicKeySize, "%s %q: its key has %d bytes, not %d", what, name, len(key), ed25519.PublicKeySize)
		check(fresh("key "+string(key)), "%s %q: its key is listed twice", what, name)
	}
	check(c.ID != qc.Hash{} && c.Epoch > 0 && c.Machine != "", `"id", "epoch" and "machine" must be set`)
	check(len(c.Validators) > 0 && len(c.Validators) <= qc.MaxValidators,
		"it lists %d validators, and needs 1 to %d", len(c.Validators), qc.MaxValidators)
	for _, v := range c.Validators {
		identity("validator", v.Org, v.Name, v.Key)
		check(fresh("validator "+v.Name), "validator %q is listed twice", v.Name)
		for _, address := range []string{v.PeerAddress, v.ClientAddress} {
			_, port, _ := net.SplitHostPort(address)
			_, err := strconv.ParseUint(port, 10, 16)
			check(err == nil, "validator %q: address %q is not HOST:PORT", v.Name, address)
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

// Digest returns the epoch's digest: the hash of all in the file but the addresses and proofs of possession.
func (c *Cluster) Digest() qc.Hash {
	b := append([]byte{tagEpoch, Version}, c.ID[:]...)
	b = wire.AppendBytes(wire.AppendUint(b, c.Epoch), c.Machine)
	l := c.Limits
	for _, v := range []int{l.RequestBytes, l.RequestOps, l.AnswerBytes, l.BlockAnswerBytes, l.BlockBytes, l.BlockOps, l.RepeatBytes} {
		b = wire.AppendInt(b, v)
	}
	b = wire.AppendUint(b, uint64(l.OrgBytes))
	for _, v := range []Duration{l.Lifetime, l.Drift, l.LeaseStep} {
		b = wire.AppendUint(b, uint64(v))
	}
	texts := func(list ...string) {
		b = wire.AppendInt(b, len(list))
		for _, text := range list {
			b = wire.AppendBytes(b, text)
		}
	}
	b = wire.AppendInt(b, len(c.Validators))
	for _, v := range c.Validators {
		texts(v.Name, v.Org, string(v.Key), string(v.BLSKey))
		b = wire.AppendUint(b, v.Fence)
	}
	b = wire.AppendInt(b, len(c.Agents))
	for _, a := range c.Agents {
		texts(a.Name, a.Org, string(a.Role), string(a.Key))
		texts(a.Capabilities...)
	}
	return sha256.Sum256(b)
}

// Set checks the validators' keys and returns the set that verifies this epoch's
// certificates. It costs a pairing check for each validator, so keep the result.
func (c *Cluster) Set() (*qc.Set, error) {
	keys := make([]qc.PublicKey, len(c.Validators))
	for i, v := range c.Validators {
		keys[i] = qc.PublicKey{BLS: v.BLSKey, Possession: v.Possession, Identity: ed25519.PublicKey(v.Key)}
	}
	verifier, err := qc.NewVerifier(keys)
	if err != nil {
		return nil, fmt.Errorf("bad cluster file: %w", err)
	}
	return &qc.Set{Cluster: c.ID, Epoch: c.Epoch, Digest: c.Digest(), Verifier: verifier}, nil
}

// Names returns the names of the validators with these numbers.
func (c *Cluster) Names(validators []int) []string {
	names := make([]string, len(validators))
	for i, v := range validators {
		names[i] = c.Validators[v].Name
	}
	return names
}
