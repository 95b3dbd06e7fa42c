package dag

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/graph"
)

// layered makes layers of these sizes, whose tasks have up to three parents in any before.
func layered(seed uint64, sizes ...int) (tasks []graph.Vertex) {
	random := rand.New(rand.NewPCG(seed, 0))
	for _, size := range sizes {
		before := len(tasks)
		for range size {
			t := graph.Vertex{Task: fmt.Sprint(strings.Repeat("t", random.IntN(30)), len(tasks)), State: graph.Ready, Spawner: -1}
			for range min(before, 1+random.IntN(3)) {
				t.Parents = append(t.Parents, before-1-random.IntN(min(before, 100)))
			}
			tasks = append(tasks, t)
		}
	}
	return tasks
}

func abs(n int) int { return max(n, -n) }

func TestBoxesStandApartAndEdgesLeadDown(t *testing.T) {
	shapes := [][]int{{1}, {500}, {1, 3, 9, 2, 5, 1}, {8, 8, 8, 8}, {108, 1890, 3, 3, 108, 3, 3, 4}, slices.Repeat([]int{1}, 2000)}
	for seed, sizes := range shapes {
		tasks := layered(uint64(seed), sizes...)
		d := Lay(tasks)
		if !reflect.DeepEqual(d, Lay(tasks)) {
			t.Errorf("shape %d is drawn in two ways", seed)
		}
		for i, a := range d.Boxes {
			if a.X-a.Width/2 < 0 || a.X+a.Width/2 > d.Width || a.Y < boxHeight/2 || a.Y+boxHeight/2 > d.Height {
				t.Fatalf("shape %d: %+v is outside %d by %d", seed, a, d.Width, d.Height)
			}
			for _, b := range d.Boxes[:i] {
				if abs(a.Y-b.Y) < boxHeight && 2*abs(a.X-b.X) < a.Width+b.Width {
					t.Fatalf("shape %d: %+v overlaps %+v", seed, a, b)
				}
			}
		}
		for _, l := range d.Lines {
			if d.Boxes[l.From].Y+boxHeight >= d.Boxes[l.To].Y {
				t.Fatalf("shape %d: %+v does not lead down", seed, l)
			}
		}
		if len(tasks) > 100 && d.Width > 3*d.Height {
			t.Errorf("shape %d is a strip of %d by %d", seed, d.Width, d.Height)
		}
	}
}

func TestEdgesAreUncrossedAndLedAroundBoxes(t *testing.T) {
	task := func(id string, spawner int, parents ...int) graph.Vertex {
		return graph.Vertex{Task: id, Parents: parents, Spawner: spawner}
	}
	d := Lay([]graph.Vertex{task("a", -1), task("b", -1), task("of-b", 1), task("of-a", -1, 0), task("end", -1, 0, 3)})
	if b := d.Boxes; b[0].X < b[1].X != (b[3].X < b[2].X) || b[2].Y <= b[1].Y {
		t.Errorf("edges cross, or a spawned task is not below its spawner: %+v", b)
	}
	long := d.Lines[2]
	if between := d.Boxes[3]; len(long.Via) != 1 || long.Via[0][1] != between.Y || 2*abs(long.Via[0][0]-between.X) <= between.Width {
		t.Errorf("%+v does not pass beside %+v", long, between)
	}
}

func TestACycleOrNothingIsStillDrawn(t *testing.T) {
	cycle := []graph.Vertex{{Task: "a", Spawner: -1}, {Task: "b", Parents: []int{0, 2}, Spawner: 1}, {Task: "c", Parents: []int{1}, Spawner: -1}}
	for _, tasks := range [][]graph.Vertex{nil, cycle} {
		if d := Lay(tasks); len(d.Boxes) != len(tasks) || d.Width < 0 {
			t.Errorf("got %+v", d)
		}
	}
}

func TestGraphvizShowsIDsAsTheyAre(t *testing.T) {
	shown := map[string]string{
		`"] t0 -> t0 [URL="x`: "", `<b>bold</b> &amp; &#27;`: "", `\N \l \`: "", "$(touch x) `id`; é": "",
		"\x1b[2J\n\x00\u202e\u009b": `\x1b[2J\n\x00\u202e\u009b`,
	}
	var tasks []graph.Vertex
	want := []string{`"}\a`}
	for id, text := range shown {
		if text == "" {
			text = id
		}
		tasks, want = append(tasks, graph.Vertex{Task: id, State: graph.Ready, Spawner: len(tasks) - 1}), append(want, text, "ready")
	}
	source := DOT("\"}\a", tasks)
	if strings.ContainsAny(source, "\x1b\x00\a\u202e\u009b") || strings.Count(source, "[style=dashed]") != len(tasks)-1 {
		t.Fatalf("got %q", source)
	}
	if _, err := exec.LookPath("dot"); err != nil && os.Getenv("CI") == "" {
		t.Skip("the rest needs Graphviz, which .ci/run installs")
	}
	dot := exec.CommandContext(t.Context(), "dot", "-Tsvg")
	dot.Stdin = strings.NewReader(source)
	svg, err := dot.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, source)
	}
	var picture struct {
		Title []string `xml:"g>text"`
		Texts []string `xml:"g>g>text"`
	}
	if err := xml.Unmarshal(svg, &picture); err != nil || !slices.Equal(append(picture.Title, picture.Texts...), want) {
		t.Fatalf("got %q, %v, want %q", picture, err, want)
	}
}

func BenchmarkLay(b *testing.B) {
	for _, n := range []int{200, 2000, 20_000} {
		tasks := layered(1, n/20, n-n/10, n/20)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				Lay(tasks)
			}
		})
	}
}
