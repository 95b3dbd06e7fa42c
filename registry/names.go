package registry

import (
	"strings"

	"github.com/hotgraph/hotgraph/chain"
)

// split returns the parts of "ORG/NAME", or home and "NAME".
func split(home, full string) (org, name string) {
	if org, name, ok := strings.Cut(full, "/"); ok {
		return org, name
	}
	return home, full
}

func splitAgent(home, full string) (org, name string, no *refusal) {
	org, name = split(home, full)
	if no = nameField.check(int64(len(org))); no == nil {
		no = nameField.check(int64(len(name)))
	}
	return org, name, no
}

func splitCapability(home, full string) (issuer, name string, no *refusal) {
	issuer, name = split(home, full)
	if no = capabilityField.check(int64(len(name))); no == nil && !chain.ValidCapability(name) {
		no = &refusal{cause: badCapability, text: full}
	}
	return issuer, name, no
}
