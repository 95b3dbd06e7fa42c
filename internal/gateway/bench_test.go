package gateway

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotgraph/hotgraph/graph"
)

const (
	benchPack    = 1000 // calls
	benchPacks   = 8    // in flight
	benchPayload = "0123456789abcdef0123456789abcdef"
)

// A driver is one way to a cluster. Both run in the benchmark's process, so the gateway's
// figures include what its caller spends on JSON.
type driver interface {
	submit(name string, tasks int) error
	claim(name string) ([]graph.Claim, error)
	complete([]graph.Claim) error
}

type goDriver struct{ *rig }

func (d goDriver) submit(name string, n int) error {
	tasks := make([]graph.Task, n)
	for i := range tasks {
		tasks[i] = graph.Task{ID: fmt.Sprint("task-", i), Input: []byte(benchPayload), Lease: time.Hour}
	}
	_, err := d.client.Submit(d.t.Context(), name, tasks...)
	return err
}

func (d goDriver) claim(name string) (claims []graph.Claim, _ error) {
	got, err := d.client.Claim(d.t.Context(), graph.Filter{Graph: name}, graph.MaxClaim)
	for _, claim := range got {
		claims = append(claims, claim.Claim)
	}
	return claims, err
}

func (d goDriver) complete(claims []graph.Claim) error {
	var calls errgroup.Group
	ctx := d.t.Context()
	for _, c := range claims {
		calls.Go(func() error {
			_, err := d.client.Complete(ctx, c.Graph, c.Task, c.Token, []byte(benchPayload))
			return err
		})
	}
	return calls.Wait()
}

type httpDriver struct{ *rig }

func (d httpDriver) call(path string, body []byte) ([]byte, error) {
	answer, err := d.http.Do(d.request(d.t.Context(), post, path, string(body)))
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if err == nil && answer.StatusCode != http.StatusOK {
		err = fmt.Errorf("status %d: %s", answer.StatusCode, text)
	}
	return text, err
}

// listOf returns n items between head and "]}".
func listOf(head string, n int, item func(b []byte, i int) []byte) []byte {
	b := []byte(head)
	for i := range n {
		b = append(item(b, i), ',')
	}
	return append(b[:len(b)-1], "]}"...)
}

func (d httpDriver) submit(name string, n int) error {
	_, err := d.call("submit?name="+name, listOf(`{"tasks":[`, n, func(b []byte, i int) []byte {
		return fmt.Appendf(b, `{"id":"task-%d","input":"%s","lease":"1h"}`, i, benchPayload)
	}))
	return err
}

func (d httpDriver) claim(name string) (claims []graph.Claim, _ error) {
	text, err := d.call("claim", fmt.Appendf(nil, `{"graph":"%s","max":%d}`, name, graph.MaxClaim))
	if err != nil {
		return nil, err
	}
	var got struct {
		Claims []struct {
			Graph, Task, Input string
			Token              uint64
		}
	}
	err = json.Unmarshal(text, &got)
	for _, c := range got.Claims {
		claims = append(claims, graph.Claim{Graph: c.Graph, Task: c.Task, Token: c.Token})
	}
	return claims, err
}

func (d httpDriver) complete(claims []graph.Claim) error {
	text, err := d.call("pack", listOf(`{"calls":[`, len(claims), func(b []byte, i int) []byte {
		c := claims[i]
		return fmt.Appendf(b, `{"complete":{"graph":"%s","task":"%s","token":%d,"result":"%s"}}`, c.Graph, c.Task, c.Token, benchPayload)
	}))
	if err == nil && bytes.Count(text, []byte(`"state":"succeeded"`)) != len(claims) {
		err = fmt.Errorf("not all succeeded: %.300s", text)
	}
	return err
}

// phases is the time spent to submit, to claim and to complete.
type phases [3]time.Duration

// work takes a new graph of n tasks to its end.
func (p *phases) work(b *testing.B, r *rig, d driver, name string, n int) {
	began := time.Now()
	lap := func(i int) { p[i] += time.Since(began); began = time.Now() }
	check(b, d.submit(name, n))
	lap(0)
	var claims []graph.Claim
	for len(claims) < n {
		claims = append(claims, must(d.claim(name))(b)...)
	}
	lap(1)
	var packs errgroup.Group
	packs.SetLimit(benchPacks)
	for pack := range slices.Chunk(claims, benchPack) {
		packs.Go(func() error { return d.complete(pack) })
	}
	check(b, packs.Wait())
	lap(2)
	if state := must(r.client.Graph(b.Context(), name))(b).State; state != graph.Succeeded {
		b.Fatalf("the graph is %s", state)
	}
}

// BenchmarkPacked gives the rates at which the remote Go client and the gateway complete tasks, in turns on four validators.
func BenchmarkPacked(b *testing.B) {
	const tasks = 50_000
	r := serve(b, newCluster(b, 4))
	var direct, through phases
	for i := 0; b.Loop(); i++ {
		direct.work(b, r, goDriver{r}, fmt.Sprint("go-", i), tasks)
		through.work(b, r, httpDriver{r}, fmt.Sprint("http-", i), tasks)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*tasks)/direct[2].Seconds(), "go-calls/s")
	b.ReportMetric(float64(b.N*tasks)/through[2].Seconds(), "gateway-calls/s")
	b.ReportMetric(direct[2].Seconds()/through[2].Seconds(), "gateway/go")
}

// BenchmarkGraph times a graph of independent tasks through the gateway, on four validators.
func BenchmarkGraph(b *testing.B) {
	for _, tasks := range []int{10, 10_000, 100_000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			r := serve(b, newCluster(b, 4))
			must(r.client.Whoami(b.Context()))(b) // connects
			var spent phases
			for i := 0; b.Loop(); i++ {
				spent.work(b, r, httpDriver{r}, fmt.Sprint("g", i), tasks)
			}
			for i, phase := range []string{"submit", "claim", "complete"} {
				b.ReportMetric(spent[i].Seconds()*1000/float64(b.N), phase+"-ms")
			}
		})
	}
}
