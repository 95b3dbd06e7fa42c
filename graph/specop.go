package graph

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"github.com/hotgraph/hotgraph/internal/wire"
)

// The sizes of the operations that [SubmitOps] returns.
const (
	DefaultPartSize = 4 << 20
	MinPartSize     = 1 << 10
)

// Check returns the [*Error] with which any machine would refuse the graph,
// whatever its state, or nil.
func (s Spec) Check() error {
	_, _, err := s.encode()
	return err
}

// Check is [Spec.Check] for a graph that is not shared whole.
func Check(name string, tasks []Task) error { return Spec{Name: name, Tasks: tasks}.Check() }

// SubmitOp commits a graph, all or nothing, under "NAME" or "ORG/NAME". Tasks
// come in any order. It fails as [Check] does. Its result is a [*Submitted].
func SubmitOp(name string, tasks []Task) ([]byte, error) {
	op, _, err := Spec{Name: name, Tasks: tasks}.encode()
	return op, err
}

// SubmitOps commits a graph of any size, all or nothing, in operations of at most
// partSize bytes. Zero means DefaultPartSize, and less than MinPartSize means that.
// It fails as [Spec.Check] does.
//
// A graph that fits gives one operation. Otherwise all but the last stage a part:
// one agent sends them in any order, also concurrently or twice, and the result of
// each is a [*Staged]. The last operation follows when those have succeeded, and
// its result is a [*Submitted]. If it meets [ErrIncomplete], send all again.
func SubmitOps(s Spec, partSize int) ([][]byte, error) {
	op, body, err := s.encode()
	if err != nil {
		return nil, err
	}
	partSize = max(cmp.Or(partSize, DefaultPartSize), MinPartSize)
	if len(op) <= partSize {
		return [][]byte{op}, nil
	}
	const header = sha256.Size + 16 // and the kind, two numbers and two lengths
	parts := slices.Collect(slices.Chunk(body, partSize-header-len(s.Name)))
	if no := partsField.check(int64(len(parts))); no != nil {
		return nil, no.in(s.Name).explain()
	}
	sum := digestOfParts(len(parts), func(i int) digest { return sha256.Sum256(parts[i]) })
	ops := make([][]byte, 0, len(parts)+1)
	for i, part := range parts {
		ops = append(ops, append(wire.AppendInt(uploadOp(opStage, s.Name, sum, len(parts), len(part)), i), part...))
	}
	return append(ops, uploadOp(opSeal, s.Name, sum, len(parts), 0)), nil
}

// AddOp adds tasks, all or none, to a running graph. Their parents are among them
// or in the graph. The graph must be at ifRevision, unless that is zero. Adding the
// same tasks again changes nothing, at any revision. Its result is a [*Revised].
func AddOp(graph string, tasks []Task, ifRevision uint64) ([]byte, error) {
	return growthOp(wire.AppendUint(startOp(opAdd, graph, 0), ifRevision), graph, tasks)
}

// SpawnOp is [CompleteOp] and [AddOp] in one commit. Whatever waits for the task
// also waits for the spawned ones, of which there may be none. Repeated with the
// same token it changes nothing. Its result is a [*Transition].
func SpawnOp(graph, task string, token uint64, result []byte, tasks []Task) ([]byte, error) {
	if len(tasks) == 0 {
		return CompleteOp(graph, task, token, result), nil
	}
	return growthOp(wire.AppendBytes(reportOp(opSpawn, graph, task, token, len(result)), result), graph, tasks)
}

// encode returns the submit, and the end of it that is the graph's body.
func (s Spec) encode() (op, body []byte, err error) {
	if _, _, no := splitName([]byte(s.Name), graphField); no != nil {
		return nil, nil, no.explain()
	}
	head := startOp(opSubmit, s.Name, 0)
	op, no := appendBody(head, s, false)
	if no != nil {
		return nil, nil, no.in(s.Name).explain()
	}
	return op, op[len(head):], nil
}

func growthOp(head []byte, graph string, tasks []Task) ([]byte, error) {
	if _, _, no := splitName([]byte(graph), graphField); no != nil {
		return nil, no.explain()
	}
	op, no := appendBody(head, Spec{Tasks: tasks}, true)
	if no != nil {
		return nil, no.in(graph).explain()
	}
	return op, nil
}

func uploadOp(kind byte, graph string, sum digest, parts, extra int) []byte {
	return wire.AppendInt(append(startOp(kind, graph, len(sum)+extra), sum[:]...), parts)
}

type digest = [sha256.Size]byte

// digestOfParts hashes the parts' own hashes, so that a validator does most of the work as they arrive.
func digestOfParts(parts int, hashOf func(int) digest) digest {
	b := wire.AppendBytes(nil, Version+" parts")
	for i := range parts {
		sum := hashOf(i)
		b = append(b, sum[:]...)
	}
	return sha256.Sum256(b)
}
