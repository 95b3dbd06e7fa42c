package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

// Tasks are the ids of a graph's tasks.
var Tasks = [2]string{"first", "second"}

// A Verb is a kind of call.
type Verb string

// The verbs. Cancel and Read are about the whole graph if they name no task.
const (
	Submit   Verb = "submit"
	Claim    Verb = "claim"
	Complete Verb = "complete"
	Cancel   Verb = "cancel"
	Read     Verb = "read"
)

// A Call is what a client asks.
type Call struct {
	Verb  Verb   `json:"verb"`
	Graph string `json:"graph"`
	Task  string `json:"task,omitempty"`
	// Brief submits tasks whose leases run out in a second. Other leases outlast any run.
	Brief  bool   `json:"brief,omitempty"`
	Token  uint64 `json:"token,omitempty"`
	Result string `json:"result,omitempty"`
}

// An Answer is what it is told.
type Answer struct {
	// Unknown means that the call may take effect at any later time, or never.
	Unknown bool        `json:"unknown,omitempty"`
	Refusal string      `json:"refusal,omitempty"`
	Created bool        `json:"created,omitempty"`
	Task    string      `json:"task,omitempty"` // that was claimed
	State   graph.State `json:"state,omitempty"`
	Token   uint64      `json:"token,omitempty"`
	Attempt int         `json:"attempt,omitempty"`
	Result  string      `json:"result,omitempty"`
}

// Do makes a call through the log. An error is an outcome that no sound cluster gives.
func Do(ctx context.Context, c *client.Client, call Call) (Answer, error) {
	switch {
	case call.Verb == Submit:
		lease := graph.MaxLease
		if call.Brief {
			lease = time.Second
		}
		return AnswerOf(c.Submit(ctx, call.Graph,
			graph.Task{ID: Tasks[0], Lease: lease, Attempts: graph.MaxAttempts},
			graph.Task{ID: Tasks[1], Lease: lease, Attempts: graph.MaxAttempts, After: Tasks[:1]}))
	case call.Verb == Claim:
		return AnswerOf(c.Claim(ctx, graph.Filter{Graph: call.Graph}, 1))
	case call.Verb == Complete:
		return AnswerOf(c.Complete(ctx, call.Graph, call.Task, call.Token, []byte(call.Result)))
	case call.Verb == Cancel:
		return AnswerOf(c.Cancel(ctx, call.Graph, call.Task))
	case call.Task == "":
		return AnswerOf(c.Graph(ctx, call.Graph))
	}
	return AnswerOf(c.Task(ctx, call.Graph, call.Task))
}

// AnswerOf takes what the model knows of from a client's result.
func AnswerOf(result any, err error) (Answer, error) {
	if refusal, ok := errors.AsType[*graph.Error](err); ok {
		return refused(refusal.Kind), nil
	}
	if slices.ContainsFunc([]error{client.ErrOutcomeUnknown, context.Canceled, context.DeadlineExceeded}, func(kind error) bool { return errors.Is(err, kind) }) {
		return Answer{Unknown: true}, nil
	}
	if err != nil {
		return Answer{Unknown: true}, err
	}
	switch r := result.(type) {
	case *graph.Submitted:
		return Answer{Created: r.Created}, nil
	case *graph.Transition:
		return Answer{State: r.State}, nil
	case *graph.Summary:
		return Answer{State: r.State}, nil
	case *graph.TaskInfo:
		answer := Answer{State: r.State, Attempt: r.Attempt, Result: string(r.Result)}
		if r.State == graph.Running || r.State == graph.Succeeded {
			answer.Token = r.Token
		}
		return answer, nil
	case []client.Claim:
		if len(r) == 0 {
			return Answer{}, nil
		}
		if len(r) == 1 {
			return Answer{Task: r[0].Task, Token: r[0].Token, Attempt: r[0].Attempt}, nil
		}
	}
	return Answer{Unknown: true}, fmt.Errorf("no call has the answer %+v", result)
}

func refused(kind error) Answer { return Answer{Refusal: kind.Error()} }
