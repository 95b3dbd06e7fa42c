package membership

import (
	"crypto/sha256"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// The first bytes of operations and results. The registry has the eight before them.
const (
	firstKind = chain.FirstLedgerKind + 8
	lastKind  = firstKind + 3
)

// Every operation starts with its kind. A vote goes on with a boolean: to approve or to withdraw.
const (
	opList byte = iota + firstKind
	opPropose
	opVote
	opReady
)

// Owns reports whether an operation or a result is this package's.
func Owns(b []byte) bool { return len(b) > 0 && b[0] >= firstKind && b[0] <= lastKind }

// Writes reports whether op could change the membership.
func Writes(op []byte) bool { return Owns(op) && op[0] != opList }

// ListOp reads the epoch in force and the open proposals. Its result is a [*State].
func ListOp() []byte { return []byte{opList} }

// ProposeOp opens a proposal and approves it, or only approves it if it is open already. It takes
// an admin of an organisation that runs a validator. Its result is a [*Proposal].
//
// A refusal does not say why [chain.Cluster.Validate] or [chain.Cluster.Set] failed: call [Check] first.
func ProposeOp(next *chain.Cluster) []byte { return append([]byte{opPropose}, encode(next)...) }

// ApproveOp adds the approval of the caller's organisation. It takes an admin. Its result is a [*Proposal].
func ApproveOp(id qc.Hash) []byte { return voteOp(id, true) }

// WithdrawOp takes back the approval of the caller's organisation. If that is the proposer, the first other
// that approves and has no proposal open takes its place, or else the proposal ends. It takes an admin. Its result is a [*Proposal].
func WithdrawOp(id qc.Hash) []byte { return voteOp(id, false) }

// ReadyOp says that a joining follower has caught up with an epoch, and closes that epoch with the follower
// as the last validator. It must be alone in a request under the follower's own key. Its result is a [*Proposal].
func ReadyOp(epoch uint64) []byte { return wire.AppendUint([]byte{opReady}, epoch) }

// ID returns the id that a proposal of next has. It covers the whole file, addresses included.
func ID(next *chain.Cluster) qc.Hash { return sha256.Sum256(ProposeOp(next)) }

// Check says what is wrong with a proposed file by itself. The cluster also holds it against its past.
func Check(next *chain.Cluster) error {
	if err := validate(next); err != nil {
		return err
	}
	return checkKeys(next)
}

func voteOp(id qc.Hash, approve bool) []byte {
	return append(wire.AppendBool([]byte{opVote}, approve), id[:]...)
}

func encode(c *chain.Cluster) []byte {
	b, _ := c.MarshalBinary() // it cannot fail
	return b
}

func readCluster(r *wire.Reader, encoded []byte) *chain.Cluster {
	c := new(chain.Cluster)
	if err := c.UnmarshalBinary(encoded); err != nil {
		r.Failf("%v", err)
	}
	return c
}

func readString(r *wire.Reader) string { return string(r.Bytes()) }
