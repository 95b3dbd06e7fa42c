package client

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/registry"
)

// Whoami reads the client's own agent through the log.
func (c *Client) Whoami(ctx context.Context) (*registry.Agent, error) {
	return call[registry.Agent](ctx, c, registry.WhoAmIOp())
}

// Org returns the agent's organisation. A key never moves to another, so the cluster is asked at most once.
func (c *Client) Org(ctx context.Context) (string, error) {
	if org := c.org.Load(); org != nil {
		return *org, nil
	}
	for _, h := range c.Lineage() {
		for _, agent := range h.Next.Agents {
			if len(c.key) == ed25519.PrivateKeySize && bytes.Equal(agent.Key, c.key.Public().(ed25519.PublicKey)) {
				return agent.Org, nil
			}
		}
	}
	agent, err := c.Whoami(ctx)
	if err != nil {
		return "", err
	}
	c.org.Store(&agent.Org)
	return agent.Org, nil
}

// AddAgent registers an agent of the caller's organisation. The proof comes from
// the new key's holder, by [registry.Prove]. Like the next three, it takes an admin.
func (c *Client) AddAgent(ctx context.Context, name string, role chain.Role, key registry.Proof) (*registry.Change, error) {
	return call[registry.Change](ctx, c, registry.AddOp(name, role, key))
}

// RevokeAgent fences an agent's key for good, and ends its leases in the same commit.
func (c *Client) RevokeAgent(ctx context.Context, name string) (*registry.Change, error) {
	return call[registry.Change](ctx, c, registry.RevokeOp(name))
}

// RekeyAgent fences an agent's key, ends its leases and gives it a new key, in one commit.
// An admin that re-keys itself may get [ErrUnregistered] in place of the answer: [Client.Whoami] under the new key settles it.
func (c *Client) RekeyAgent(ctx context.Context, name string, key registry.Proof) (*registry.Change, error) {
	return call[registry.Change](ctx, c, registry.RekeyOp(name, key))
}

// Advertise commits an agent's capabilities and endpoint for a new epoch.
func (c *Client) Advertise(ctx context.Context, name string, ad registry.Advertisement) (*registry.Change, error) {
	return call[registry.Change](ctx, c, registry.AdvertiseOp(name, ad))
}

// ListAgents reads up to limit agents of the caller's organisation through the log. after is empty, or the last page's Next.
func (c *Client) ListAgents(ctx context.Context, after string, limit int) (*registry.Page, error) {
	return call[registry.Page](ctx, c, registry.ListOp(after, limit))
}

// Resolve reads an agent of any organisation through the log, so a quorum confirms
// that its advertisement is the latest. Without a quorum it fails closed, with an [*UnconfirmedError].
func (c *Client) Resolve(ctx context.Context, name string) (*registry.Agent, error) {
	agent, err := call[registry.Agent](ctx, c, registry.ResolveOp(name))
	if errors.Is(err, ErrOutcomeUnknown) {
		return nil, &UnconfirmedError{Last: c.lastConfirmed(ctx, name), cause: err}
	}
	if err == nil {
		c.confirmed.note(name, agent)
	}
	return agent, err
}

// Lookup is [Client.Resolve] off the log. It is one validator's word, and perhaps
// stale: good for routing, and not for a decision that cannot be undone.
func (c *Client) Lookup(ctx context.Context, name string) (*registry.Agent, error) {
	return decode[registry.Agent](c.read(ctx, registry.ResolveOp(name), nil))
}

// Find looks up to limit agents up by a capability, "NAME" or "ORG/NAME". It is advisory, as [Client.Lookup] is.
func (c *Client) Find(ctx context.Context, capability, after string, limit int) (*registry.Page, error) {
	return decode[registry.Page](c.read(ctx, registry.FindOp(capability, after, limit), nil))
}

// An UnconfirmedError says that no quorum confirmed a [Client.Resolve]. It matches
// [registry.ErrEpochUnconfirmed] and [ErrOutcomeUnknown].
type UnconfirmedError struct {
	// Last is the last view of the agent that this client knows to have been
	// committed, or nil. It held at Last.At, and may have been withdrawn since.
	Last *registry.Agent

	cause error
}

// Error implements error.
func (e *UnconfirmedError) Error() string {
	return fmt.Sprintf("%v: %v", registry.ErrEpochUnconfirmed, e.cause)
}

// Unwrap lets [errors.Is] match the causes.
func (e *UnconfirmedError) Unwrap() []error { return []error{registry.ErrEpochUnconfirmed, e.cause} }

func (c *Client) lastConfirmed(ctx context.Context, name string) *registry.Agent {
	if !c.remote {
		// Our own validator applies only what is final, and has seen all that we have.
		result, err := c.now().validators[0].Read(context.WithoutCancel(ctx), registry.ResolveOp(name), nil)
		if agent, err := decode[registry.Agent](result, err); err == nil {
			return agent
		}
	}
	return c.confirmed.last(name)
}

// confirmedAgents is the last answers of Resolve, by the name that was asked for.
type confirmedAgents struct {
	mu     sync.Mutex
	byName map[string]*registry.Agent
}

func (m *confirmedAgents) note(name string, agent *registry.Agent) {
	const kept = 1 << 14
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byName == nil {
		m.byName = map[string]*registry.Agent{}
	}
	earlier, known := m.byName[name]
	if !known && len(m.byName) >= kept {
		for other := range m.byName {
			delete(m.byName, other)
			break
		}
	}
	if !known || !earlier.At.After(agent.At) {
		m.byName[name] = cloneAgent(agent)
	}
}

func (m *confirmedAgents) last(name string) *registry.Agent {
	m.mu.Lock()
	defer m.mu.Unlock()
	if agent, known := m.byName[name]; known {
		return cloneAgent(agent)
	}
	return nil
}

// cloneAgent shares no memory with a caller, who may change it, or with an answer, which it would pin.
func cloneAgent(agent *registry.Agent) *registry.Agent {
	c := *agent
	c.Key, c.Capabilities = bytes.Clone(c.Key), slices.Clone(c.Capabilities)
	c.Advertisement.Capabilities = slices.Clone(c.Advertisement.Capabilities)
	if c.Conflict != nil {
		c.Conflict = new(*c.Conflict)
	}
	return &c
}
