package sim

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
)

var (
	agentKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	agent    = chain.Agent{Name: "agent", Org: "org", Role: chain.Admin, Key: chain.Hex(agentKey.Public().(ed25519.PublicKey))}
)

// presigned keeps requests between runs, since Ed25519 would cost more than all else.
// Runs draw on a few thousand.
var presigned sync.Map

// tagSize is the length of the tag that makes each operation of a run unique.
// It comes last, since the ledger routes an operation by its first byte.
const tagSize = 8

// sign returns the request of ops. The same ops with the same serial number are the same request.
func sign(serial int, ops ...[]byte) *chain.Request {
	key := binary.AppendUvarint(nil, uint64(serial))
	for _, op := range ops {
		key = append(key, op...)
	}
	sum := sha256.Sum256(key)
	if request, ok := presigned.Load(sum); ok {
		return request.(*chain.Request)
	}
	tagged := make([][]byte, len(ops))
	for i, op := range ops {
		tagged[i] = binary.BigEndian.AppendUint64(slices.Clip(op), binary.BigEndian.Uint64(sum[:])+uint64(i))
	}
	request := chain.NewRequest(clusterID, agentKey, [16]byte(sum[:]), origin.Add(9*time.Minute).UnixNano(), tagged)
	if err := request.Verify(clusterID, chain.DefaultLimits()); err != nil {
		panic(err)
	}
	presigned.Store(sum, request)
	return request
}

// submitOp submits two tasks in a row, with leases short enough to run out.
func submitOp(serial int) []byte {
	lease := graph.MinLease * time.Duration(1+serial%3)
	op, err := graph.SubmitOp(fmt.Sprint("g", serial), []graph.Task{
		{ID: "a", Lease: lease, Attempts: 1}, {ID: "b", After: []string{"a"}, Lease: lease, Attempts: 1},
	})
	if err != nil {
		panic(err)
	}
	return op
}

// machine is the task graph behind a checker that no write runs twice.
type machine struct {
	*graph.Machine
	host *host
	ran  map[uint64]bool
}

func newMachine(h *host) *machine { return &machine{graph.New(), h, map[uint64]bool{}} }

func (m *machine) Apply(call chain.Call, tagged []byte) []byte {
	op := tagged[:len(tagged)-tagSize]
	if tag := binary.BigEndian.Uint64(tagged[len(op):]); m.Writes(op) {
		if m.ran[tag] {
			m.host.w.violate("one effect", "%v runs operation %x a second time", m.host, tag)
		}
		m.ran[tag] = true
	}
	return m.Machine.Apply(call, op)
}
