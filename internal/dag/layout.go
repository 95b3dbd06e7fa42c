package dag

import (
	"math"
	"slices"

	"github.com/hotgraph/hotgraph/graph"
)

// Sizes, in pixels at full scale. A label is set in a monospaced font, behind a mark of its state.
const (
	boxHeight  = 28
	boxPadding = 38
	runeWidth  = 7.25
	labelRunes = 24
	boxGap     = 14
	rowGap     = 8
	// Layers stand further apart in a drawing that is wide and flat.
	minLayerGap, maxLayerGap = 24, 64
	// A layer up to this wide is never folded into rows.
	unfolded = 2400
	// maxBends bounds the work of leading long edges around boxes.
	maxBends = 20_000
)

// A Drawing has a graph's tasks in layers, each below all that it waits for.
type Drawing struct {
	Width     int    `json:"width"`
	Height    int    `json:"height"`
	BoxHeight int    `json:"box_height"`
	Boxes     []Box  `json:"boxes"` // in the order of the tasks
	Lines     []Line `json:"lines"`
}

// A Box is a task, at its centre.
type Box struct {
	Label string `json:"label"`
	X     int    `json:"x"`
	Y     int    `json:"y"`
	Width int    `json:"width"`
}

// A Line is an edge between two boxes.
type Line struct {
	From int `json:"from"`
	To   int `json:"to"`
	// Via has the points at which it passes the layers between. Without them it may run behind boxes.
	Via [][2]int `json:"via,omitempty"`
	// Faint marks one of a crowd, which would hide the drawing if painted in full.
	Faint bool `json:"faint,omitempty"`
}

// A node is a task, or without a width a place where an edge passes a layer.
type node struct {
	layer        int
	x, y, width  float64
	above, below []*node
}

// Lay draws a graph, always in the same way. A layer that would make the drawing
// a long strip is folded into rows. Its time is near linear in tasks and edges.
func Lay(tasks []graph.Vertex) *Drawing {
	d := &Drawing{BoxHeight: boxHeight, Boxes: make([]Box, len(tasks)), Lines: []Line{}}
	nodes, area := make([]*node, len(tasks)), 0.0
	for i, t := range tasks {
		text := label(t.Task)
		nodes[i] = &node{width: math.Ceil(boxPadding + runeWidth*float64(len(text)))}
		d.Boxes[i] = Box{Label: string(text), Width: int(nodes[i].width)}
		area += (nodes[i].width + boxGap) * (boxHeight + rowGap)
		for _, from := range sources(t) {
			d.Lines = append(d.Lines, Line{From: from, To: i})
		}
	}
	for _, l := range d.Lines {
		link(nodes[l.From], nodes[l.To])
	}
	layers := stratify(nodes)
	const aspect = 1.7
	room := max(unfolded, math.Sqrt(area*aspect))
	folded := make([]bool, len(layers))
	for i, layer := range layers {
		folded[i] = folds(layer, room)
	}
	for i, l := range d.Lines {
		d.Lines[i].Faint = folded[nodes[l.From].layer] || folded[nodes[l.To].layer]
	}
	var bends [][]*node
	if !slices.Contains(folded, true) {
		bends = bend(layers, nodes, d.Lines)
	}
	arrange(layers, room)
	straighten(layers, bends)
	stack(layers, room)

	left, right, bottom := math.Inf(1), math.Inf(-1), 0.0
	for _, n := range slices.Concat(layers...) {
		left, right, bottom = min(left, n.x-n.width/2), max(right, n.x+n.width/2), max(bottom, n.y+boxHeight/2)
	}
	d.Width, d.Height = int(math.Ceil(max(0, right-left))), int(bottom)
	for i, n := range nodes {
		d.Boxes[i].X, d.Boxes[i].Y = int(math.Round(n.x-left)), int(n.y)
	}
	for i, path := range bends {
		for _, n := range path {
			d.Lines[i].Via = append(d.Lines[i].Via, [2]int{int(math.Round(n.x - left)), int(n.y)})
		}
	}
	return d
}

// label keeps mostly the end of a long id, since that is where ids tend to differ.
func label(id string) []rune {
	text := []rune(visible(id))
	if len(text) <= labelRunes {
		return text
	}
	const head = 6
	return slices.Concat(text[:head], []rune{'…'}, text[len(text)-(labelRunes-head-1):])
}

// sources returns a task's parents, and its spawner.
func sources(t graph.Vertex) []int {
	if t.Spawner < 0 || slices.Contains(t.Parents, t.Spawner) {
		return t.Parents
	}
	return append(slices.Clip(t.Parents), t.Spawner)
}

func link(from, to *node) { from.below, to.above = append(from.below, to), append(to.above, from) }

// stratify puts each node below its parents. One on a cycle, which only a lying validator reports, stays where it is.
func stratify(nodes []*node) [][]*node {
	var sorted []*node
	waiting := make(map[*node]int, len(nodes))
	for _, n := range nodes {
		if waiting[n] = len(n.above); len(n.above) == 0 {
			sorted = append(sorted, n)
		}
	}
	for i := 0; i < len(sorted); i++ {
		for _, child := range sorted[i].below {
			child.layer = max(child.layer, sorted[i].layer+1)
			if waiting[child]--; waiting[child] == 0 {
				sorted = append(sorted, child)
			}
		}
	}
	sink(sorted)
	var layers [][]*node
	for _, n := range nodes {
		for len(layers) <= n.layer {
			layers = append(layers, nil)
		}
		layers[n.layer] = append(layers[n.layer], n)
	}
	return layers
}

// sink moves a node down to its children if that shortens more edges than it
// stretches, or else by one layer if that costs little and narrows a crowded one.
func sink(sorted []*node) {
	const crowded = 1000
	spans := map[int]float64{}
	for _, n := range sorted {
		spans[n.layer] += n.width
	}
	for _, n := range slices.Backward(sorted) {
		if len(n.below) == 0 {
			continue
		}
		was, lowest := n.layer, slices.MinFunc(n.below, func(a, b *node) int { return a.layer - b.layer }).layer-1
		switch gain := len(n.below) - len(n.above); {
		case gain > 0:
			n.layer = lowest
		case gain >= -1 && was < lowest && spans[was] > max(crowded, spans[was+1]+n.width) && spans[was] < unfolded:
			n.layer++
		}
		spans[was] -= n.width
		spans[n.layer] += n.width
	}
}

// bend gives each line a node in every layer that it passes, unless that takes too many.
func bend(layers [][]*node, nodes []*node, lines []Line) [][]*node {
	count := 0
	for _, l := range lines {
		count += max(0, nodes[l.To].layer-nodes[l.From].layer-1)
	}
	if count > maxBends {
		return nil
	}
	for _, n := range nodes {
		n.above, n.below = nil, nil
	}
	bends := make([][]*node, len(lines))
	for i, l := range lines {
		last, to := nodes[l.From], nodes[l.To]
		for layer := last.layer + 1; layer < to.layer; layer++ {
			n := &node{layer: layer}
			link(last, n)
			layers[layer], bends[i], last = append(layers[layer], n), append(bends[i], n), n
		}
		link(last, to)
	}
	return bends
}
