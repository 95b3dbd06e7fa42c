package registry

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
)

func TestAddingAnAgent(t *testing.T) {
	u, op := newAdmin(t), add("ann", chain.Worker)
	u.changes(op, Change{Agent: "org0/ann", Changed: true})
	clear(op)
	u.changes(AddOp("org0/ann", chain.Worker, prove("org0", "ann", "ann")), Change{Agent: "org0/ann"})
	me := result[Agent](u.as("ann"), WhoAmIOp())
	if me.FullName() != "org0/ann" || me.Role != chain.Worker || !bytes.Equal(me.Key, publicKey("ann")) || me.At.UnixNano() != start {
		t.Errorf("got %+v", me)
	}
	u.refused(add("ann", chain.Admin), ErrExists, `"org0/ann"`)
	u.refused(AddOp("ann", chain.Worker, prove("org0", "ann", "other")), ErrExists, "rekey")
	u.refused(add("bob", "root"), ErrInvalid, `role "root"`)
	u.as("neighbour").do(AddOp("ann", chain.Reader, prove("org1", "ann", "other")))
}

func TestNames(t *testing.T) {
	u := newAdmin(t)
	for _, name := range []string{"0", "w-1.eu_west", "Zoë", "構築", strings.Repeat("𠀀", MaxName)} {
		u.do(add(name, chain.Worker))
	}
	for _, name := range []string{"-rf", "a b", "a\n", "a\x1b[2J", "a\u202e", "a\u0085", "a\xff", "org0/a/b", strings.Repeat("a", MaxName+1)} {
		u.refused(add(name, chain.Worker), ErrInvalid, "1 to 63 letters")
	}
	for _, name := range []string{"", "org0/", "/a", strings.Repeat("a", 5000)} {
		u.refused(ResolveOp(name), ErrLimit, "to 252 bytes")
	}
	u.refused(ResolveOp("org2/a"), ErrNotFound, "add the agent")
	u.refused(ResolveOp("org9/a"), ErrNotFound, `no organisation "org9"`)
	long := strings.Repeat("x", maxNameBytes)
	u.withRoom(0).refused(ResolveOp(long+"/"+long), ErrNotFound, "no organisation")
}

func TestOnlyAnAdminOfTheHomeOrganisationWrites(t *testing.T) {
	u := newAdmin(t)
	for _, key := range []string{"submitter", "worker", "reader", "neighbour"} {
		for _, op := range [][]byte{
			AddOp("org0/ann", chain.Worker, prove("org0", "ann", "ann")), RevokeOp("org0/worker"),
			RekeyOp("org0/worker", prove("org0", "worker", "new")), advertise("org0/worker", 1, "shell"),
		} {
			u.as(key).refused(op, ErrForbidden, "admin")
		}
	}
}

func TestAProofCountsOnlyForItsClusterOrganisationAndName(t *testing.T) {
	u, proof := newAdmin(t), prove("org0", "ann", "ann")
	u.as("neighbour").refused(AddOp("ann", chain.Worker, proof), ErrBadProof, "another cluster, organisation or name")
	u.refused(AddOp("bob", chain.Worker, proof), ErrInvalid, "proof")
	u.refused(RekeyOp("worker", proof), ErrBadProof, "proof")
	u.refused(AddOp("ann", chain.Worker, Prove(qc.Hash{1}, "org0", "ann", chaintest.AgentKey("ann"))), ErrBadProof, "proof")
	u.refused(AddOp("ann", chain.Worker, Proof{prove("org0", "ann", "bob").Key, proof.Signature}), ErrBadProof, "proof")
	u.refused(AddOp("0ann", chain.Worker, prove("org00", "ann", "ann")), ErrBadProof, "proof")

	text := proof.String()
	handed, err := ParseProof(" " + text + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	u.do(AddOp("ann", chain.Worker, handed))
	for _, bad := range []string{"", text[1:], text[:len(text)-2], text + "00", text[len(proofPrefix):]} {
		if _, err := ParseProof(bad); err == nil {
			t.Errorf("%q is taken for a proof", bad)
		}
	}
}

func TestAKeyForWhichAnybodyCanSignIsRefused(t *testing.T) {
	// The neutral point, also in the form that is not reduced. Under it, one signature fits every message.
	for _, key := range [][]byte{{1, 31: 0}, slices.Concat([]byte{0xee}, bytes.Repeat([]byte{0xff}, 30), []byte{0x7f})} {
		u, proof := newAdmin(t), Proof{Key: [32]byte(key), Signature: [64]byte{1}}
		u.refused(AddOp("ann", chain.Worker, proof), ErrInvalid, "anybody can sign")
		u.refused(RekeyOp("worker", proof), ErrInvalid, "anybody can sign")
	}
}

func TestRekeyAndRevokeFenceOnce(t *testing.T) {
	u := newAdmin(t)
	u.changes(rekey("worker", "second"), Change{Agent: "org0/worker", Fence: 1, Changed: true})
	u.changes(rekey("worker", "second"), Change{Agent: "org0/worker", Fence: 1})
	u.as("worker").refused(WhoAmIOp(), ErrFenced, "revoked or replaced")
	if got := u.as("second").self(); got.Name != "worker" || !slices.Equal(got.Capabilities, []string{"cpu", "gpu"}) {
		t.Errorf("after the rekey: %+v", got)
	}
	u.changes(RevokeOp("worker"), Change{Agent: "org0/worker", Fence: 2, Changed: true})
	u.changes(RevokeOp("worker"), Change{Agent: "org0/worker", Fence: 2})
	if a := result[Agent](u, ResolveOp("worker")); !a.Revoked || a.Has("gpu") || u.all("gpu", 9) != nil || u.as("second").self() != nil {
		t.Errorf("after the revoke: %+v", a)
	}
	for _, op := range [][]byte{rekey("worker", "third"), rekey("worker", "second"), add("worker", chain.Worker), advertise("worker", 1)} {
		u.refused(op, ErrRevoked, "another name")
	}
	if !slices.Equal(*u.fences, []string{"org0/worker", "org0/worker"}) {
		t.Errorf("fenced %q", *u.fences)
	}
}

func TestNoKeyIsUsedTwice(t *testing.T) {
	u := newAdmin(t)
	u.do(rekey("worker", "second"), rekey("worker", "third"), RevokeOp("reader"))
	for _, key := range []string{"worker", "second", "reader", "neighbour", "validator"} {
		u.refused(rekey("worker", key), ErrKeyUsed, "make a new key")
		u.refused(AddOp("ann", chain.Worker, prove("org0", "ann", key)), ErrKeyUsed, "make a new key")
	}
}

func TestTheLastAdminStays(t *testing.T) {
	u := newAdmin(t)
	u.refused(RevokeOp("admin"), ErrLastAdmin, "add another")
	u.do(add("ann", chain.Admin), RevokeOp("admin"))
	u.as("ann").refused(RevokeOp("ann"), ErrLastAdmin, "add another")
	u.as("ann").do(rekey("ann", "new"))
}

func TestAFullOrganisationCanStillWithdrawAndRevoke(t *testing.T) {
	u := newAdmin(t)
	o := u.orgs["org0"]
	o.agents, o.rekeys, o.advertised = MaxAgents-1, MaxRekeys-1, MaxAdvertised-CapabilityOverhead-1
	u.do(add("ann", chain.Worker), rekey("ann", "second"), advertise("ann", 1, "a"))
	u.refused(add("bob", chain.Worker), ErrQuota, "500000 agents")
	u.refused(rekey("ann", "third"), ErrQuota, "2000000 replaced keys")
	u.refused(advertise("ann", 2, "ab"), ErrQuota, "536870912 bytes of advertisements")
	u.do(advertise("ann", 2, "b"), RevokeOp("worker"), advertise("ann", 3, "ab", "c"))
	u.as("neighbour").do(AddOp("bob", chain.Worker, prove("org1", "bob", "bob")), advertise("bob", 1, "a", "b", "c"))
}
