package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/hotgraph/hotgraph/internal/home"
)

// get returns the status and the body of a path on a validator's monitoring port.
func (s *site) get(dir, path string) string {
	folder, err := home.Load(s.path(dir))
	must(s.t, err)
	response, err := http.Get("http://" + folder.HTTPListen + path)
	must(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(s.t, err)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func TestStartIsMonitoredAndStopsCleanly(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.onFreePorts("started", func(base string) []*process {
		s.hsnode("init", "--dir", "net", "--validators", "2", "--base-port", base).exits(exitDone)
		return []*process{s.hsnode("start", "--dir", "net/node0", "--log-format", "json")}
	})
	shows := func(dir, path, text string) {
		t.Helper()
		eventually(t, path+" shows "+text, func() bool { return strings.Contains(s.get(dir, path), text) })
	}
	shows("net/node0", "/readyz", "only 1 of 2 validators are in reach")
	shows("net/node0", "/livez", "200 ok")
	shows("net/node0", "/debug/pprof/", "404")
	s.hsnode("start", "--dir", "net/node0").exits(exitFailed).says("in use by another process")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	s.hsnode("start", "--dir", "net/node1", "--http-listen", taken.Addr().String()).exits(exitFailed).says("cannot listen for monitoring")
	s.hsnode("start", "--dir", "net/node1", "--http-listen", "", "--pprof").exits(exitFailed).says("needs a monitoring port")
	s.hsnode("start", "--dir", "net/node1", "--http-listen", "7350").exits(exitUsage)
	s.hsnode("start", "--dir", "net/node1", "--log-format", "xml").exits(exitUsage)
	s.hsnode("start", "--dir", "net/node1", "--pprof").says("started")
	shows("net/node1", "/debug/pprof/", "200")
	shows("net/node0", "/readyz", "200 ok")
	shows("net/node0", "/metrics", `member="node0",peer="node1"} 1`)

	s.nodes[0].signal(syscall.SIGTERM)
	for line := range strings.Lines(s.nodes[0].exits(exitDone).stderr.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}
