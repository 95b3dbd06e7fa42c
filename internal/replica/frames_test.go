package replica_test

import (
	"crypto/ed25519"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/message"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/qc"
)

// Each list comes at a length that its format allows, and at the lengths that fill a control frame and a megabyte.
func TestFrameOfEmptyElementsAllocatesASmallMultipleOfItsSize(t *testing.T) {
	c, v := newSolo(t, 4)
	batch := func(requests, ops int) *chain.Batch {
		request := chain.NewRequest(c.set.Cluster, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), [16]byte{}, 0, make([][]byte, ops))
		return chain.NewBatch(c.set.Cluster, c.keys[1], 1, 0, slices.Repeat([]*chain.Request{request}, requests))
	}
	blocks := func(n int) chain.Blocks { return slices.Repeat(chain.Blocks{chain.Block{}.Seal()}, n/64) }
	handover := func(next chain.Cluster) message.Message { return &chain.Handover{Next: &next} }
	for name, fill := range map[string]func(n int) message.Message{
		"operations": func(n int) message.Message { return batch(1, n) },
		"requests":   func(n int) message.Message { return &message.Archived{Batch: batch(n/128, 1)} },
		"blocks":     func(n int) message.Message { return &message.Blocks{Blocks: blocks(n)} },
		"fork":       func(n int) message.Message { return &equivocation.Fork{Blocks: blocks(n)} },
		"digests":    func(n int) message.Message { return &message.Announce{Batches: make(chain.Hashes, n/32)} },
		"chunks":     func(n int) message.Message { return &snapshot.Manifest{Chunks: make([]qc.Hash, n/32)} },
		"members":    func(n int) message.Message { return handover(chain.Cluster{Followers: make([]chain.Validator, n/16)}) },
		"agents":     func(n int) message.Message { return handover(chain.Cluster{Agents: make([]chain.Agent, n/16)}) },
		"capabilities": func(n int) message.Message {
			agent := chain.Agent{Capabilities: slices.Repeat([]string{"c"}, chain.MaxCapabilities)}
			return handover(chain.Cluster{Agents: slices.Repeat([]chain.Agent{agent}, n/512)})
		},
		"timeout groups": func(n int) message.Message {
			return &message.Certificates{TC: &qc.TimeoutCertificate{Groups: make([]qc.TimeoutGroup, n/16)}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, n := range []int{1 << 12, 1 << 16, 1 << 20} {
				kind, body := message.Encode(fill(n))
				fuzztest.BoundAllocation(t, body, func() {
					if m, err := message.Decode(kind, body); err == nil {
						_ = v.Receive(v.now(), 1, m) // a refusal is as good
					}
				})
			}
		})
	}
}
