package card

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/textfile"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

const version = 1

// Details are what a card says besides keys.
type Details struct{ Name, Org, PeerAddress, ClientAddress string }

// A Card introduces one member. Every key in it has signed all of it. That shows
// that it is whole, and not who made it: for that, compare its [Fingerprint] with its maker.
type Card struct {
	Version int             `json:"version"`
	Member  chain.Validator `json:"member"`
	// Admin is the key of the organisation's admin. The card of a re-key has none.
	Admin      chain.Hex  `json:"admin,omitempty"`
	Signatures Signatures `json:"signatures"`
}

// Signatures are those of a card's keys.
type Signatures struct {
	Key   chain.Hex `json:"key"`
	BLS   chain.Hex `json:"bls"`
	Admin chain.Hex `json:"admin,omitempty"`
}

// New returns a signed card. admin may be nil.
func New(d Details, key *qc.SecretKey, admin ed25519.PrivateKey) (*Card, error) {
	public := key.Public()
	c := &Card{Version: version, Member: chain.Validator{
		Name: d.Name, Org: d.Org, PeerAddress: d.PeerAddress, ClientAddress: d.ClientAddress,
		Key: chain.Hex(public.Identity), BLSKey: public.BLS, Possession: public.Possession,
	}}
	if admin != nil {
		c.Admin = chain.Hex(admin.Public().(ed25519.PublicKey))
		c.Signatures.Admin = ed25519.Sign(admin, c.message())
	}
	c.Signatures.Key, c.Signatures.BLS = key.SignIdentity(c.message()), key.SignShare(c.message())
	return c, c.verify()
}

// Load reads and verifies a card file.
func Load(path string) (*Card, error) { return textfile.Load(path, Parse) }

// Parse reads and verifies a card.
func Parse(data []byte) (*Card, error) {
	c := new(Card)
	if err := textfile.JSON(data, version, c); err != nil {
		return nil, fmt.Errorf("not a card: %w", err)
	}
	if err := c.verify(); err != nil {
		return nil, fmt.Errorf("bad card: %w\nAsk its maker for the file as 'hsnode keygen' wrote it", err)
	}
	return c, nil
}

func (c *Card) message() []byte {
	v, b := c.Member, append(qc.Card.Prefix(qc.Hash{}), version)
	for _, field := range []string{v.Name, v.Org, v.PeerAddress, v.ClientAddress, string(v.Key), string(v.BLSKey), string(v.Possession), string(c.Admin)} {
		b = wire.AppendBytes(b, field)
	}
	return b
}

func (c *Card) verify() error {
	if c.Member.Fence != 0 || c.Member.Joining {
		return errors.New(`"fence" and "joining" are for the cluster to set`)
	}
	// It must be fit to found a cluster alone.
	alone := &chain.Cluster{
		ID: qc.Hash{1}, Epoch: 1, Machine: "any", Limits: chain.DefaultLimits(), Validators: []chain.Validator{c.Member}, Agents: c.Admins(),
	}
	if err := alone.Validate(); err != nil {
		return err
	}
	v := c.Member
	keys, err := qc.NewVerifier([]qc.PublicKey{{BLS: v.BLSKey, Possession: v.Possession, Identity: ed25519.PublicKey(v.Key)}})
	if err != nil {
		return err
	}
	message, by := c.message(), c.Signatures
	admin := len(by.Admin) == 0
	if len(c.Admin) > 0 {
		admin = ed25519.Verify(ed25519.PublicKey(c.Admin), message, by.Admin)
	}
	if !admin || !keys.VerifyIdentity(0, message, by.Key) || !keys.VerifyAggregate([]qc.Group{{Message: message, Signers: []int{0}}}, by.BLS) {
		return errors.New("it has been changed since its keys signed it")
	}
	return nil
}

// Admins returns the card's admin as an agent, if it has one.
func (c *Card) Admins() []chain.Agent {
	if len(c.Admin) == 0 {
		return nil
	}
	return []chain.Agent{{Name: "admin", Org: c.Member.Org, Role: chain.Admin, Key: c.Admin}}
}

// Fingerprint names both of a member's keys, in few enough digits to read aloud.
func Fingerprint(v chain.Validator) string {
	sum := sha256.Sum256(wire.AppendBytes(wire.AppendBytes(qc.Card.Prefix(qc.Hash{}), v.Key), v.BLSKey))
	return hex.EncodeToString(sum[:16])
}
