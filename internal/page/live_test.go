package page

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/qc"
)

// runningPixels is an expression for how much of the canvas has the colour of a running task.
const runningPixels = `(() => {
	const want = getComputedStyle($("#legend .mark.running")).stroke.match(/\d+/g), canvas = $("#canvas");
	const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
	let n = 0;
	for (let i = 0; i < data.length; i += 4) n += data[i] == want[0] && data[i + 1] == want[1] && data[i + 2] == want[2] && data[i + 3] == 255;
	return n;
})()`

// TestInABrowser runs its parts in one, since that takes a while to start.
func TestInABrowser(t *testing.T) {
	b := newBrowser(t)
	for name, part := range map[string]func(*testing.T, *browser){
		"click and change": clickAndChange, "text stays text": textStaysText, "too large": tooLarge,
		"trouble": trouble, "release": release, "montage": montage,
	} {
		t.Run(name, func(sub *testing.T) {
			b.t = sub
			defer func() { b.t = t }()
			part(sub, b)
		})
	}
}

func clickAndChange(t *testing.T, b *browser) {
	r := newRig(t, 4)
	b.open(r.server.URL)
	b.shows("#alarms", "Open the whole link")
	b.open(r.link)
	b.shows("#health", "4 of 4 ready")
	b.shows("#validators", "node3", "leader")
	b.shows("#welcome", "No graph")
	b.until("!location.href.includes('token')")
	b.shoot("empty")

	r.submit("g", graph.Task{ID: "first"}, graph.Task{ID: "middle", After: []string{"first"}}, graph.Task{ID: "last", After: []string{"middle"}})
	b.shows("#legend", "1 ready", "2 blocked")
	b.until(runningPixels + " === 0")
	r.complete(r.claim("g", 1)[0], "")
	claim := r.claim("g", 1)[0]
	b.until(runningPixels + " > 1000")
	b.eventually("the meters move", func() bool {
		must(r.Graph(t.Context(), "g"))(t)
		return b.eval("/rate[0-9.,]*[1-9].*latency[0-9.,]+ ms/.test($('#meters').textContent)") == true
	})

	x, y := b.centre("#canvas")
	b.wheel(x, y, -300)
	b.until(runningPixels + " > 5000")
	b.drag(x, y-12, -300)
	b.until("$('#task').hidden") // a drag is no click
	b.drag(x-300, y-12, 0)
	b.shows("#task", "middle", "running", "Attempts1 of 3", "Holderadmin", "verified", "as the receipt proves")

	r.complete(claim, "all done")
	b.shows("#task", "all done", "one validator’s word", "Provesrunning")
	b.until(runningPixels + " === 0")
	b.click("#task button")
	b.shows("#task", "Provessucceeded", "as the receipt proves")

	// A change whose event never arrives is mended from the counts.
	b.eval(`{
		const real = fetch;
		fetch = (...args) => real(...args).then(async (r) => new Response((await r.text()).replaceAll('"task":"last"', '"task":"lost"'), r));
	}`)
	r.claim("g", 1)
	b.until(runningPixels + " > 1000")

	must(r.Add(t.Context(), "g", 0, graph.Task{ID: "added", After: []string{"middle"}}))(t)
	b.click("#legend .ready")
	b.shows("#list", "added")
	must(r.Cancel(t.Context(), "g", ""))(t)
	must(r.Delete(t.Context(), "g"))(t)
	b.shows("#undrawn", "Nothing to show")

	check(t, errors.Join(r.net.Stop(2), r.net.Stop(3)))
	b.shows("#validators", "node3down")
	b.shows("#alarms", "No quorum")
	r.server.Close()
	b.shows("#alarms", "does not answer")
}

func textStaysText(t *testing.T, b *browser) {
	const (
		markup = `<img src=x onerror="document.title=1"><script>1</script>&amp; $(id) #?=%20`
		nasty  = markup + "\x1b[2J\x00\u202e"
		shown  = markup + `\x1b[2J\x00\u202e`
	)
	r := newRig(t, 1)
	name := strings.ReplaceAll(nasty, "/", "")
	r.submit(name, graph.Task{ID: "a" + nasty, Input: []byte(nasty)}, graph.Task{ID: "b" + nasty}, graph.Task{ID: "c"})
	claims := r.claim(name, 3)
	r.complete(claims[0], "result\n"+nasty)
	must(r.Fail(t.Context(), name, claims[1].Task, claims[1].Token, client.Permanent(errors.New("reason"+nasty))))(t)
	r.complete(claims[2], "\xff\x00")

	b.open(r.link)
	b.shows("#heading", strings.ReplaceAll(shown, "/", ""))
	b.shows("#graphs", strings.ReplaceAll(shown, "/", ""))
	for _, step := range [][]string{{"succeeded", "a" + shown, "result\n" + shown}, {"failed", "b" + shown, "reason" + shown}} {
		b.click("#legend ." + step[0])
		b.shows("#list", step[1])
		b.click("#list a")
		b.shows("#task", step[1], step[2], "verified")
		b.until(`document.querySelectorAll("img, script").length === 2 && !/[\x00\x1b\u202e]/.test(document.title + document.body.textContent)`)
	}
	b.shoot("text")
	b.click("#legend .failed")
	b.find("c")
	b.shows("#task", "hexadecimal", "ff00")
}

func tooLarge(t *testing.T, b *browser) {
	r := newRig(t, 1)
	r.submit("g", flat(maxTasks)...)
	b.open(r.link)
	b.shows("#legend", "20,000 ready")
	b.until("$('#canvas').checkVisibility()")
	b.shoot("limit")
	must(r.Add(t.Context(), "g", 0, graph.Task{ID: "straw"}))(t)
	b.shows("#undrawn", "up to 20,000 tasks and 100,000 edges")
	must(r.Cancel(t.Context(), "g", "t19000"))(t)
	b.click("#legend .cancelled")
	b.shows("#list", "t19000")
	b.find("straw")
	b.shows("#task", "straw", "verified")
	b.shoot("too-large")
}

// A troubled validator reports a halt, and accuses two others, of which it can prove one a liar.
type troubled struct {
	client.Backend
	dossier *equivocation.Dossier
}

func (troubled) Status(context.Context) (*client.Status, error) {
	return &client.Status{Role: client.RoleValidator, Halted: true, Condition: client.Halt, Problem: "<b>why</b>", Culprits: []string{"node1", "node2"}}, nil
}

func (v troubled) Evidence(context.Context) (*equivocation.Dossier, error) { return v.dossier, nil }

func (troubled) Read(context.Context, []byte, []byte) ([]byte, error) { return nil, client.ErrHalted }

func trouble(t *testing.T, b *browser) {
	cluster := chaintest.Real(4)
	lineage, set := chain.Lineage{{Next: cluster.File}}, must(cluster.File.Set())(t)
	vote := func(block byte) *qc.Share {
		return cluster.Sign(2, qc.Statement{Kind: qc.Vote, View: 7, Height: 1, Hash: qc.Hash{block}})
	}
	dossier := equivocation.NewDossier(lineage, []*equivocation.Evidence{{A: vote(0xaa), B: vote(0xbb)}}, nil)
	r := &rig{t: t}
	r.serve(client.Over(troubled{dossier: dossier}, "node0", chaintest.AgentKey("admin"), func() (chain.Lineage, *qc.Set) { return lineage, set }))
	b.open(r.link)
	b.shows("#validators", "halted")
	b.shows("#alarms", "On the word of node0: <b>why</b>", "Verified evidencenode2 signed a vote for both aa00", "Unverifiednode0 says that node1 signed")
	b.shoot("trouble")
}

// work completes tasks of a graph, in rounds of up to batch.
func (r *rig) work(name string, rounds, batch int) {
	for range rounds {
		var workers sync.WaitGroup
		for _, claim := range r.claim(name, batch) {
			workers.Go(func() { r.complete(claim, fmt.Sprintf(`{"built": %q}`, claim.Task)) })
		}
		workers.Wait()
	}
}

// release is the scene in docs/page.png.
func release(t *testing.T, b *browser) {
	r := newRig(t, 4)
	r.submitFile("release", "../../examples/release.json")
	b.open(r.link)
	b.shows("#heading", "release", "32 tasks")
	r.submit("backfill", flat(400)...)
	r.submit("nightly", flat(60)...)
	r.work("nightly", 1, 60)
	r.work("release", 6, 9)
	r.claim("release", 2)
	must(r.Cancel(t.Context(), "release", "deploy-us"))(t)
	b.open(r.link + "&graph=org0/release&task=image")
	b.shows("#task", `{"built": "image"}`, "verified")
	b.shows("#legend", "2 running", "1 cancelled", "1 skipped")
	if *screenshots != "" {
		for rounds := 0; b.eval("$('#meters path').getAttribute('d').split('L').length < 14") == true; rounds++ {
			r.work("backfill", 1, 1+rounds%3)
			b.eval("new Promise((resolve) => setTimeout(resolve, 40 + 80 * Math.random()))")
		}
	}
	b.shoot("release")
	b.resize(600, 1500)
	defer b.resize(1440, 900)
	b.until("document.documentElement.scrollWidth <= 600")
	b.shoot("narrow")
}

func montage(t *testing.T, b *browser) {
	const path = "../../../shared/workflows/v1.5-montage-chameleon-dss-15d-001.json"
	if _, err := os.Stat(path); err != nil {
		t.Skip("the workflows are absent")
	}
	r := newRig(t, 1)
	r.submitFile("montage", path)
	b.open(r.link)
	b.shows("#heading", "2,122 tasks · 6,114 edges")
	r.work("montage", 4, 250)
	running := r.claim("montage", 64)
	b.shows("#legend", "858 succeeded", "64 running")
	b.until(runningPixels + " > 2000")
	b.until("performance.getEntriesByType('resource').filter((r) => r.name.includes('/drawing')).length === 1") // events did the rest
	b.shoot("montage")
	b.find(running[0].Task)
	b.shows("#task", running[0].Task, "verified")
	b.shoot("montage-near")
	// Finding a task brings it to the middle, where a click finds it too.
	b.click("#task header a")
	b.until("$('#task').hidden")
	x, y := b.centre("#canvas")
	b.drag(x-150, y, 0)
	b.shows("#task", running[0].Task)
}
