package main

import (
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/hotgraphtest"
	"github.com/hotgraph/hotgraph/internal/home"
)

type echo struct{ chain.MachineDefaults }

func (echo) Apply(_ chain.Call, op []byte) []byte { return op }
func (echo) Snapshot() io.WriterTo                { return strings.NewReader("") }
func (echo) Restore(io.Reader) error              { return nil }

func TestAClusterWithAMachineOfItsOwnIsManagedAsAnyOther(t *testing.T) {
	heavy(t)
	create := func() chain.Machine { return echo{} }
	cluster := hotgraphtest.New(t, hotgraphtest.Config{
		Validators: 1, Machine: "echo/1", Machines: map[string]func() chain.Machine{"echo/1": create, "echo/2": create},
	})
	s := newSite(t)
	hsnode := func(args ...string) *process {
		return s.hsnode(append(args, "--cluster", filepath.Join(cluster.Dir(), home.ClusterFile), "--key", filepath.Join(cluster.Dir(), home.AdminKeyFile))...)
	}
	hsnode("agent", "add", "w", "--out", "w.key").exits(exitDone)
	hsnode("status").exits(exitDone)
	hsnode("member", "set", "--machine", "echo/2").exits(exitDone)
	hsnode("get", "g").exits(exitFailed).says(`runs state machine "echo/2", which has no task graphs`)

	receipt, err := cluster.Client().Prove(t.Context(), []byte("\x01hello\x1b"))
	must(t, err)
	text, err := json.Marshal(receipt)
	must(t, err)
	s.write("receipt.json", string(text))
	hsnode("verify", "receipt.json").exits(exitDone).prints(`state machine echo/2 answered "\x01hello\x1b"`)
}
