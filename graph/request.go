package graph

import (
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// A request is a decoded operation. Its slices share the operation's memory.
type request struct {
	kind      byte
	graph     []byte // or the organisation whose graphs are listed
	name      []byte // a task's id, a queue's name, or a prefix
	number    uint64 // a token, a revision, a part's index, or how many to claim or list
	payload   []byte // a result, reason or checkpoint
	body      []byte // a plan, or a part of one
	permanent bool

	state, cursor []byte
	sum           digest
	parts         uint64
}

func (q *request) read(op []byte) bool {
	r := wire.NewReader(op)
	q.kind, q.graph = r.Byte(), r.Bytes()
	switch q.kind {
	case opSubmit, opDelete, opGetGraph, opUsage:
	case opCancel, opGetTask, opClaimable:
		q.name = r.Bytes()
	case opClaim, opRenew:
		q.name, q.number = r.Bytes(), r.Uint()
	case opComplete, opCheckpoint, opSpawn:
		q.name, q.number, q.payload = r.Bytes(), r.Uint(), r.Bytes()
	case opFail:
		q.name, q.number, q.payload, q.permanent = r.Bytes(), r.Uint(), r.Bytes(), r.Bool()
	case opAdd, opRerun:
		q.number = r.Uint()
	case opStage, opSeal:
		r.Fill(q.sum[:])
		if q.parts = r.Uint(); q.kind == opStage {
			q.number = r.Uint()
		}
	case opParents, opWatch, opListGraphs, opListTasks, opOutline:
		q.name, q.state, q.cursor, q.number = r.Bytes(), r.Bytes(), r.Bytes(), r.Uint()
	default:
		return false
	}
	if q.kind == opSubmit || q.kind == opAdd || q.kind == opSpawn || q.kind == opStage {
		q.body = r.Take(r.Len())
	}
	return r.Done() == nil
}

// roles says who may run each operation. What takes a submitter is never open to another organisation.
var roles = [...]chain.Role{
	opSubmit: chain.Submitter, opStage: chain.Submitter, opSeal: chain.Submitter,
	opAdd: chain.Submitter, opRerun: chain.Submitter, opCancel: chain.Submitter, opDelete: chain.Submitter,

	opClaim: chain.Worker, opClaimable: chain.Worker, opComplete: chain.Worker, opSpawn: chain.Worker,
	opFail: chain.Worker, opRenew: chain.Worker, opCheckpoint: chain.Worker,

	opGetGraph: chain.Reader, opGetTask: chain.Reader, opParents: chain.Reader, opWatch: chain.Reader,
	opListGraphs: chain.Reader, opListTasks: chain.Reader, opUsage: chain.Reader, opOutline: chain.Reader,
}
