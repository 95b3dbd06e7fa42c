package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

// The ways in which a check fails.
var (
	ErrRejected  = errors.New("no order of the calls explains their answers")
	ErrUndecided = errors.New("the checker ran out of time")
)

// An Operation is a call and its answer.
type Operation struct {
	Client int       `json:"client"`
	Call   Call      `json:"call"`
	Answer Answer    `json:"answer"`
	Began  time.Time `json:"began"`
	Ended  time.Time `json:"ended"`
}

// A History is operations by their graph. Its zero value is empty, and it is safe for concurrent use.
type History struct {
	mu     sync.Mutex
	graphs map[string][]Operation
}

// Add records operations.
func (h *History) Add(ops ...Operation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.graphs == nil {
		h.graphs = map[string][]Operation{}
	}
	for _, op := range ops {
		h.graphs[op.Call.Graph] = append(h.graphs[op.Call.Graph], op)
	}
}

// Graphs returns the names of the graphs, sorted.
func (h *History) Graphs() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(h.graphs))
}

// Of returns the operations on one graph.
func (h *History) Of(graph string) []Operation {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.graphs[graph])
}

// Save writes one operation a line, graph by graph.
func (h *History) Save(path string) error {
	var text bytes.Buffer
	for _, graph := range h.Graphs() {
		for _, op := range h.Of(graph) {
			if err := json.NewEncoder(&text).Encode(op); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(path, text.Bytes(), 0o600)
}

// Check returns nil if the operations on one graph are linearizable.
func Check(ops []Operation, patience time.Duration) error {
	checked := []porcupine.Operation{{Call: math.MaxInt64 - 1, Return: math.MaxInt64 - 1}}
	for _, op := range ops {
		// Differences of times, since those come from the monotonic clock.
		began, ended := op.Began.Sub(ops[0].Began), op.Ended.Sub(ops[0].Began)
		if op.Answer.Unknown {
			if ended = math.MaxInt64; op.Call.Verb == Read {
				continue
			}
		}
		checked = append(checked, porcupine.Operation{ClientId: op.Client, Input: op.Call, Output: op.Answer, Call: int64(began), Return: int64(ended)})
	}
	switch porcupine.CheckOperationsTimeout(model.ToModel(), checked, patience) {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return fmt.Errorf("graph %s: %w", ops[0].Call.Graph, ErrRejected)
	}
	return fmt.Errorf("graph %s: %w", ops[0].Call.Graph, ErrUndecided)
}
