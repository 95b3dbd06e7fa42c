package memory

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/registry"
)

func TestGate(t *testing.T) {
	ours := &anchor.Frontier{Height: 10, Revision: 5, Writers: []anchor.Writer{
		{Name: "a", Head: anchor.Mark{Writer: anchor.Key{1}, Counter: 7}},
		{Name: "b", Head: anchor.Mark{Writer: anchor.Key{2}, Counter: 4110}, Fenced: true},
		{Name: "b", Head: anchor.Mark{Writer: anchor.Key{3}}, Epoch: 1},
	}}
	later := func(c *certificate) { c.Height, c.Revision = 11, 6 }
	for name, test := range map[string]struct {
		change func(*certificate)
		want   error
	}{
		"the same":                        {func(*certificate) {}, nil},
		"newer, with a fence to learn":    {func(c *certificate) { later(c); c.Writers[0].Fenced = true }, nil},
		"the same from a closed epoch":    {func(c *certificate) { c.epoch-- }, nil},
		"newer from a closed epoch":       {func(c *certificate) { later(c); c.epoch-- }, ErrStaleCertificate},
		"behind in height":                {func(c *certificate) { c.Height-- }, ErrStaleCertificate},
		"behind within a block":           {func(c *certificate) { c.Revision-- }, ErrStaleCertificate},
		"behind in a counter":             {func(c *certificate) { later(c); c.Writers[0].Head.Counter-- }, ErrStaleCertificate},
		"from before a writer joined":     {func(c *certificate) { c.Writers = c.Writers[:2] }, ErrStaleCertificate},
		"from before a fenced one joined": {func(c *certificate) { c.Writers = c.Writers[:1] }, ErrFenceEpochMismatch},
		"fenced shown active, and stale":  {func(c *certificate) { c.Height, c.epoch, c.Writers[1].Fenced = 1, 1, false }, ErrFenceEpochMismatch},
		"fenced shown active, and newer":  {func(c *certificate) { later(c); c.Writers[1].Fenced = false }, ErrFenceEpochMismatch},
		"a fence epoch behind":            {func(c *certificate) { later(c); c.Writers[2].Epoch-- }, ErrFenceEpochMismatch},
		"another key in an epoch":         {func(c *certificate) { later(c); c.Writers[2].Head.Writer[0]++ }, ErrFenceEpochMismatch},
		"a fence, yet no newer":           {func(c *certificate) { c.Writers[0].Fenced = true }, ErrFenceEpochMismatch},
		"a fenced head that moved":        {func(c *certificate) { later(c); c.Writers[1].Head.Counter++ }, ErrFenceEpochMismatch},
		"another head at one counter":     {func(c *certificate) { later(c); c.Writers[0].Head.Hash[0]++ }, ErrFenceEpochMismatch},
		"another shard":                   {func(c *certificate) { c.ID[0]++ }, ErrWrongShard},
	} {
		c := &certificate{Frontier: new(*ours), epoch: 2}
		c.Writers = slices.Clone(c.Writers)
		test.change(c)
		if err := gate(ours, 2, c); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, want %v", name, err, test.want)
		}
	}
	if err := gate(ours, 2, nil); !errors.Is(err, ErrUnprovableFreshness) {
		t.Errorf("no certificate: got %v", err)
	}
	if ours.Writers = ours.Writers[:1]; gate(ours, 2, nil) != nil {
		t.Error("a shard without a fence asks for a certificate")
	}
}

func TestAResyncCuresAStaleCertificate(t *testing.T) {
	w := newWorld(t)
	a, b, _ := three(w)
	a.put("x", "1")
	b.put("y", "2")
	b.sync()
	w.want(b.Merge(a.everything()), ErrStaleCertificate)
	b.sees("x", "")
	b.pull(a)
	b.sees("x", "1")
}

func TestTheGateJudgesAtTheMomentOfTheJoin(t *testing.T) {
	w := newWorld(t)
	a, b, _ := three(w)
	a.put("x", "by the thief")
	checked := must(verifyBundle(b.state.trust, w.id, a.everything()))(t)
	w.rekey("a")
	b.sync()
	w.want(b.state.merge(checked), ErrFenceEpochMismatch)
}

func TestASyncThatAMergeOvertakesRaisesNoAlarm(t *testing.T) {
	w := newWorld(t)
	_, b, c := three(w)
	b.put("x", "1")
	b.agent.during = func() {
		w.rekey("a")
		c.sync()
		b.pull(c)
	}
	b.sync()
}

func TestOnlyAFrontiersReceiptIsACertificate(t *testing.T) {
	w := newWorld(t)
	a := w.open("a")
	for _, op := range [][]byte{registry.WhoAmIOp(), anchor.ReadOp("missing")} {
		w.want(a.Merge(w.bundle(must(w.commit(w.key("a"), op).MarshalBinary())(t))), qc.ErrInvalid)
	}
}

func TestNoChangedByteOfABundleIsBelieved(t *testing.T) {
	w := modelWorld(t)
	a, b := w.node("a"), w.node("b")
	w.check(a.pull(b))
	w.check(a.write(a.key, "x", []byte("1")))
	w.check(b.pull(a))
	w.check(b.write(b.key, "x", []byte("2")))
	w.check(b.sync())
	bundle := b.export(new(summary))
	genuine := must(verifyBundle(w.inForce(), w.id, bundle))(t)
	for i := range bundle {
		changed := slices.Clone(bundle)
		changed[i] ^= 1
		if v, err := verifyBundle(w.inForce(), w.id, changed); err == nil && !reflect.DeepEqual(v, genuine) {
			t.Fatalf("byte %d of %d went unnoticed", i, len(bundle))
		}
	}
}

func TestReplicasFollowTheValidatorsEpochs(t *testing.T) {
	w := newWorld(t)
	a, b, c := three(w)
	c.put("y", "from before")
	w.nextEpoch()
	a.put("x", "1")
	a.sync()
	w.check(a.Merge(w.fresh()))
	b.pull(a) // which hands it the handover
	b = b.reopen("b")
	b.sees("x", "1")

	// The keys of the closed epoch sign a frontier that is newer than b's.
	closed := w.nextEpoch()
	b.sync()
	a.put("x", "2")
	a.sync()
	current := w.signing
	w.signing = closed
	fresh := must(w.commit(w.key("a"), anchor.ReadOp(shard)).MarshalBinary())(t)
	w.signing = current
	w.want(b.Merge(w.bundle(fresh, a.state.writers[0].entries[1])), ErrStaleCertificate)
	b.sees("x", "1")

	// A peer two epochs behind is stale, cannot verify what comes without handovers, and catches up with them.
	w.want(b.Merge(must(c.Export(b.Summary()))(t)), ErrStaleCertificate)
	w.want(c.Merge(w.fresh()), ErrUnprovableFreshness)
	c.pull(a)
	b.pull(c)
	b.sees("x", "2")
	b.sees("y", "from before")

	w.nextEpoch()
	forged := *w.lineage[3]
	forged.Signature = w.lineage[2].Signature
	_, err := b.state.trust.follow(append(w.lineage[:3:3], &forged))
	w.want(err, qc.ErrInvalid)
}

func TestAFenceIsReportedHoweverOldTheValidators(t *testing.T) {
	w := newWorld(t)
	a, b, _ := three(w)
	a.put("x", "by the thief")
	w.rekey("a")
	w.nextEpoch()
	w.nextEpoch()
	b.sync()
	w.want(b.Merge(a.everything()), ErrFenceEpochMismatch)
}

func TestWhatCannotBeVerifiedNeverPassesTheGate(t *testing.T) {
	w := newWorld(t)
	a, b, _ := three(w)
	a.put("x", "1")
	w.nextEpoch()
	w.nextEpoch()
	b.sync() // to the same frontier as a's
	w.want(b.Merge(a.everything()), ErrStaleCertificate)
}
