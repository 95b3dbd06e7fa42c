package mutant

// A mutant is a broken rule set.
type mutant struct {
	name    string
	patches []patch
}

// A patch replaces text that occurs exactly once in a file. In the new text,
// ON is true when the mutant is switched on, and nothing may change when it is not.
type patch struct{ file, old, new string }

// before puts a statement, which runs only in the mutant, in front of some text.
func before(file, text, statement string) patch {
	return patch{file, text, "if ON {\n" + statement + "\n}\n" + text}
}

// unless makes a condition false in the mutant.
func unless(file, condition string) patch {
	return patch{file, condition, "(!ON && " + condition + ")"}
}

// always makes a condition true in the mutant.
func always(file, condition string) patch { return patch{file, condition, "(ON || " + condition + ")"} }

const (
	rules     = "consensus/rules.go"
	core      = "consensus/core.go"
	voting    = "internal/replica/voting.go"
	epoch     = "internal/replica/epoch.go"
	memory    = "internal/replica/memory.go"
	snapshots = "internal/replica/snapshots.go"
	transfer  = "internal/replica/transfer.go"
)

var mutants = []mutant{
	{"quorum one too small", []patch{
		before("qc/set.go", "return Quorum(s.Size())", "return max(1, Quorum(s.Size())-1)"),
	}},
	{"voting twice", []patch{
		{rules, "view <= r.Voted", "view <= r.Voted && !(ON && view == r.Voted && view > r.TimedOut)"},
		{voting, "held.Block.View >= view", "held.Block.View >= view && !(ON && held.Block.View == view)"},
		{voting, "r.core.State().Voted < r.view", `(r.core.State().Voted < r.view ||
			ON && r.core.State().TimedOut < r.view && r.core.State().Vote.Hash != p.Block.Hash)`},
	}},
	{"commit vote after timeout", []patch{unless(rules, "r.HighQC.View <= r.TimedOut")}},
	{"S1 ignoring the TC", []patch{always(rules, "parent.View >= tc.HighView()")}},
	{"voted lost on restart", []patch{{core, "state = *saved", "state = *saved\nif ON {\nstate.Voted, state.Vote = 0, nil\n}"}}},
	{"highQC lost on restart", []patch{{core, "state = *saved", "state = *saved\nif ON {\nstate.HighQC = set.Genesis(qc.Vote)\n}"}}},
	{"sending before saving", []patch{before(voting, "r.signed[kind] = m", "r.sendEarly(Everyone, m)")}},
	{"finality on a bare QC", []patch{{"applier/applier.go", "case c.Kind == qc.CommitVote:", "case ON || c.Kind == qc.CommitVote:"}}},
	{"applying before the parent", []patch{
		before("internal/replica/finality.go", "blocks := r.applier.Committed()",
			`if branch, whole := r.tree.Branch(r.applier.HighCommit().Hash); !whole && len(branch) > 0 {
	batches, _ := r.pool.collect(branch[0])
	r.fx.Apply = append(r.fx.Apply, Final{Block: branch[0], Batches: batches})
}`),
	}},
	{"epoch left out of signed bytes", []patch{
		before("qc/set.go", "return st.append(append(st.Kind.Prefix(s.Cluster), s.Digest[:]...))", "st.Epoch = 0\nreturn st.append(st.Kind.Prefix(s.Cluster))"),
	}},
	{"a bitmap trusted unverified", []patch{unless("qc/set.go", "!s.VerifyAggregate(groups, signature)")}},
	{"a repeated request run twice", []patch{{"internal/ledger/run.go", "first != nil", "first != nil && !ON"}}},
	{"timeouts hiding their QC", []patch{
		before(rules, "return r.sign(qc.Statement{Kind: qc.Timeout, View: view, HighView: r.HighQC.View}), nil",
			"return r.sign(qc.Statement{Kind: qc.Timeout, View: view}), nil"),
	}},
	{"voting without storing the block", []patch{{voting, "r.save(block)", "if !ON {\nr.save(block)\n}"}}},
	{"a block's time unchecked", []patch{unless(rules, "block.Time > b.Now.Add(time.Duration(r.limits.Drift)).UnixNano()")}},
	{"a fork taken on trust", []patch{before("equivocation/fork.go", "if err := set.Verify(f.A, f.A.Kind); err != nil {", "return nil")}},
	{"results that differ between validators", []patch{
		{"internal/ledger/ledger.go", "type Ledger struct {", "var blocksApplied int\n\ntype Ledger struct {"},
		before("internal/ledger/ledger.go", "return l.history.Append(block, outcomes)", "if blocksApplied++; blocksApplied%50 == 0 {\noutcomes = nil\n}"),
	}},
	{"a receipt with the wrong path", []patch{before("chain/tree.go", "path := make(Hashes, len(proof))", "proof = proof[:len(proof)/2]")}},
	{"a hold that no commit settles", []patch{
		before("equivocation/holds.go", "h.settled = max(h.settled, view)", "return"),
		unless("internal/replica/leading.go", "len(r.holds.List()) > 0"),
	}},
	{"open batches lost on restart", []patch{
		{"internal/replica/recover.go", "r.pool.held[batch.Digest].stored = true", `r.pool.held[batch.Digest].stored = true
if ON {
r.pool.remove(r.pool.held[batch.Digest])
r.save(DropBatch(batch.Digest))
}`},
	}},
	{"evidence taken on trust", []patch{before("equivocation/evidence.go", "if err := set.VerifyShare(e.B); err != nil {", "return nil")}},
	{"a void block applied", []patch{
		{"internal/ledger/ledger.go", "case block.Epoch < l.cluster.Epoch:", "case ON && block.Epoch < l.cluster.Epoch:\nreturn Result{Record: l.runBlock(block, batches)}, nil\ncase block.Epoch < l.cluster.Epoch:"},
	}},
	{"a handover taken on trust", []patch{before("chain/handover.go", "if err := set.Verify(certificate, qc.Closing); err != nil {", "return nil")}},
	{"requests dropped at an epoch's end", []patch{before(epoch, "r.retake(requests)", "requests = nil")}},
	{"an epoch closed before its last block is stored", []patch{unless("internal/replica/finality.go", "mayClose(final)")}},
	{"a closed epoch's blocks unverified", []patch{unless("internal/replica/backfill.go", "b.Hash != hash")}},
	{"a chunk unverified", []patch{unless(transfer, "t.manifest.Check(m.Index, m.Data) != nil")}},
	{"a manifest unverified", []patch{unless(transfer, "m.Digest() != t.Digest")}},
	{"a snapshot believed from one validator", []patch{always(snapshots, "s.tally.Count(share.Statement) > r.Set.Faulty()")}},
	{"pruning without attestation", []patch{always(snapshots, "snapshot.Certificate != nil")}},
	{"a snapshot attested before its block is reported", []patch{always(snapshots, "snapshot.Height <= r.applied")}},
	{"signing although lost", []patch{{"internal/replica/recover.go", "lost: saved.Lost", "lost: saved.Lost && !ON"}, {memory, "if ours && ", "if !ON && ours && "}}},
	{"resuming with no bar", []patch{before(memory, "r.core.Bar(view)", "view = 0")}},
	{"resuming without an errand", []patch{before(memory, "return e.view, e.view > 0", "return r.view, true")}},
	{"a witness taken on trust", []patch{before(memory, "return r.Set.VerifyShare(last)", "return nil")}},
}
