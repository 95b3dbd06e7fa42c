package gateway

import (
	"cmp"
	"context"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/registry"
)

type whoamiCall struct{ noArguments }

func (*whoamiCall) run(ctx context.Context, s scope) (any, error) { return s.client.Whoami(ctx) }

// An agentRef names an agent.
type agentRef struct {
	Name string `json:"name"`
}

func (r agentRef) check() error { return need("name", r.Name) }

type agentCall struct {
	agentRef
	Local bool `json:"local"`
}

func (c *agentCall) run(ctx context.Context, s scope) (any, error) {
	if c.Local {
		return s.client.Lookup(ctx, c.Name)
	}
	return s.client.Resolve(ctx, c.Name)
}

type agentsCall struct {
	Capability string `json:"capability"`
	paging
}

func (c *agentsCall) run(ctx context.Context, s scope) (any, error) {
	if c.Capability != "" {
		return s.client.Find(ctx, c.Capability, c.After, c.size())
	}
	return s.client.ListAgents(ctx, c.After, c.size())
}

// A newKey is an agent and the proof of its new key, so that no secret key ever passes through the gateway.
type newKey struct {
	agentRef
	Proof string `json:"proof"`

	proof registry.Proof
}

func (k *newKey) check() (err error) {
	if k.proof, err = registry.ParseProof(k.Proof); err != nil {
		err = badRequest(`"proof" must be what 'hsnode agent prove' prints: %v`, err)
	}
	return cmp.Or(k.agentRef.check(), err)
}

type addAgentCall struct {
	newKey
	Role chain.Role `json:"role"`
}

func (c *addAgentCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.AddAgent(ctx, c.Name, cmp.Or(c.Role, chain.Worker), c.proof)
}

type rekeyCall struct{ newKey }

func (c *rekeyCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.RekeyAgent(ctx, c.Name, c.proof)
}

type revokeCall struct{ agentRef }

func (c *revokeCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.RevokeAgent(ctx, c.Name)
}

type advertiseCall struct {
	agentRef
	Epoch        uint64   `json:"epoch"`
	Capabilities []string `json:"capabilities"`
	Endpoint     string   `json:"endpoint"`
	TTL          duration `json:"ttl"`
}

func (c *advertiseCall) check() error {
	return cmp.Or(c.agentRef.check(), need("epoch", c.Epoch), need("ttl", c.TTL))
}

func (c *advertiseCall) run(ctx context.Context, s scope) (any, error) {
	return s.client.Advertise(ctx, c.Name, registry.Advertisement{
		Epoch: c.Epoch, Capabilities: c.Capabilities, Endpoint: c.Endpoint, TTL: time.Duration(c.TTL),
	})
}
