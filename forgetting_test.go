package hotgraph_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func (net *testNet) signs(i int) {
	net.t.Helper()
	eventually(net.t, net.name(i)+" signs", func() bool { return net.status(i).Signing })
}

func (net *testNet) wantNoEvidence() {
	net.t.Helper()
	for i, node := range net.Nodes {
		if node != nil && len(net.status(i).Culprits) > 0 {
			net.t.Errorf("%s accuses %v", net.name(i), net.status(i).Culprits)
		}
	}
}

func TestOneThatHasForgottenVotesOnlyOnceThatIsSafe(t *testing.T) {
	t.Parallel()
	for name, forget := range map[string]func(t *testing.T, folder, older string){
		"deleted data": func(t *testing.T, folder, _ string) { remove(t, filepath.Join(folder, "data")) },
		"older data": func(t *testing.T, folder, older string) {
			copyFolder(t, filepath.Join(older, "data"), filepath.Join(folder, "data"))
		},
		"no mark":                   func(t *testing.T, folder, _ string) { remove(t, filepath.Join(folder, "signing.mark")) },
		"the whole folder put back": func(t *testing.T, folder, older string) { copyFolder(t, older, folder) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			net, older := start(t, 4, nil), t.TempDir()
			submit(t, net.embedded(3), "first")
			net.stop(3)
			copyFolder(t, net.folder(3), older)
			net.restart(3)
			net.stop(0)
			submit(t, net.embedded(3), "second") // which needs its vote
			net.stop(3)
			forget(t, net.folder(3), older)

			for range 2 { // a restart must not make it forget that it forgot
				net.restart(3)
				eventually(t, "it says so", func() bool { return strings.Contains(net.status(3).Problem, "may have forgotten what it signed") })
			}
			_ = failsWith(t, net.embedded(1), "")
			if s := net.status(3); s.Signing || s.Ready {
				t.Fatalf("without a quorum of others it stands at %+v", s)
			}

			net.restart(0)
			net.signs(3)
			net.stop(1)
			submit(t, net.embedded(3), "third")
			net.wantWhole(3, "second", len(diamond))
			net.wantNoEvidence()
		})
	}
}

func TestWhereNoneMayLieOnePeerIsWitnessEnough(t *testing.T) {
	t.Parallel()
	for n := 2; n <= 3; n++ {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			net := start(t, n, nil)
			submit(t, net.embedded(0), "first")
			net.stop(1)
			remove(t, filepath.Join(net.folder(1), "data"))
			net.restart(1)
			net.logs(1, "may have forgotten")
			submit(t, net.embedded(1), "second")
			net.wantWhole(1, "first", len(diamond))
			net.wantNoEvidence()
		})
	}
}

func TestALoneValidatorThatHasForgottenSaysWhatToDo(t *testing.T) {
	t.Parallel()
	net := start(t, 1, nil)
	submit(t, net.embedded(0), "first")
	net.stop(0)
	remove(t, filepath.Join(net.folder(0), "data"))
	net.restart(0)
	_ = failsWith(t, net.embedded(0), "hsnode recover")
}
