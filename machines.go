package hotgraph

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
)

// machines is the state machines that a node can run, by the names that cluster files give them.
type machines map[string]func() chain.Machine

func newMachines(own map[string]func() chain.Machine) machines {
	all := machines{graph.Version: func() chain.Machine { return graph.New() }}
	maps.Copy(all, own)
	return all
}

func (m machines) names() []string { return slices.Sorted(maps.Keys(m)) }

func (m machines) make(name string) (chain.Machine, error) {
	if m[name] == nil {
		return nil, fmt.Errorf("the cluster runs state machine %q, and this build has %q: start one that has it", name, m.names())
	}
	return m[name](), nil
}
