package registry

import (
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// Limits of one operation.
const (
	MaxName     = chain.MaxName // characters in a new agent's name
	MaxEndpoint = 2048          // bytes
	MaxPage     = 10_000
	MinTTL      = time.Second
	MaxTTL      = 10 * 365 * 24 * time.Hour
)

// Limits of what one organisation can make the registry hold. Revoking meets none of them.
const (
	// MaxAgents counts revoked agents too, since their names and keys are kept.
	MaxAgents = 500_000
	// MaxRekeys bounds the replaced keys, which are kept so that none is used twice.
	MaxRekeys = 2_000_000
	// MaxAdvertised bounds the bytes of the agents' latest advertisements: their
	// endpoints and capabilities, and CapabilityOverhead for each capability.
	MaxAdvertised      = 512 << 20
	CapabilityOverhead = 128
)

// maxNameBytes is the longest name of an agent or an organisation.
const maxNameBytes = 4 * MaxName

// A field is something that has limits.
type field uint8

const (
	nameField field = iota
	capabilityField
	capabilitiesField
	endpointField
	ttlField
	pageField
	agentsField
	rekeysField
	advertisedField
)

var fields = [...]struct {
	noun     string
	min, max int64
	unit     string
}{
	nameField:         {"a name", 1, maxNameBytes, " bytes"},
	capabilityField:   {"a capability's name", 1, chain.MaxCapabilityName, " bytes"},
	capabilitiesField: {"the number of capabilities", 0, chain.MaxCapabilities, ""},
	endpointField:     {"the endpoint", 0, MaxEndpoint, " bytes"},
	ttlField:          {"the TTL", int64(MinTTL), int64(MaxTTL), ""},
	pageField:         {"the size of a page", 1, MaxPage, ""},
	agentsField:       {"agents, revoked ones included", 0, MaxAgents, ""},
	rekeysField:       {"replaced keys", 0, MaxRekeys, ""},
	advertisedField:   {"advertisements", 0, MaxAdvertised, " bytes of"},
}

// check refuses a size or number that is outside the field's limits.
func (f field) check(got int64) *refusal {
	if got >= fields[f].min && got <= fields[f].max {
		return nil
	}
	return &refusal{cause: outOfRange, field: f, number: uint64(got)}
}

// checkQuota refuses what would leave an organisation holding more than it may.
func (f field) checkQuota(total int) *refusal {
	if int64(total) <= fields[f].max {
		return nil
	}
	return &refusal{cause: overQuota, field: f}
}
