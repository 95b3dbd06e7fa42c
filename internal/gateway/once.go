package gateway

import (
	"context"
	"crypto/sha256"
	"net/http"
	"time"

	"github.com/hotgraph/hotgraph/internal/wire"
)

const (
	keyHeader      = "Idempotency-Key"
	replayedHeader = "Idempotent-Replayed"
	maxKeyBytes    = 255
	// seeThrough is how long a call under a key goes on after its caller has been told that the outcome is unknown.
	// It is above a signed request's lifetime, after which that cannot run.
	seeThrough = 2 * time.Minute
)

// serveOnce makes a call at most once for its key. The call does not end with its request, so a repeat finds its answer.
func (g *Gateway) serveOnce(w http.ResponseWriter, r *http.Request, q *request, keys []string) {
	first := false // this request started the call, which then owns what it holds
	defer func() {
		if !first {
			q.held.release()
		}
	}()
	if len(keys) > 1 || keys[0] == "" || len(keys[0]) > maxKeyBytes {
		g.answer(nil, badRequest("give one %s of 1 to %d bytes, or none", keyHeader, maxKeyBytes)).send(w)
		return
	}
	body := sha256.Sum256(q.body)
	request := sha256.Sum256(wire.AppendBytes(body[:], r.URL.Path+"?"+r.URL.Query().Encode()))
	key := sha256.Sum256([]byte(keys[0]))

	ctx, done := g.caller(r)
	defer done()
	ctx, cancel := context.WithTimeout(ctx, q.allowed)
	defer cancel()
	for {
		answer, f, err := g.keys.join(key, request, func(e *entry, f *flight) {
			first = true
			g.detached.Go(func() { g.fly(q, e, f) })
		})
		if f != nil {
			select {
			case <-f.done:
				answer = f.answer
			case <-ctx.Done():
				err = problemf(codeUnknown, "outcome unknown (%v): the call goes on, so repeat it with the same %s", noAnswer(q.allowed), keyHeader)
			}
			g.keys.leave(f)
		}
		switch {
		case err != nil:
			answer = g.answer(nil, err)
		case answer.status == 0: // this request came just as the call was abandoned
			continue
		case !first:
			w.Header().Set(replayedHeader, "true")
		}
		answer.send(w)
		return
	}
}

func (g *Gateway) fly(q *request, e *entry, f *flight) {
	defer q.held.release()
	result, err := g.run(g.life, f.wanted, q, q.allowed+seeThrough)
	// A long poll that nobody waits for takes no task. It has changed nothing, so a repeat may poll afresh.
	if got, ok := result.(claimsView); ok && len(got.Claims) == 0 && f.wanted.Err() != nil {
		g.keys.land(e, reply{}, false)
		return
	}
	answer := g.answer(result, err)
	g.keys.land(e, answer, answer.status < http.StatusInternalServerError)
}
