package graph

import (
	"strings"

	"github.com/hotgraph/hotgraph/chain"
)

// An org holds what belongs to one organisation.
type org struct {
	name     string
	share                      // of all its graphs and uploads
	graphs   map[string]*graph // by the name after "ORG/"
	catalogs map[string]*catalog
	classes  map[classKey]*class
	shelves  map[queueKey]*shelf
}

// home returns an organisation for writing. An empty one looks the same as none.
func (m *Machine) home(name string) *org {
	o := m.orgs[name]
	if o == nil {
		o = &org{
			name: name, graphs: map[string]*graph{}, catalogs: map[string]*catalog{},
			classes: map[classKey]*class{}, shelves: map[queueKey]*shelf{},
		}
		m.orgs[name] = o
	}
	return o
}

func (m *Machine) forgetIfEmpty(name string) {
	if o := m.orgs[name]; o != nil && len(o.graphs) == 0 && o.used == 0 {
		delete(m.orgs, name)
	}
}

// orgOf returns the named organisation, or the agent's if the name is empty. It may be nil.
func (m *Machine) orgOf(agent *chain.Agent, name []byte) *org {
	if len(name) == 0 {
		return m.orgs[agent.Org]
	}
	return m.orgs[string(name)]
}

// graph takes the name as "ORG/NAME".
func (o *org) graph(name string) *graph { return o.graphs[name[len(o.name)+1:]] }

// lookUp returns a graph, if it exists, and its name as "ORG/NAME". It minds no sharing.
func (m *Machine) lookUp(agent *chain.Agent, given []byte) (g *graph, name string, no *refusal) {
	if g := m.recent; g != nil && g.name == string(given) {
		return g, g.name, nil
	}
	owner, rest, no := splitName(given, graphField)
	if no != nil {
		return nil, "", no
	}
	if o := m.orgOf(agent, owner); o != nil {
		if g := o.graphs[string(rest)]; g != nil {
			return g, g.name, nil
		}
	}
	if owner == nil {
		return nil, agent.Org + "/" + string(rest), nil
	}
	return nil, string(given), nil
}

func owns(agent *chain.Agent, name string) bool {
	rest, ok := strings.CutPrefix(name, agent.Org)
	return ok && strings.HasPrefix(rest, "/")
}

// unseen refuses a graph that does not exist or is not open to the agent. Another
// organisation's gets the same bytes either way.
func unseen(agent *chain.Agent, name string) *refusal {
	if owns(agent, name) {
		return &refusal{cause: noGraph, graph: name}
	}
	return &refusal{cause: otherOrg, graph: name}
}

// showsAll reports whether the agent may read the whole graph, which may be nil.
func (g *graph) showsAll(agent *chain.Agent) bool {
	return g != nil && (agent.Org == g.org.name || g.shows(agent.Org))
}

func (g *graph) showsTask(agent *chain.Agent, i uint32) bool {
	return g.showsAll(agent) || g.route(i).shows(agent.Org)
}

// findTask returns a task that the agent may read.
func (g *graph) findTask(agent *chain.Agent, id []byte) (uint32, *refusal) {
	i, ok := g.find(id)
	switch {
	case ok && g.showsTask(agent, i):
		return i, nil
	case !g.showsAll(agent):
		return 0, unseen(agent, g.name)
	}
	if no := idField.checkText(id); no != nil {
		return 0, no
	}
	return 0, (&refusal{cause: noTask}).at(id)
}
