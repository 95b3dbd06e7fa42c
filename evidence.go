package hotgraph

import (
	"context"
	"iter"
	"slices"

	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/replica"
)

// Evidence yields all that the validator holds against others, if anything, and
// again each time that grows, until ctx ends or the node stops.
func (n *Node) Evidence(ctx context.Context) iter.Seq[*equivocation.Dossier] {
	return func(yield func(*equivocation.Dossier) bool) {
		for told := 0; ; {
			status, changed := n.standing.get()
			if count := proofs(status); count > told {
				if told = count; !yield(n.dossier(status)) {
					return
				}
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return
			case <-n.life.Done():
				return
			}
		}
	}
}

func culprit(s replica.Status, e *equivocation.Evidence) string {
	return s.Epoch.Lineage.Epoch(e.A.Epoch).Validators[e.Culprit()].Name
}

func culprits(s replica.Status) []string {
	var names []string
	for _, e := range s.Evidence {
		names = append(names, culprit(s, e))
	}
	if fork := forkOf(s); fork != nil {
		names = append(names, s.Epoch.Cluster.Names(fork.DoubleSigners())...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func forkOf(s replica.Status) *equivocation.Fork {
	if s.Halt == nil {
		return nil
	}
	return s.Halt.Fork
}

// proofs counts what a dossier would hold. It never falls.
func proofs(s replica.Status) int {
	if forkOf(s) != nil {
		return len(s.Evidence) + 1
	}
	return len(s.Evidence)
}

func (n *Node) dossier(s replica.Status) *equivocation.Dossier {
	return equivocation.NewDossier(s.Epoch.Lineage, s.Evidence, forkOf(s))
}
