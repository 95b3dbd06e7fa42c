package recovery

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/qc"
)

var (
	four     = chaintest.Real(4)
	blocks   = four.Chain(20) // by height
	machines = ledger.Only(graph.New)
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error that says %q", err, text)
	}
}

// upTo finalises the first blocks under one certificate.
func upTo(height int) replica.Finalise {
	return replica.Finalise{Blocks: blocks[1 : height+1], Commit: four.Commit(blocks[height])}
}

// open writes a member's data, and opens it. A snapshot among the writes is first made, with the certificate that certify gives it.
func open(t *testing.T, writes ...replica.Write) (*Source, error) {
	t.Helper()
	folder := &home.Validator{Dir: t.TempDir(), Cluster: four.File}
	disk, err := store.Open(folder.Dir, four.File.ID)
	check(t, err)
	for _, w := range append([]replica.Write{&chain.Handover{Next: four.File}}, writes...) {
		if s, ok := w.(snapshotAt); ok {
			w = s.write(t, disk)
		}
		check(t, disk.Write([]replica.Write{w}))
	}
	check(t, disk.Close())
	source, err := Open(folder, machines)
	if err == nil {
		t.Cleanup(func() { source.Close() })
	}
	return source, err
}

type snapshotAt struct {
	height  uint64
	signers []int // none for a snapshot that was fetched
}

func (s snapshotAt) write(t *testing.T, disk *store.Store) replica.Snapshot {
	l, err := ledger.New(four.File, machines)
	check(t, err)
	for _, block := range blocks[1 : s.height+1] {
		_, err := l.Apply(block, nil)
		check(t, err)
	}
	written, err := disk.WriteSnapshot(s.height, l.Snapshot())
	if check(t, err); s.signers != nil {
		written.Certificate = four.Certify(qc.Statement{Kind: qc.Snapshot, Epoch: 1, Height: s.height, Hash: written.Digest}, s.signers...)
	}
	return written
}

func choose(t *testing.T, height uint64, writes ...replica.Write) (*State, error) {
	t.Helper()
	source, err := open(t, writes...)
	if err != nil {
		return nil, err
	}
	return source.Choose(t.Context(), height, nil)
}

var quorum = []int{0, 1, 2}

func TestTheFileDependsOnlyOnStateAndMembers(t *testing.T) {
	digests := map[qc.Hash]bool{}
	for i, data := range [][]replica.Write{
		{upTo(12)}, {upTo(20)}, {upTo(20), snapshotAt{12, quorum}}, {upTo(20), snapshotAt{5, quorum}, snapshotAt{15, quorum}}, {snapshotAt{12, nil}},
	} {
		state, err := choose(t, 12, data...)
		check(t, err)
		keep, file := []string{"node0", "node2", "node0"}[i%2:], *four.File
		file.Validators = slices.Clone(file.Validators)
		file.Validators[0].PeerAddress = strings.Repeat("h", i+1) + ":1"
		state.source.folder.Cluster = &file
		cluster, err := state.Found(keep, nil)
		check(t, err)
		if digests[cluster.Digest()] = true; cluster.Start.Block != blocks[12].Hash || cluster.Validators[0].PeerAddress != file.Validators[0].PeerAddress {
			t.Errorf("data %d: got %+v", i, cluster)
		}
		if noted := strings.Contains(strings.Join(state.source.Notes, " "), "has no certificate"); noted != (i == 4) {
			t.Errorf("data %d: got %q", i, state.source.Notes)
		}
	}
	if len(digests) != 1 {
		t.Errorf("%d different clusters", len(digests))
	}
}

func TestWhatNoQuorumVouchesForIsRefused(t *testing.T) {
	_, handover := four.Rekeyed(func(next *chain.Cluster) { next.Start.Height, next.Start.Block = 3, blocks[3].Hash }, 0)
	forged := *handover
	forged.Signature = four.Commit(blocks[3]).Signature
	for want, data := range map[string][]replica.Write{
		"commit vote certificate":  {replica.Finalise{Blocks: blocks[1:4], Commit: four.Certify(blocks[3].Statement(qc.CommitVote), 0, 1)}},
		"is for something else":    {replica.Finalise{Blocks: blocks[1:4], Commit: four.Commit(chaintest.Rival(blocks[3]))}},
		"does not extend":          {replica.Finalise{Blocks: chain.Blocks{blocks[1], chaintest.Rival(blocks[2]), blocks[3]}, Commit: four.Commit(blocks[3])}},
		"snapshot attestation":     {upTo(3), snapshotAt{2, []int{0, 1}}},
		"handover to epoch 2":      {upTo(3), &forged},
		"does not lead to epoch 2": {upTo(3), handover},
		"no final block":           {},
	} {
		_, err := choose(t, 0, data...)
		wantError(t, err, want)
	}
	// The blocks above the chosen one vouch for it.
	_, err := choose(t, 2, replica.Finalise{Blocks: chain.Blocks{blocks[1], chaintest.Rival(blocks[2]), blocks[3]}, Commit: four.Commit(blocks[3])})
	wantError(t, err, "does not extend")
}

func TestASurveyListsTheEndsAndTheSnapshots(t *testing.T) {
	source, err := open(t, upTo(20), snapshotAt{3, quorum}, snapshotAt{7, quorum})
	check(t, err)
	survey, err := source.Survey(t.Context(), 10)
	check(t, err)
	var heights []uint64
	for _, p := range survey.Points {
		heights = append(heights, p.Height)
	}
	if want := []uint64{3, 7, 10, 13, 14, 15, 16, 17, 18, 19, 20}; !slices.Equal(heights, want) || survey.Forked {
		t.Errorf("got %v, want %v", heights, want)
	}
	for _, height := range []uint64{2, 21} {
		_, err = source.Choose(t.Context(), height, nil)
		wantError(t, err, "heights 3 to 20")
	}
}

func TestAfterAForkAHeightMustBeChosen(t *testing.T) {
	rival := chaintest.Rival(blocks[4])
	child := four.Child(rival, 9)
	for undisputed, fork := range map[uint64]*equivocation.Fork{
		3: {A: four.Commit(blocks[5]), B: four.QC(child), Blocks: chain.Blocks{child, rival}},
		4: {A: four.Commit(blocks[5]), B: four.Commit(chaintest.Rival(blocks[5]))},
		6: {A: four.QC(blocks[7]), B: four.QC(chaintest.Rival(blocks[7]))},
	} {
		source, err := open(t, upTo(6), fork)
		check(t, err)
		if _, err := source.Choose(t.Context(), 0, nil); !errors.Is(err, ErrForked) {
			t.Errorf("got %v", err)
		}
		if survey, err := source.Survey(t.Context(), 0); err != nil || !survey.Forked || survey.Undisputed != undisputed {
			t.Errorf("got %+v, %v, want height %d", survey, err, undisputed)
		}
		state, err := source.Choose(t.Context(), 5, nil)
		check(t, err)
		_, err = state.Found([]string{"node0"}, nil)
		notes := strings.Join(source.Notes, " ")
		if check(t, err); strings.Contains(notes, "takes one side") != (undisputed < 5) || strings.Contains(notes, "node0 has signed twice") != (undisputed > 3) {
			t.Errorf("height %d: got %q", undisputed, notes)
		}
	}
}

func TestAReceiptOfTheOtherSideIsRefused(t *testing.T) {
	var history chain.History
	record := history.Append(chaintest.Rival(blocks[1]), []chain.Outcome{{Status: chain.Ran}})
	statement := history.Statement()
	statement.Epoch = 1
	receipt, err := history.Prove(four.Set, record, 0, four.Certify(statement))
	check(t, err)
	source, err := open(t, upTo(3))
	check(t, err)
	_, err = source.Choose(t.Context(), 0, receipt)
	wantError(t, err, "another side of a fork")
	_, err = source.Choose(t.Context(), 2, receipt)
	wantError(t, err, "attests height 1, not 2")
}

func TestCardsAreFittedToTheState(t *testing.T) {
	newCard := func(name, org string, seed byte) *card.Card {
		address := string(rune('a'+seed)) + ".example:"
		c, err := card.New(card.Details{Name: name, Org: org, PeerAddress: address + "1", ClientAddress: address + "2"},
			qc.NewSecretKey([32]byte{0xca, seed}), chaintest.AgentKey("admin of "+org))
		check(t, err)
		return c
	}
	state, err := choose(t, 0, upTo(3))
	check(t, err)
	cluster, err := state.Found([]string{"node3"}, []*card.Card{newCard("node0", "org0", 1), newCard("new", "neworg", 2)})
	check(t, err)
	if v, a := cluster.Validators, cluster.Agents; len(v) != 3 || v[0].Fence != 0 || v[1].Fence != 1 || len(a) != 1 || a[0].Org != "neworg" {
		t.Errorf("got %+v", cluster)
	}
	_, err = state.Found(nil, []*card.Card{newCard("node0", "org1", 1)})
	wantError(t, err, `belongs to "org0"`)
	_, err = state.Found([]string{"node0"}, []*card.Card{newCard("node0", "org0", 1)})
	wantError(t, err, "listed twice")
	_, err = state.Found([]string{"nobody"}, nil)
	wantError(t, err, "node0, node1, node2, node3")
	_, err = state.Found(nil, nil)
	wantError(t, err, "no validator")
}
