package ledger

import (
	"slices"

	"github.com/hotgraph/hotgraph/chain"
)

// room is what is left for one block's outcomes. Reads cost their sender a few bytes, so one agent can fill
// every block. Each organisation in the block therefore has an equal share, which nobody else can use up.
type room struct {
	left, share int
	// By organisation. Signers that are no agents, such as a joiner that asks for its seat, count as one.
	spent    map[string]int
	excepted map[string]bool
}

func (l *Ledger) newRoom(batches []*chain.Batch) *room {
	spent := map[string]int{}
	for _, batch := range batches {
		for _, request := range batch.Requests {
			spent[orgOf(l.Agent(request.Signer[:]))] = 0
		}
	}
	all := l.limits.BlockAnswerBytes
	return &room{left: all, share: max(1, all/max(1, len(spent))), spent: spent, excepted: map[string]bool{}}
}

func orgOf(agent *chain.Agent) string {
	if agent == nil {
		return ""
	}
	return agent.Org
}

func (r *room) admits(agent *chain.Agent, request *chain.Request) bool {
	return r.left > 0 || r.spent[orgOf(agent)] < r.share || r.except(agent, request)
}

func (r *room) spend(agent *chain.Agent, bytes int) {
	r.left -= bytes
	r.spent[orgOf(agent)] += bytes
}

// except lets one request of each organisation's admins past its share, if it is all about agents
// and members. Otherwise an agent that fills every block could not be revoked.
func (r *room) except(agent *chain.Agent, request *chain.Request) bool {
	other := func(op []byte) bool { return !governs(op) }
	if agent == nil || !agent.May(chain.Admin) || r.excepted[agent.Org] || slices.ContainsFunc(request.Ops, other) {
		return false
	}
	r.excepted[agent.Org] = true
	return true
}
