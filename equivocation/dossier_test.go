package equivocation

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
)

func doubleSigned(c *chaintest.Cluster, signer int, kind qc.Kind) *Evidence {
	return &Evidence{c.Sign(signer, statement(kind, 5, 1)), c.Sign(signer, statement(kind, 5, 2))}
}

func sameViewFork(c *chaintest.Cluster) *Fork {
	return &Fork{A: c.Certify(statement(qc.Vote, 5, 1), 0, 2, 3), B: c.Certify(statement(qc.Vote, 5, 2), 1, 2, 3)}
}

// branchFork needs its path: a QC two blocks up a rival of a final block.
func branchFork(c *chaintest.Cluster) *Fork {
	final, rival := c.Child(c.Genesis(), 1), c.Child(c.Genesis(), 2)
	tip := c.Child(rival, 3)
	return &Fork{A: c.Commit(final), B: c.QC(tip), Blocks: chain.Blocks{tip}}
}

func dossierText(t *testing.T, c *chaintest.Cluster, fork *Fork) string {
	text, err := json.Marshal(NewDossier(chain.Lineage{{Next: c.File}}, []*Evidence{doubleSigned(c, liar, qc.Vote), doubleSigned(c, 2, qc.Proposal)}, fork))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func verifyText(c *chaintest.Cluster, text string) error {
	d, err := ParseDossier([]byte(text))
	if err != nil {
		return err
	}
	return d.Verify(chain.Lineage{{Next: c.File}}, c.Set)
}

func TestAlteringAnyPartOfADossierIsNoticed(t *testing.T) {
	for _, fork := range []*Fork{sameViewFork(cluster), branchFork(cluster)} {
		text := dossierText(t, cluster, fork)
		if err := verifyText(cluster, text); err != nil {
			t.Fatal(err)
		}
		for i := range text {
			other := "0"
			if text[i] == '0' {
				other = "1"
			}
			if verifyText(cluster, text[:i]+other+text[i+1:]) == nil {
				t.Errorf("byte %d was altered unnoticed, after %s", i, text[max(0, i-40):i])
			}
		}
	}
}

func TestADossierShowsNothingButWhatWasVerified(t *testing.T) {
	c := chaintest.Real(4)
	text := dossierText(t, c, sameViewFork(c))
	if err := verifyText(c, text); err != nil {
		t.Fatal(err)
	}
	block := regexp.MustCompile(`"[0-9a-f]{64}"\],"shares"`).FindString(text)
	for _, edit := range [][2]string{
		{`"culprit":"node3"`, `"culprit":"node0"`},
		{`"culprit":"node3"`, `"culprit":"node0","culprit":"node3"`},
		{`"culprit":"node3"`, `"culprit":"node0","Culprit":"node3"`},
		{`"kind":"vote"`, `"kind":"commit vote"`},
		{`"kind":"vote"`, `"kind":"vote","accomplice":"node0"`},
		{`["node2","node3"]`, `["node1","node2","node3"]`},
		{`["node2","node3"]`, `["node3"]`},
		{block, strings.Replace(block, "]", `,"`+strings.Repeat("0", 64)+`"]`, 1)},
	} {
		if verifyText(c, strings.Replace(text, edit[0], edit[1], 1)) == nil {
			t.Errorf("accepted %s for %s", edit[1], edit[0])
		}
	}
	if verifyText(chaintest.Real(5), text) == nil {
		t.Error("accepted under other validators")
	}
	flood := NewDossier(chain.Lineage{{Next: c.File}}, slices.Repeat([]*Evidence{doubleSigned(c, liar, qc.Vote)}, 13), nil)
	if err := flood.Verify(chain.Lineage{{Next: c.File}}, c.Set); err == nil || !strings.Contains(err.Error(), "limit of 12") {
		t.Errorf("got %v", err)
	}
}

func TestMergeKeepsOneChargeOfAKindAndTheForkThatNamesMost(t *testing.T) {
	votes, commits := doubleSigned(cluster, liar, qc.Vote), doubleSigned(cluster, liar, qc.CommitVote)
	all := NewDossier(chain.Lineage{{Next: cluster.File}}, []*Evidence{votes}, nil)
	for _, fork := range []*Fork{branchFork(cluster), sameViewFork(cluster), branchFork(cluster), nil} {
		all.Merge(NewDossier(chain.Lineage{{Next: cluster.File}}, []*Evidence{commits, votes}, fork))
	}
	if err := all.Verify(chain.Lineage{{Next: cluster.File}}, cluster.Set); err != nil || len(all.Evidence) != 2 || len(all.Fork.DoubleSigners) != 2 {
		t.Errorf("got %+v, %v", all, err)
	}
}
