package chain

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Role says what an agent may do within its organisation.
type Role string

// The roles. Every role may read.
const (
	Admin     Role = "admin"     // may do everything
	Submitter Role = "submitter" // may submit and cancel
	Worker    Role = "worker"    // may claim and report
	Reader    Role = "reader"
)

// Valid reports whether r is one of the roles.
func (r Role) Valid() bool { return r == Admin || r == Submitter || r == Worker || r == Reader }

// Limits of one agent's capabilities.
const (
	MaxCapabilities   = 256
	MaxCapabilityName = 255 // bytes
)

// ValidCapability reports whether an organisation may issue a capability of this name.
// It has no "/", so that none can be taken for another issuer's "ORG/NAME".
func ValidCapability(name string) bool {
	return name != "" && len(name) <= MaxCapabilityName && utf8.ValidString(name) && !strings.Contains(name, "/")
}

// An Agent is a registered key that may send requests.
type Agent struct {
	Name string `json:"name"`
	Org  string `json:"org"`
	Role Role   `json:"role"`
	// Key is an Ed25519 public key.
	Key Hex `json:"key"`
	// Capabilities are issued by Org. A task that needs one goes only to agents that have it.
	Capabilities []string `json:"capabilities,omitempty"`
}

// May reports whether the agent has the rights of role.
func (a *Agent) May(role Role) bool { return a.Role == role || a.Role == Admin || role == Reader }

func (a *Agent) validCapabilities() bool {
	invalid := func(name string) bool { return !ValidCapability(name) }
	return len(a.Capabilities) <= MaxCapabilities && !slices.ContainsFunc(a.Capabilities, invalid)
}
