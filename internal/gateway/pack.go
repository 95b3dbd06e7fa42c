package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/hotgraph/hotgraph/graph"
)

// A packCall is many calls in one request: {"calls": [{"ROUTE": ARGUMENTS}, …]}.
type packCall struct{ calls []call }

var errPackShape = badRequest(`a pack looks like {"calls": [{"renew": {…}}, {"complete": {…}}]}, with one key in each call`)

// decode reads each call straight into its own type, so that a pack is parsed once.
func (p *packCall) decode(decoder *json.Decoder) error {
	expect := func(tokens ...json.Token) bool {
		for _, want := range tokens {
			if got, err := decoder.Token(); err != nil || got != want {
				return false
			}
		}
		return true
	}
	if !expect(json.Delim('{'), "calls", json.Delim('[')) {
		return errPackShape
	}
	for decoder.More() {
		if len(p.calls) == maxPack {
			return problemf(codeTooLarge, "the pack is over the limit of %d calls: split it", maxPack)
		}
		if !expect(json.Delim('{')) {
			return inCall(len(p.calls), errPackShape)
		}
		c, err := decodePacked(decoder)
		if err == nil && !expect(json.Delim('}')) {
			err = errPackShape
		}
		if err != nil {
			return inCall(len(p.calls), err)
		}
		p.calls = append(p.calls, c)
	}
	if !expect(json.Delim(']'), json.Delim('}')) {
		return errPackShape
	}
	return nil
}

func decodePacked(decoder *json.Decoder) (call, error) {
	key, err := decoder.Token()
	name, isKey := key.(string)
	if err != nil || !isKey {
		return nil, errPackShape
	}
	if !routes[name].packs {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(routes)), func(name string) bool { return !routes[name].packs })
		return nil, badRequest("%q cannot go in a pack, which takes %s", name, strings.Join(names, ", "))
	}
	c := routes[name].new()
	return c, decodeCall(decoder, c)
}

// inCall says in an error which call of a pack it is about.
func inCall(i int, err error) error {
	p := *describe(err)
	p.Message = fmt.Sprintf("calls[%d]: %s", i, p.Message)
	return &p
}

func (p *packCall) check() error {
	claimed := 0
	for i, c := range p.calls {
		if err := c.check(); err != nil {
			return inCall(i, err)
		}
		if w, ok := c.(waiter); ok && w.wait() > 0 {
			return inCall(i, badRequest(`"wait" cannot go in a pack, whose other answers it would hold up`))
		}
		if claim, ok := c.(*claimCall); ok {
			claimed += claim.limit()
		}
	}
	if claimed > graph.MaxClaim {
		return problemf(codeTooLarge, "the pack claims %d tasks, which is over the limit of %d: split it", claimed, graph.MaxClaim)
	}
	return nil
}

type packView struct {
	Answers []packedAnswer `json:"answers"`
}

type packedAnswer struct {
	Status int      `json:"status"`
	Body   any      `json:"body,omitempty"`
	Error  *problem `json:"error,omitempty"`
}

// run makes the calls at once, which is what has the client sign them together.
func (p *packCall) run(ctx context.Context, s scope) (any, error) { //nolint:unparam // it is a call
	answers := make([]packedAnswer, len(p.calls))
	var running sync.WaitGroup
	for i, c := range p.calls {
		running.Go(func() {
			if result, err := c.run(ctx, s); err != nil {
				refusal := describe(err)
				answers[i] = packedAnswer{Status: refusal.status, Error: refusal}
			} else {
				answers[i] = packedAnswer{Status: http.StatusOK, Body: result}
			}
		})
	}
	running.Wait()
	return packView{answers}, nil
}
