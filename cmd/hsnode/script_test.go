package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hotgraph/hotgraph/internal/home"
	"github.com/hotgraph/hotgraph/internal/localnet"
)

// raceOptions spare each process the second that the race detector sleeps at exit.
const raceOptions = "atexit_sleep_ms=0"

// TestMain puts this binary on the PATH as hsnode, so all tests run it as a process of its own.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"hsnode": main}) }

func TestScripts(t *testing.T) {
	t.Parallel()
	examples, err := filepath.Abs("../../examples")
	must(t, err)
	var nets sync.Map // of each script that has started one
	// onValidators makes a command that takes validators' numbers.
	onValidators := func(do func(*localnet.Net, int) error) func(*testscript.TestScript, bool, []string) {
		return func(ts *testscript.TestScript, _ bool, args []string) {
			net, _ := nets.Load(ts)
			for _, arg := range args {
				i, err := strconv.Atoi(arg)
				ts.Check(err)
				ts.Check(do(net.(*localnet.Net), i))
			}
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			env.Setenv("GORACE", raceOptions)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// cluster starts four validators in $WORK/net, and points hsnode at them.
			"cluster": func(ts *testscript.TestScript, _ bool, _ []string) {
				net, err := localnet.Create(t.Context(), ts.MkAbs("net"), 4, nil, nil)
				ts.Check(err)
				nets.Store(ts, net)
				ts.Defer(func() { net.Close() })
				ts.Check(net.Connected(t.Context()))
				ts.Setenv(clusterVariable, filepath.Join(net.Dir, home.ClusterFile))
				ts.Setenv(keyVariable, filepath.Join(net.Dir, home.AdminKeyFile))
			},
			"down": onValidators((*localnet.Net).Stop),
			"up":   onValidators(func(net *localnet.Net, i int) error { return net.Start(t.Context(), i) }),
			// settled waits until all validators have applied the same blocks, so that any one's word is fresh.
			"settled": func(ts *testscript.TestScript, _ bool, _ []string) {
				net, _ := nets.Load(ts)
				for !level(t.Context(), net.(*localnet.Net)) {
					time.Sleep(time.Millisecond)
				}
			},
			// exits STATUS PROGRAM ARG... requires exactly that exit status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				status, err := 0, ts.Exec(args[1], args[2:]...)
				if exit, ok := errors.AsType[*exec.ExitError](err); ok {
					status, err = exit.ExitCode(), nil
				}
				if ts.Check(err); strconv.Itoa(status) != args[0] {
					ts.Fatalf("exit status %d, want %s", status, args[0])
				}
			},
			// capture NAME PATTERN sets a variable to the pattern's group in the last standard output.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("no match for %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
			// alter FROM TO OLD NEW copies a file, with a pattern replaced.
			"alter": func(ts *testscript.TestScript, _ bool, args []string) {
				text := ts.ReadFile(args[0])
				altered := regexp.MustCompile(args[2]).ReplaceAllString(text, args[3])
				if altered == text {
					ts.Fatalf("%s alters nothing", args[2])
				}
				ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(altered), 0o600))
			},
		},
	})
}

func level(ctx context.Context, net *localnet.Net) bool {
	heights := map[uint64]bool{}
	for _, node := range net.Nodes {
		heights[node.Client(net.Admin).Status(ctx)[0].Height] = true
	}
	return len(heights) == 1
}
