package chain

// A Role says what an agent may do within its organisation.
type Role string

// The roles. Every role may read.
const (
	Admin     Role = "admin"     // may do everything
	Submitter Role = "submitter" // may submit and cancel
	Worker    Role = "worker"    // may claim and report
	Reader    Role = "reader"
)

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
