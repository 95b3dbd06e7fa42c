package probe

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
)

type node struct {
	hung    bool
	unready error
}

func (n node) Ready() error { return n.unready }

func (n node) Live(ctx context.Context) error {
	if !n.hung {
		return nil
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

func listen(t *testing.T, profiles bool) *Port {
	p, err := Listen(t.Context(), "127.0.0.1:0", profiles, hclog.NewNullLogger())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func (p *Port) answers(t *testing.T, path string, status int, text string) {
	t.Helper()
	response, err := http.Get("http://" + p.Addr.String() + path)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); response.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("%s: got %d %.200q, want %d %q", path, response.StatusCode, body, status, text)
	}
}

func TestProbesFollowTheNode(t *testing.T) {
	p := listen(t, false)
	p.answers(t, "/livez", 200, "ok")
	p.answers(t, "/readyz", 503, "starting")
	p.answers(t, "/metrics", 200, "go_goroutines")
	p.Watch(node{})
	p.answers(t, "/readyz", 200, "ok")
	p.Watch(node{unready: errors.New("cut off")})
	p.answers(t, "/readyz", 503, "cut off")
	p.answers(t, "/livez", 200, "ok")
	p.Watch(node{hung: true})
	p.answers(t, "/livez?timeout=10ms", 503, "10ms have passed")
	p.answers(t, "/livez?timeout=1h", 400, "up to 30s")
}

func TestProfilesOnlyOnRequest(t *testing.T) {
	listen(t, false).answers(t, "/debug/pprof/goroutine?debug=1", 404, "")
	listen(t, true).answers(t, "/debug/pprof/goroutine?debug=1", 200, "goroutine profile")
}

func TestConnectionsAreCapped(t *testing.T) {
	p := listen(t, false)
	for i := range connections + 1 {
		conn, err := net.Dial("tcp", p.Addr.String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "GET /livez HTTP/1.1\r\nHost: localhost\r\n\r\n") // the read tells
		if _, err := conn.Read(make([]byte, 1)); (err != nil) != (i == connections) {
			t.Fatalf("connection %d: %v", i+1, err)
		}
	}
}
