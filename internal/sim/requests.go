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
	"github.com/hotgraph/hotgraph/internal/replica"
)

var (
	agentKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	agent    = chain.Agent{Name: "agent", Org: "org", Role: chain.Admin, Key: chain.Hex(agentKey.Public().(ed25519.PublicKey))}
)

// expiry is that of every client's request.
var expiry = origin.Add(9 * time.Minute).UnixNano()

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
	request := chain.NewRequest(clusterID, agentKey, [16]byte(sum[:]), expiry, tagged)
	if err := request.Verify(clusterID, chain.DefaultLimits(), nil); err != nil {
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

// ownRequest signs a request with a member's own key.
func (h *host) ownRequest(now time.Time, seat replica.Seat, op []byte) *chain.Request {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:], h.w.Uint64())
	fence := h.w.numbered(seat.Set.Epoch).file.Members()[seat.Self].Fence
	return chain.NewRequest(clusterID, identityOf(h.id, fence).secret.Identity(), id, now.Add(30*time.Second).UnixNano(), [][]byte{op})
}
