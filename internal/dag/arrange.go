package dag

import (
	"cmp"
	"math"
	"slices"
)

// How often the layers are gone through: first to order their nodes, then to shorten the edges.
const (
	orderings = 6
	centrings = 24
)

// arrange places every node from left to right, near the mean of its neighbours.
func arrange(layers [][]*node, room float64) {
	for _, layer := range layers {
		place(layer, room)
	}
	above, below := func(n *node) []*node { return n.above }, func(n *node) []*node { return n.below }
	for range orderings {
		for _, layer := range slices.Backward(layers) {
			pull(layer, below)
			order(layer, room)
		}
		for _, layer := range layers {
			pull(layer, above)
			order(layer, room)
		}
	}
	for range centrings {
		for _, layer := range layers {
			pull(layer, above, below)
			place(layer, room)
		}
	}
}

// straighten lines up the bends of each edge, for as long a run as their neighbours leave room.
func straighten(layers, bends [][]*node) {
	position := map[*node]int{}
	for _, layer := range layers {
		for i, n := range layer {
			position[n] = i
		}
	}
	leeway := func(n *node) (left, right float64) {
		left, right = math.Inf(-1), math.Inf(1)
		layer, i := layers[n.layer], position[n]
		if i > 0 {
			left = layer[i-1].x + layer[i-1].width/2 + boxGap
		}
		if i+1 < len(layer) {
			right = layer[i+1].x - layer[i+1].width/2 - boxGap
		}
		return left, right
	}
	for range orderings { // an edge that has moved makes room for the next
		for _, path := range bends {
			for len(path) > 0 {
				left, right := leeway(path[0])
				run := 1
				for ; run < len(path); run++ {
					l, r := leeway(path[run])
					if max(left, l) > min(right, r)+1 {
						break
					}
					left, right = max(left, l), min(right, r)
				}
				x := min(max(path[0].above[0].x, left), right)
				for _, n := range path[:run] {
					n.x = x
				}
				path = path[run:]
			}
		}
	}
}

// stack places the layers one below another.
func stack(layers [][]*node, room float64) {
	top, gap := 0.0, float64(minLayerGap)
	for _, layer := range layers {
		gap = min(max(gap, 0.9*span(layer)/float64(len(layers))-boxHeight), maxLayerGap)
	}
	if slices.ContainsFunc(layers, func(layer []*node) bool { return folds(layer, room) }) {
		gap = room / 40 // to be told from rows, from afar
	}
	for _, layer := range layers {
		bottom := top
		for _, n := range layer {
			n.y += top + boxHeight/2
			bottom = max(bottom, n.y+boxHeight/2)
		}
		top = math.Round(bottom + gap)
	}
}

// pull moves each node to where its neighbours would have it, overlapping or not.
func pull(layer []*node, sides ...func(*node) []*node) {
	for _, n := range layer {
		sum, count := 0.0, 0
		for _, side := range sides {
			for _, other := range side(n) {
				sum, count = sum+other.x, count+1
			}
		}
		if count > 0 {
			n.x = sum / float64(count)
		}
	}
}

func order(layer []*node, room float64) {
	slices.SortStableFunc(layer, func(a, b *node) int { return cmp.Compare(a.x, b.x) })
	place(layer, room)
}

// span is how wide a layer's boxes are side by side.
func span(layer []*node) (width float64) {
	for _, n := range layer {
		if n.width > 0 {
			width += n.width + boxGap
		}
	}
	return width
}

func folds(layer []*node, room float64) bool { return span(layer) > room }

// place moves a layer's nodes apart in their order, by the least squares of distance:
// neighbours that would overlap are pooled, and each pool stands at its members' mean.
func place(layer []*node, room float64) {
	if folds(layer, room) {
		fold(layer, room)
		return
	}
	type pool struct {
		first     int
		sum, size float64
	}
	var pools []pool
	offsets, offset := make([]float64, len(layer)), 0.0
	for i, n := range layer {
		offsets[i], offset = offset+n.width/2, offset+n.width+boxGap
		p := pool{i, n.x - offsets[i], 1}
		for len(pools) > 0 {
			last := pools[len(pools)-1]
			if last.sum/last.size <= p.sum/p.size {
				break
			}
			p, pools = pool{last.first, last.sum + p.sum, last.size + p.size}, pools[:len(pools)-1]
		}
		pools = append(pools, p)
	}
	for _, p := range pools {
		for i := p.first; i < p.first+int(p.size); i++ {
			layer[i].x = p.sum/p.size + offsets[i]
		}
	}
}

// fold fills a centred grid column by column, which keeps the order from left to right.
func fold(layer []*node, room float64) {
	pitch := slices.MaxFunc(layer, func(a, b *node) int { return cmp.Compare(a.width, b.width) }).width + boxGap
	fit := int(room / pitch)
	rows := (len(layer) + fit - 1) / fit
	columns := (len(layer) + rows - 1) / rows
	for i, n := range layer {
		n.x, n.y = (float64(i/rows)-float64(columns-1)/2)*pitch, float64(i%rows*(boxHeight+rowGap))
	}
}
