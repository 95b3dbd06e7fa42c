package graph

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// A plan is a graph's structure, checked and indexed. Ids, inputs and lists of
// parents stay where they are in body.
type plan struct {
	body []byte
	*settings
	tasks []record
	ids   idIndex
	// edges holds the submitted tasks' children among themselves, task after task, behind
	// where each task's start and where the last one's end. It is nil if there are none.
	edges     []uint32
	growth    *growth // nil until tasks are added
	submitted int     // how many of the tasks are in body
	edgeCount int     // of all tasks
}

// settings are a plan's tables. Plans that have not grown may share them.
type settings struct {
	sharing
	routes   []route
	policies []policy
}

// A record is what a task costs before it runs. It holds no pointer, so the
// collector never scans a graph's tasks.
type record struct {
	id     uint32 // offset in its chunk, where the rest of the task follows as in a body
	policy uint32
	// ahead is what stands in its way. While blocked, that is how many parents have no outcome;
	// while ready, the task before it in its lane; once skipped, the parent that decided it.
	ahead uint32
	// While ready, next is the task after it in its lane. While blocked and wide, it is
	// how many of its first parents have an outcome.
	next   uint32
	idLen  uint8
	status status
	// outcome is what its children see: blocked until it and all that it spawned
	// have ended, then succeeded if they all did, else failed.
	outcome status
	wide    bool // it has more parents than a get looks at
}

// spawner returns the task that spawned this one plus one, or zero.
func (p *plan) spawner(i uint32) uint32 {
	if int(i) < p.submitted {
		return 0
	}
	return p.growth.origins[int(i)-p.submitted].spawner
}

func (p *plan) spawnedBy(i, parent uint32) bool { return p.spawner(i) == parent+1 }

// encoded returns the bytes from a task's id on.
func (p *plan) encoded(i uint32) []byte {
	chunk := p.body
	if int(i) >= p.submitted {
		chunk = p.growth.tasks[p.growth.origins[int(i)-p.submitted].chunk]
	}
	return chunk[p.tasks[i].id:]
}

func (p *plan) id(i uint32) []byte { return p.encoded(i)[:p.tasks[i].idLen] }

func (p *plan) input(i uint32) []byte {
	input, _ := p.splitInput(i)
	return input
}

// splitInput returns a task's input, and the bytes from its parents on.
func (p *plan) splitInput(i uint32) (input, rest []byte) {
	t := &p.tasks[i]
	rest = p.encoded(i)[int(t.idLen)+varintLen(t.policy):]
	size, sizeLen := binary.Uvarint(rest)
	rest = rest[sizeLen:]
	return rest[:size], rest[size:]
}

func varintLen(n uint32) int { return (bits.Len32(n|1) + 6) / 7 }

func (p *plan) policy(i uint32) *policy { return &p.policies[p.tasks[i].policy] }

func (p *plan) route(i uint32) *route { return &p.routes[p.policy(i).route] }

// firstChildren returns the children that were submitted together with the task.
func (p *plan) firstChildren(i uint32) []uint32 {
	if int(i) >= p.submitted || p.edges == nil {
		return nil
	}
	return p.edges[p.edges[i]:p.edges[i+1]]
}

// firstEdges counts the edges that were submitted.
func (p *plan) firstEdges() int { return max(0, len(p.edges)-p.submitted-1) }

// children returns the tasks that wait for this one, in the order of submission.
// Those that it spawned do not.
func (p *plan) children(i uint32) [2][]uint32 {
	if p.growth == nil {
		return [2][]uint32{p.firstChildren(i)}
	}
	return [2][]uint32{p.firstChildren(i), p.growth.children[i]}
}

// A parentList holds ascending indexes of tasks. They have a fixed width, so that a page can start anywhere.
type parentList []byte

const (
	parentSize = 3
	_          = uint(1<<(8*parentSize) - MaxTasks) // does not compile unless every index fits
)

func (p *plan) parents(i uint32) parentList {
	_, rest := p.splitInput(i)
	count, size := binary.Uvarint(rest)
	return rest[size:][:count*parentSize]
}

func appendParents(b []byte, parents []uint32) []byte {
	b = wire.AppendInt(b, len(parents))
	for _, i := range parents {
		b = append(b, byte(i), byte(i>>8), byte(i>>16))
	}
	return b
}

func (l parentList) len() uint32 { return uint32(len(l) / parentSize) }

func (l parentList) at(k uint32) uint32 {
	b := l[k*parentSize:][:parentSize]
	return uint32(b[0]) | uint32(b[1])<<8 | uint32(b[2])<<16
}

func (l parentList) all(yield func(uint32) bool) {
	for k := uint32(0); k < l.len() && yield(l.at(k)); {
		k++
	}
}

// mapped appends each parent's new index to buffer, in ascending order.
func (l parentList) mapped(buffer, index []uint32) []uint32 {
	for parent := range l.all {
		buffer = append(buffer, index[parent])
	}
	slices.Sort(buffer)
	return slices.Compact(buffer)
}

// sameSubmission reports whether q differs in nothing but order from what p was submitted as.
func (p *plan) sameSubmission(q *plan) bool {
	return bytes.Equal(p.body, q.body) || p.submitted == len(q.tasks) && p.sharesAlike(q.sharing) && p.holds(q, nil, p.submitted)
}

// holds reports whether each of q's tasks is among p's first few, with the same
// input, settings and parents. q's outside parents are at the given indexes.
func (p *plan) holds(q *plan, outside []uint32, first int) bool {
	index := make([]uint32, len(q.tasks), len(q.tasks)+len(outside))
	for j := range uint32(len(q.tasks)) {
		i, ok := p.find(q.id(j))
		if !ok || int(i) >= first || !bytes.Equal(p.input(i), q.input(j)) || !p.route(i).equal(q.route(j)) {
			return false
		}
		theirs := *q.policy(j)
		if theirs.route = p.policy(i).route; theirs != *p.policy(i) {
			return false
		}
		index[j] = i
	}
	index = append(index, outside...)
	var theirs []uint32
	for j := range uint32(len(q.tasks)) {
		ours := p.parents(index[j])
		if theirs = q.parents(j).mapped(theirs[:0], index); len(theirs) != int(ours.len()) {
			return false
		}
		for k, parent := range theirs {
			if ours.at(uint32(k)) != parent {
				return false
			}
		}
	}
	return true
}
