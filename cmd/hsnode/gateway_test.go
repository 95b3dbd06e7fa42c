package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/doctest"
)

// needPrograms skips a test on a machine that lacks them. .ci/run installs them.
func needPrograms(t *testing.T, names ...string) {
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			t.Skipf("it needs %s", name)
		}
	}
}

// gateway starts one on a free port, and returns its address.
func (s *site) gateway(flags ...string) (*process, string) {
	p := s.hsnode(append([]string{"gateway", "--listen", "127.0.0.1:0", "--json"}, flags...)...)
	eventually(s.t, "the gateway listens", func() bool { return p.done() || strings.HasSuffix(p.stdout.String(), "\n") })
	var r gatewayReport
	p.decode(&r)
	return p, strings.TrimPrefix(r.URL, "http://")
}

func TestTheGatewaysWalkthrough(t *testing.T) {
	t.Parallel()
	needPrograms(t, "bash", "curl", "jq")
	s := newSite(t)
	s.startInProcess(4)
	gateway, address := s.gateway()
	walkthrough := doctest.Load(t, "../../docs/http.md").In("console")
	if !strings.Contains(fmt.Sprint(walkthrough), "127.0.0.1:7400") {
		t.Fatalf("the walkthrough does not call the gateway: %v", walkthrough)
	}
	doctest.Shell{Dir: s.dir, Env: s.environment(), Rewrite: strings.NewReplacer("127.0.0.1:7400", address, "devnet/", "net/").Replace}.Run(t, walkthrough)
	gateway.signal(syscall.SIGTERM)
	gateway.exits(exitDone)
}

func TestThePythonWorker(t *testing.T) {
	t.Parallel()
	needPrograms(t, "python3")
	s := newSite(t)
	s.startInProcess(1)
	_, address := s.gateway()
	program, err := filepath.Abs("../../examples/python/worker.py")
	must(t, err)
	worker := s.spawn("python3", "-I", "-S", program, "--gateway", address, "--token-file", "net/admin.token")
	c, ctx := s.dial(), t.Context()

	// Only a refused renewal ends this task in time.
	_, err = c.Submit(ctx, "endless", graph.Task{ID: "endless", Input: []byte("sleep 3600"), Lease: time.Hour})
	must(t, err)
	worker.says("'endless': started")
	_, err = c.Cancel(ctx, "endless", "")
	must(t, err)
	worker.says("'endless': cancelled")

	tasks := []graph.Task{
		{ID: "text/\x1b", Input: []byte("Zürich")}, {ID: "bytes", Input: []byte{0, 0xff}}, {ID: "empty"},
		{ID: "bad", Input: []byte("sleep never"), Attempts: 1},
	}
	if !testing.Short() {
		// An attempt lost to a stalled machine is made again. Without renewals all are lost.
		tasks = append(tasks, graph.Task{ID: "outlasts its lease", Input: []byte("sleep 5"), Lease: 2 * time.Second})
	}
	_, err = c.Submit(ctx, "g", tasks...)
	must(t, err)
	eventually(t, "the graph ends", func() bool {
		summary, err := c.Graph(ctx, "g")
		must(t, err)
		return summary.State.Done() || worker.done()
	})
	for _, task := range tasks {
		info, err := c.Task(ctx, "g", task.ID)
		must(t, err)
		if task.ID == "bad" && !strings.Contains(info.Reason, "ValueError") || task.ID != "bad" && string(info.Result) != fmt.Sprintf("%x", sha256.Sum256(task.Input)) {
			t.Errorf("got %+v from %v", info, worker)
		}
	}
	worker.signal(syscall.SIGTERM)
	worker.exits(0)

	s.write("wrong.token", "wrong")
	s.spawn("python3", program, "--gateway", address, "--token-file", "wrong.token").exits(1).says("unauthorized")
}

func TestASecondSignalEndsTheGatewaysCalls(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	must(t, s.startInProcess(1).Stop(0))
	gateway, address := s.gateway("--timeout", "1h")
	token, err := os.ReadFile(s.path("net", "admin.token"))
	must(t, err)
	conn, err := net.Dial("tcp", address)
	must(t, err)
	defer conn.Close()
	// The interim answer tells that the call has reached its handler.
	fmt.Fprintf(conn, "POST /v1/claim HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n{}", bytes.TrimSpace(token))
	_, err = conn.Read(make([]byte, 1))
	must(t, err)

	gateway.signal(syscall.SIGTERM)
	gateway.signal(syscall.SIGINT)
	answer, err := io.ReadAll(conn)
	if must(t, err); !regexp.MustCompile(`"outcome_unknown".*closed`).Match(answer) {
		t.Errorf("the call in flight got %q", answer)
	}
	gateway.exits(exitDone)
}

func TestTheGatewayRefusesUnsafeSettings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ listen, host, says string }{
		{"127.0.0.1:0", "", ""}, {"[::1]:0", "", ""}, {":7400", "gateway.internal", ""},
		{":7400", "", "not loopback"}, {"0.0.0.0:7400", "", "not loopback"}, {"7400", "", "HOST:PORT"},
		{":7400", "gateway.internal:7400", "without a scheme or a port"}, {":7400", "*", "one name"},
	} {
		if err := checkListen(c.listen, strings.Fields(c.host)); (err == nil) != (c.says == "") || !strings.Contains(fmt.Sprint(err), c.says) {
			t.Errorf("%v: got %v", c, err)
		}
	}
	s := newSite(t)
	s.startInProcess(1)
	s.write("short.token", "secret")
	s.hsnode("gateway", "--listen", "127.0.0.1:0", "--token-file", "short.token").exits(exitFailed).says("16 to 512")
}
