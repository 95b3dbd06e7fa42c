package main

import (
	"fmt"
	"time"

	"github.com/hotgraph/hotgraph/registry"
)

// The reports of the registry's results, which both the agent commands and verify print.

const unconfirmedNotice = "UNCONFIRMED: this is one validator's word, and may have been withdrawn since.\n"

type changeReport struct {
	*registry.Change
	verb string // what was done to the agent
}

func (r changeReport) String() string {
	verdict := r.verb
	if !r.Changed {
		verdict = "was " + verdict + " already"
	}
	return fmt.Sprintf("agent %s %s: fence epoch %d, advertisement epoch %d", word(r.Agent), verdict, r.Fence, r.Epoch)
}

type agentReport struct {
	*registry.Agent
	// Confirmed says that a quorum vouches for it.
	Confirmed bool `json:"confirmed"`
}

func (r agentReport) String() string {
	text := fmt.Sprintf("agent %s: %s, %s", word(r.FullName()), r.Role, standing(r.Agent)) +
		detail("key", "%x, fence epoch %d", []byte(r.Key), r.Fence) +
		detail("epoch", "%d", r.Advertisement.Epoch) +
		detail("can", "%s", words(r.Capabilities))
	if endpoint := r.Advertisement.Endpoint; endpoint != "" {
		text += detail("endpoint", "%s", word(endpoint))
	}
	if !r.Expires.IsZero() {
		text += detail("expiry", "%s", timeText(r.Expires))
	}
	if c := r.Conflict; c != nil {
		text += detail("conflict", "in epoch %d, %s stands, and %s offered %s", c.Epoch, c.Held.Short(), word(c.By), c.Offered.Short())
	}
	text += detail("as of", "%s", timeText(r.At))
	if !r.Confirmed {
		return unconfirmedNotice + text
	}
	return text
}

func standing(agent *registry.Agent) string {
	switch {
	case agent.Revoked:
		return "revoked"
	case agent.Expired:
		return "advertisement expired"
	}
	return "active"
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.RFC3339)
}

type agentsReport struct {
	*registry.Page
	// Confirmed says that a quorum vouches for them.
	Confirmed bool `json:"confirmed"`
}

func (r agentsReport) String() string {
	text := table("no agents", "AGENT\tROLE\tSTATE\tFENCE\tEPOCH\tEXPIRY\tENDPOINT\tCAPABILITIES", r.Agents, func(a registry.Agent) string {
		state, endpoint := standing(&a), "-"
		if a.Conflict != nil {
			state += fmt.Sprintf(", conflict in epoch %d", a.Conflict.Epoch)
		}
		if a.Advertisement.Endpoint != "" {
			endpoint = word(a.Advertisement.Endpoint)
		}
		return fmt.Sprintf("%s\t%s\t%s\t%d\t%d\t%s\t%s\t%s",
			word(a.FullName()), a.Role, state, a.Fence, a.Advertisement.Epoch, timeText(a.Expires), endpoint, words(a.Capabilities))
	})
	if !r.Confirmed {
		return unconfirmedNotice + text
	}
	return text
}
