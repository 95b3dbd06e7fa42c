package memdisk_test

import (
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/internal/memdisk"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

// The tests of package store hold a Disk against the store. These cover what only a Disk does.

func finalise(height, view uint64) replica.Finalise {
	return replica.Finalise{Blocks: chain.Blocks{chain.Block{Height: height, View: view}.Seal()}, Commit: new(qc.Certificate)}
}

func write(t *testing.T, d *memdisk.Disk, writes ...replica.Write) {
	t.Helper()
	if err := d.Write(writes); err != nil {
		t.Fatal(err)
	}
}

func wantView(t *testing.T, d *memdisk.Disk, height, view uint64) {
	t.Helper()
	if b, _, _ := d.Final(height); b == nil || b.View != view {
		t.Fatalf("height %d is %v, want view %d", height, b, view)
	}
}

func TestClonesPart(t *testing.T) {
	d := new(memdisk.Disk)
	write(t, d, finalise(1, 1), finalise(2, 2), finalise(3, 3))
	clone := d.Clone()
	write(t, d, finalise(4, 4))
	write(t, clone, finalise(4, 5))
	wantView(t, d, 4, 4)
	wantView(t, clone, 4, 5)
}

func TestBrokenContractChangesNothing(t *testing.T) {
	d := new(memdisk.Disk)
	write(t, d, finalise(1, 1), finalise(2, 2), &consensus.State{Voted: 2})
	next := &chain.Handover{Next: &chain.Cluster{Epoch: 2, Start: chain.Start{Height: 1}}}
	for words, writes := range map[string][]replica.Write{
		"go back":              {&consensus.State{Voted: 1}},
		"has no file":          {replica.Snapshot{Height: 1}},
		"appended to a log of": {next, finalise(2, 9), finalise(4, 10)},
	} {
		if err := d.Write(writes); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error that says %q", err, words)
		}
		wantView(t, d, 2, 2)
	}
	write(t, d, next, &consensus.State{Voted: 1}) // views start again with the epoch
}
