package membership

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/qc"
)

func TestAQuorumOfValidatorsAcceptsAndEveryStepMayBeRepeated(t *testing.T) {
	w := newWorld(t, nil)
	next := w.draft(follow(joiner("f1", "f")))
	propose, approve, withdraw := ProposeOp(next), ApproveOp(ID(next)), WithdrawOp(ID(next))
	if err := Check(next); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		w.want(w.send("b", propose), "b [b] 1/4")
	}
	for range 2 {
		w.want(w.send("a", approve), "b [b a] 3/4")
	}
	if w.finish() != nil {
		t.Fatal("three validators of five closed the epoch")
	}
	if open := w.state().Proposals; len(open) != 1 || open[0].ID != ID(next) || !reflect.DeepEqual(open[0].Next, next) {
		t.Fatalf("open: %+v", open)
	}
	repeat := func() {
		t.Helper()
		for _, org := range []string{"c", "b", "d"} {
			w.want(w.send(org, propose), "b [b a c] 4/4 accepted")
			w.want(w.send(org, approve), "b [b a c] 4/4 accepted")
		}
		w.refused(w.send("b", withdraw), ErrStaleEpoch, "cannot be withdrawn")
	}
	repeat()
	next.Start = chain.Start{Height: 2, Block: qc.Hash{2}, Time: 20, Addresses: next.Addresses()}
	if got := w.finish(); !reflect.DeepEqual(got, next) || !reflect.DeepEqual(w.state().Cluster, next) || got.Validate() != nil {
		t.Fatalf("entered %+v", got)
	}
	repeat()
	w.change(requestOps(9))
	repeat()
}

func TestOnlyAdminsOfOrganisationsWithValidatorsHaveASay(t *testing.T) {
	w := newWorld(t, trusting)
	next := w.draft(requestOps(9))
	w.send("b", ProposeOp(next))
	worker := chain.Call{Agent: &chain.Agent{Org: "a", Role: chain.Worker}, Room: w.room}
	for _, op := range [][]byte{ProposeOp(next), ProposeOp(w.draft(requestOps(8))), ApproveOp(ID(next)), WithdrawOp(ID(next))} {
		w.refused(w.send("e", op), ErrForbidden, `"e" runs no validator`)
		w.refused(w.Apply(worker, op), ErrForbidden, "admin")
	}
	w.refused(w.send("a", ReadyOp(1)), ErrForbidden, "joining follower")
	if open := decoded[State](t, w.Apply(worker, ListOp())).Proposals; len(open) != 1 || open[0].Votes != 1 {
		t.Errorf("open: %+v", open)
	}
}

func TestWithdrawing(t *testing.T) {
	w := newWorld(t, trusting)
	first, second := w.draft(requestOps(1)), w.draft(requestOps(2))
	w.send("b", ProposeOp(first))
	w.refused(w.send("b", ProposeOp(second)), ErrExists, "withdraw that first")
	w.send("a", ApproveOp(ID(first)))
	w.want(w.send("c", WithdrawOp(ID(first))), "b [b a] 3/4")
	for range 2 {
		w.want(w.send("a", WithdrawOp(ID(first))), "b [b] 1/4")
	}
	w.want(w.send("c", ApproveOp(ID(first))), "b [b c] 2/4")
	for range 2 {
		w.want(w.send("b", WithdrawOp(ID(first))), "c [c] 1/4")
		w.finish()
	}
	// One that has a proposal open gets no second, so two organisations cannot heap them up.
	w.send("a", ProposeOp(w.draft(requestOps(3))))
	w.want(w.send("a", ApproveOp(ID(first))), "c [c a] 3/4")
	for range 2 {
		w.want(w.send("c", WithdrawOp(ID(first))), "c [] 0/4 withdrawn")
		w.finish()
	}
	w.refused(w.send("a", ApproveOp(ID(first))), ErrNotFound, "epoch 1")
	w.refused(w.send("b", WithdrawOp(ID(second))), ErrNotFound, "epoch 1")
	w.want(w.send("b", ProposeOp(second)), "b [b] 1/4")
	w.want(w.send("d", ProposeOp(first)), "d [d] 1/4")
}

// Whoever proposes a file first is its proposer, and that may be the organisation that it removes.
func TestAProposerCannotWipeOutTheApprovalsOfOthers(t *testing.T) {
	w := newWorld(t, trusting)
	next := w.draft(remove("d1"))
	for _, org := range []string{"a", "b", "c"} {
		w.send("d", ProposeOp(next))
		w.send(org, ProposeOp(next))
		w.send("d", WithdrawOp(ID(next)))
		if w.finish() != nil {
			return
		}
	}
	t.Fatal("a quorum has approved, and the epoch did not close")
}

func TestOtherProposalsLapseWithTheEpoch(t *testing.T) {
	w := newWorld(t, trusting)
	loser, winner := w.draft(requestOps(1)), w.draft(requestOps(2))
	w.send("d", ProposeOp(loser))
	for _, org := range []string{"a", "b", "c"} {
		w.send(org, ProposeOp(winner))
	}
	for _, op := range [][]byte{ApproveOp(ID(loser)), WithdrawOp(ID(loser)), ProposeOp(w.draft(requestOps(3)))} {
		w.refused(w.send("a", op), ErrStaleEpoch, "just closed epoch 1")
	}
	if w.finish().Limits.RequestOps != 2 || len(w.state().Proposals) != 0 {
		t.Errorf("state: %+v", w.state())
	}
	w.refused(w.send("a", ApproveOp(ID(loser))), ErrNotFound, "lapsed")
	w.refused(w.send("a", ProposeOp(loser)), ErrStaleEpoch, "epoch 3")
}

func TestAnOrganisationWithAQuorumAcceptsByProposing(t *testing.T) {
	file := founding()
	file.Validators = file.Validators[:2]
	w := worldOf(t, file, trusting)
	w.want(w.send("a", ProposeOp(w.draft(requestOps(1)))), "a [a] 2/2 accepted")
}

func TestAJoinerBecomesAValidatorWhenItSaysThatItIsReady(t *testing.T) {
	w := newWorld(t, trusting)
	w.change(follow(joiner("f1", "f"), joiner("g1", "g")))
	key := member("f1", "f").Key
	for name, result := range map[string][]byte{
		"a stranger": w.ready("stranger", 2), "two operations": w.Ready(key, [][]byte{ReadyOp(2), ReadyOp(2)}),
		"a list": w.Ready(key, [][]byte{ListOp()}), "a tail": w.Ready(key, [][]byte{append(ReadyOp(2), 0)}),
	} {
		if result != nil {
			t.Errorf("%s got a result", name)
		}
	}
	w.refused(w.ready("e1", 2), ErrForbidden, "joining")
	w.refused(w.ready("a1", 2), ErrForbidden, "joining")
	w.refused(w.ready("f1", 1), ErrStaleEpoch, "in epoch 2")
	for range 2 {
		w.want(w.ready("f1", 2), "f [] 0/0 accepted")
	}
	w.refused(w.ready("g1", 2), ErrStaleEpoch, "just closed")
	next := w.finish()
	if !reflect.DeepEqual(next.Validators[5], member("f1", "f")) || len(next.Followers) != 2 || next.Validate() != nil || next.Start.Addresses != next.Addresses() {
		t.Fatalf("entered %+v", next)
	}
	if w.want(w.ready("f1", 2), "f [] 0/0 accepted"); w.finish() != nil {
		t.Error("a repeat closed another epoch")
	}
	w.want(w.ready("g1", 3), "g [] 0/0 accepted")
}

func TestTheFoundingFilesHintsReachNothing(t *testing.T) {
	ours, theirs := founding(), founding()
	ours.Followers[0].Joining, theirs.Followers[0].Joining = true, true
	theirs.Validators[1].PeerAddress, theirs.Followers[0].ClientAddress, theirs.Validators[0].Possession = "proxy:1", "proxy:2", nil
	w, other := worldOf(t, ours, trusting), worldOf(t, theirs, trusting)
	if !bytes.Equal(w.send("a", ListOp()), other.send("a", ListOp())) || !bytes.Equal(written(t, w.Snapshot()), written(t, other.Snapshot())) || w.Size() != other.Size() {
		t.Error("two copies of one file gave two states")
	}
	if w.state().Cluster.Digest() != ours.Digest() || ours.Validators[0].PeerAddress == "" {
		t.Error("the listed file is another, or the caller's was changed")
	}
	w.refused(w.ready("e1", 1), ErrInvalid, "founding epoch")
	w.change(func(*chain.Cluster) {})
	w.want(w.ready("e1", 2), "e [] 0/0 accepted")
}

func TestResultsFitTheirRoom(t *testing.T) {
	file := founding()
	file.Validators = nil
	for i := range 10 {
		file.Validators = append(file.Validators, member(fmt.Sprint("v", i), fmt.Sprint(strings.Repeat("界", 60), i)))
	}
	w := worldOf(t, file, trusting)
	next := w.draft(requestOps(1))
	whole := len(w.send("a", ListOp()))
	w.room = 0
	for i, v := range file.Validators[:6] {
		if p := decoded[Proposal](t, w.send(v.Org, ProposeOp(next))); p.Votes != i+1 || i == 0 && len(p.Approvals) != 1 {
			t.Fatalf("got %+v", p)
		}
	}
	w.refused(w.send("a", ListOp()), ErrNoRoom, "bytes")
	w.room = whole + 2000
	if open := w.state().Proposals; len(open) != 1 || open[0].Next != nil || len(open[0].Approvals) != 6 {
		t.Errorf("open: %+v", open)
	}
}

func TestAHugeFoundingFileIsListedWithoutItsAgents(t *testing.T) {
	file := founding()
	for i := range 25_000 {
		file.Agents = append(file.Agents, chain.Agent{Name: fmt.Sprint("w", i), Org: "a", Role: chain.Worker, Key: make([]byte, 32)})
	}
	w := &world{Membership: New(file, nil, nil), t: t, room: 1 << 20}
	if c := w.state().Cluster; len(c.Agents) != 0 || len(c.Validators) != 5 {
		t.Errorf("%d agents and %d validators", len(c.Agents), len(c.Validators))
	}
}

func TestACaptureStaysAsItWas(t *testing.T) {
	w := newWorld(t, trusting)
	first, second := w.draft(requestOps(1)), w.draft(requestOps(2))
	w.send("b", ProposeOp(first))
	w.send("c", ProposeOp(first))
	w.send("d", ProposeOp(second))
	captured, want := w.Snapshot(), written(t, w.Snapshot())
	w.send("c", WithdrawOp(ID(first)))
	w.send("a", ApproveOp(ID(second)))
	w.send("b", WithdrawOp(ID(first)))
	w.change(rekey(0, "new"))
	if !bytes.Equal(written(t, captured), want) {
		t.Error("later operations changed the capture")
	}
}
