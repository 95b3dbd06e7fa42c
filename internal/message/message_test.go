package message

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/qctest"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/qc"
)

const sender = 3

var (
	cluster = chaintest.Model(4)
	batch   = cluster.Batch(sender, cluster.Request("admin", 1, 5, "a", "b"), cluster.Request("worker", 2, 5, "c"))
	parent  = cluster.Child(cluster.Genesis(), 1)
	block   = cluster.Child(parent, 3, batch)
)

func proposal() *consensus.Proposal {
	high := cluster.QC(parent)
	return &consensus.Proposal{Block: block, Signature: cluster.Sign(sender, block.Statement(qc.Proposal)), QC: high, TC: cluster.TC(2, high)}
}

func timeout() *consensus.Timeout {
	p := proposal()
	return &consensus.Timeout{Share: cluster.Sign(sender, qc.Statement{Kind: qc.Timeout, View: 3, HighView: 1}), QC: p.QC, TC: p.TC}
}

func vote(b *chain.Block) *qc.Share { return cluster.Sign(sender, b.Statement(qc.Vote)) }

// samples has a valid message of each kind, in the order of their bytes on the wire.
func samples() []Message {
	p, rival := proposal(), chaintest.Rival(block)
	return []Message{
		p, vote(block), timeout(), batch,
		&Status{Epoch: 1, View: 300, HighView: 299, CommitView: 298, Final: 70_000, Attested: 9, Evidence: 1 << 63, Halted: true},
		&Certificates{QC: p.QC, TC: p.TC, Commit: cluster.Commit(parent)},
		&Announce{block.Batches}, &FetchBatches{block.Batches, true}, &FetchBlock{block.Hash, 2}, &FetchRange{7},
		&Blocks{cluster.Commit(block), chain.Blocks{block, parent}},
		&equivocation.Evidence{A: vote(block), B: vote(rival)},
		&equivocation.Fork{A: cluster.QC(block), B: cluster.QC(rival), Blocks: chain.Blocks{rival}},
		&chain.Handover{Next: chaintest.Real(1).File, Signers: []byte{1}, Signature: []byte{2}},
		&FetchClosed{3, 9}, &Archived{batch}, &FetchSnapshot{block.Hash, ManifestIndex},
		&snapshot.Manifest{Height: 9, Chunks: block.Batches}, &Chunk{block.Hash, 3, []byte("state")},
		&Witness{Epoch: 1, Ask: 5, View: 3, Last: vote(block)},
	}
}

func check(m Message) error { return Check(cluster.Set, cluster.File.Limits, nil, sender, m) }

func TestEveryKindRoundTrips(t *testing.T) {
	if len(samples()) != len(kinds)-1 {
		t.Fatal("a kind has no sample")
	}
	for i, m := range samples() {
		kind, body := Encode(m)
		got, err := Decode(kind, body)
		clear(body) // the transport reads the next frame into it
		if int(kind) != i+1 || err != nil || !reflect.DeepEqual(got, m) {
			t.Fatalf("%T, as kind %d, became %+v: %v", m, kind, got, err)
		}
		if err := check(got); err != nil {
			t.Errorf("%T: %v", m, err)
		}
	}
}

func TestDamagedBodiesAreRefused(t *testing.T) {
	filler := make([]byte, 1<<18)
	for _, m := range samples() {
		kind, body := Encode(m)
		bodies := [][]byte{append(slices.Clone(body), 0), {0xc0}, {0x80}, {0x90}, {0xc4, 0}}
		for size := range body {
			bodies = append(bodies, body[:size])
		}
		// A huge string, binary, array and map, in place of the message and of its first field.
		for _, tag := range []byte{0xdb, 0xc6, 0xdd, 0xdf} {
			for _, length := range [][]byte{{0, 4, 0, 0}, {0x7f, 0xff, 0xff, 0xff}} {
				huge := slices.Concat([]byte{tag}, length, filler)
				bodies = append(bodies, huge, slices.Concat(body[:1], huge, []byte{1}))
			}
		}
		for _, damaged := range bodies {
			fuzztest.BoundAllocation(t, damaged, func() {
				if got, err := Decode(kind, damaged); err == nil || got != nil {
					t.Fatalf("%T from %.12x: got %v, %v", m, damaged, got, err)
				}
			})
		}
	}
	for _, kind := range []byte{0, byte(len(kinds)), 255} {
		if _, err := Decode(kind, []byte{0x90}); err == nil {
			t.Errorf("kind %d was decoded", kind)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	p := func(change func(*consensus.Proposal)) Message { m := proposal(); change(m); return m }
	to := func(change func(*consensus.Timeout)) Message { m := timeout(); change(m); return m }
	signed := func(b *chain.Block, signer int) Message {
		return p(func(m *consensus.Proposal) { m.Block, m.Signature = b, cluster.Sign(signer, b.Statement(qc.Proposal)) })
	}
	for name, m := range map[string]Message{
		"proposal without block":       p(func(m *consensus.Proposal) { m.Block = nil }),
		"proposal without signature":   p(func(m *consensus.Proposal) { m.Signature = nil }),
		"proposal without QC":          p(func(m *consensus.Proposal) { m.QC = nil }),
		"proposal of another block":    p(func(m *consensus.Proposal) { m.Block = chaintest.Rival(block) }),
		"proposal signed with a vote":  p(func(m *consensus.Proposal) { m.Signature = vote(block) }),
		"forged proposal":              p(func(m *consensus.Proposal) { m.Signature.Signature[0]++ }),
		"proposal signed by another":   signed(block, 0),
		"proposal led by another":      signed(cluster.Child(parent, 2), sender),
		"proposal of another epoch":    signed(chaintest.Altered(block, func(b *chain.Block) { b.Epoch++ }), sender),
		"timeout without share":        to(func(m *consensus.Timeout) { m.Share = nil }),
		"timeout without QC":           to(func(m *consensus.Timeout) { m.QC = nil }),
		"timeout of another":           to(func(m *consensus.Timeout) { m.Share.Signer = 0 }),
		"timeout that is a vote":       to(func(m *consensus.Timeout) { m.Share.Kind = qc.Vote }),
		"timeout with a hash":          to(func(m *consensus.Timeout) { m.Share.Hash = block.Hash }),
		"timeout that names its view":  to(func(m *consensus.Timeout) { m.Share.HighView = m.Share.View }),
		"share from outside the set":   &qc.Share{Signer: 4},
		"evidence with one half":       &equivocation.Evidence{A: vote(block)},
		"batch under another's number": chain.NewBatch(cluster.Set.Cluster, cluster.Keys[sender], 0, 0, batch.Requests),
	} {
		if got, err := Decode(Encode(m)); err != nil || check(got) == nil {
			t.Errorf("%s passed the check, or did not reach it: %v", name, err)
		}
	}
}

func TestCheckMakesNoPairingCheck(t *testing.T) {
	set, counting := *cluster.Set, &qctest.Counting{Verifier: cluster.Set.Verifier}
	set.Verifier = counting
	for _, m := range samples() {
		if err := Check(&set, cluster.File.Limits, nil, sender, m); err != nil || counting.Checks() > 0 {
			t.Fatalf("%T: %d checks, %v", m, counting.Checks(), err)
		}
	}
}

func TestVotesNeverTravelWithBulkData(t *testing.T) {
	var bulk []string
	for _, m := range samples() {
		if Bulk(m) {
			bulk = append(bulk, reflect.TypeOf(m).Elem().Name())
		}
	}
	if !slices.Equal(bulk, []string{"Batch", "Announce", "Blocks", "Fork", "Handover", "Archived", "Manifest", "Chunk"}) || Bulk(&Blocks{Blocks: chain.Blocks{block}}) {
		t.Fatalf("bulk: %v, and a single block must not be", bulk)
	}
}

func FuzzDecode(f *testing.F) {
	for _, m := range samples() {
		kind, body := Encode(m)
		f.Add(kind, body)
	}
	f.Fuzz(func(t *testing.T, kind byte, body []byte) {
		var m Message
		var err, verdict error
		fuzztest.BoundAllocation(t, body, func() {
			if m, err = Decode(kind, body); err == nil {
				verdict = check(m)
			}
		})
		if err != nil {
			return
		}
		sameKind, encoded := Encode(m)
		again, err := Decode(sameKind, encoded)
		if err != nil || !reflect.DeepEqual(again, m) || (check(again) == nil) != (verdict == nil) {
			t.Fatalf("%+v became %+v: %v", m, again, err)
		}
		if _, second := Encode(again); !bytes.Equal(second, encoded) {
			t.Fatalf("%x became %x", encoded, second)
		}
	})
}
