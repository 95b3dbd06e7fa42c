package gateway

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"
)

// callers returns how many requests wait for calls under keys, and how many such calls run.
func (t *keyTable) callers() (callers, flights int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range t.entries {
		if e.flight != nil {
			callers, flights = callers+e.flight.callers, flights+1
		}
	}
	return callers, flights
}

func (r *rig) inFlight(callers, flights int) {
	r.t.Helper()
	eventually(r.t, "the calls under keys are as expected", func() bool {
		c, f := r.keys.callers()
		return c == callers && f == flights
	})
}

func TestARepeatGetsTheFirstAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.submit("g", "a", "b", "c")
	first := r.post("claim", `{"max": 1}`, keyHeader, "k").is("claims.0.task", "a")
	again := r.post("claim", `{"max": 1}`, keyHeader, "k")
	if again.text != first.text || again.header.Get(replayedHeader) != "true" || first.header.Get(replayedHeader) != "" {
		t.Fatalf("got %v, then %v", first, again)
	}
	r.post("claim", `{"max": 2}`, keyHeader, "k").fails(http.StatusConflict, "key_conflict", "another request")
	r.post("claim", `{"max": 1}`, keyHeader, "other").is("claims.0.task", "b")
	r.post("claim", nil, keyHeader, "").fails(http.StatusBadRequest, "bad_request", keyHeader)
	r.post("claim", nil, keyHeader, strings.Repeat("k", 256)).fails(http.StatusBadRequest, "bad_request", "255")

	// The route and the query are part of the request, and a refusal is an answer too.
	file := `{"tasks": [{"id": "a", "queue": "q"}]}`
	r.post("cancel", `{"graph": "h"}`, keyHeader, "c").fails(http.StatusNotFound, "not_found", "")
	r.post("submit?name=h", file, keyHeader, "s").is("created", true)
	r.post("submit?name=h", file, keyHeader, "s").is("created", true)
	r.post("submit?name=i", file, keyHeader, "s").fails(http.StatusConflict, "key_conflict", "")
	r.post("cancel", `{"graph": "h"}`, keyHeader, "c").fails(http.StatusNotFound, "not_found", "")
	r.post("rerun", `{"graph": "h"}`, keyHeader, "c").fails(http.StatusConflict, "key_conflict", "")

	// Another gateway has never seen the key.
	serve(t, r.net).post("claim", `{"max": 1}`, keyHeader, "k").is("claims.0.task", "c")
}

func TestRepeatsShareALongPoll(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var polls []<-chan response
	for range 3 {
		polls = append(polls, r.later(r.request(t.Context(), post, "claim", `{"wait": "10m"}`, keyHeader, "k")))
	}
	r.inFlight(3, 1)
	r.post("claim", nil, keyHeader, "k").fails(http.StatusConflict, "key_conflict", "")
	r.submit("g", "a", "b", "c")
	for _, poll := range polls {
		(<-poll).is("claims.0.task", "a")
	}
	r.get("graph", "graph", "g").is("counts.running", 1)
}

func TestALongPollThatNobodyAwaitsTakesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Without a key the first claim may still be on its way when its caller has gone, so that one asks for another queue.
	for body, headers := range map[string][]string{`{"wait": "10m", "queue": "q"}`: nil, `{"wait": "10m"}`: {keyHeader, "k"}} {
		ctx, hangUp := context.WithCancel(t.Context())
		r.later(r.request(ctx, post, "claim", body, headers...))
		r.waiting(1)
		hangUp()
		r.waiting(0)
	}
	r.submit("g", "a")
	r.post("claim", `{"wait": "10m"}`, keyHeader, "k").is("claims.0.task", "a").is("claims.0.attempt", 1)
	r.post("claim", `{"wait": "1ms"}`).is("claims.#", 0)
}

func TestAClaimOutlastsALostReplyAndATimeout(t *testing.T) {
	t.Parallel()
	patient := newRig(t)
	hasty := serve(t, patient.net, func(g *Gateway) { g.timeout = 20 * time.Millisecond })
	patient.submit("g", "a", "b", "c", "d")
	check(t, patient.net.Stop(0))

	ctx, hangUp := context.WithCancel(t.Context())
	patient.later(patient.request(ctx, post, "claim", nil, keyHeader, "k"))
	patient.inFlight(1, 1)
	hangUp()
	patient.inFlight(0, 1)
	for range 2 {
		hasty.post("claim", nil, keyHeader, "k").fails(http.StatusGatewayTimeout, "outcome_unknown", "repeat it")
	}
	hasty.get("usage").fails(http.StatusGatewayTimeout, "outcome_unknown", "no answer within 20ms")
	hasty.post("pack", `{"calls": [{"graph": {"graph": "g"}}]}`).is("answers.0.status", 504).is("answers.0.error.code", "outcome_unknown")

	check(t, patient.net.Start(t.Context(), 0))
	for _, r := range []*rig{patient, hasty} {
		r.inFlight(0, 0)
		got := r.post("claim", nil, keyHeader, "k").is("claims.#", 1)
		patient.post("complete", got.attempt(nil)).is("state", "succeeded")
	}
	patient.get("graph", "graph", "g").is("counts.succeeded", 2).is("counts.ready", 2)
}

func TestAnUnknownOutcomeIsNotKept(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.client.Close()
	for range 2 {
		if got := r.post("claim", nil, keyHeader, "k").fails(http.StatusGatewayTimeout, "outcome_unknown", ""); got.header.Get(replayedHeader) != "" {
			t.Fatal("the repeat was not run")
		}
	}
}

func TestKeysAreBoundedAndNeverForgottenEarly(t *testing.T) {
	now, table := time.Unix(0, 0), newKeyTable()
	table.maxKeys, table.maxBytes, table.now = 3, 250, func() time.Time { return now }
	expect := func(key byte, want string) {
		t.Helper()
		var started *entry
		got := "kept"
		if _, _, err := table.join(digest{key}, digest{}, func(e *entry, _ *flight) { started = e }); err != nil {
			got = describe(err).Code
		} else if started != nil {
			got = "run"
			table.land(started, reply{http.StatusOK, make([]byte, 100)}, true)
		}
		if got != want || table.bytes > table.maxBytes || len(table.entries) > table.maxKeys {
			t.Fatalf("key %d: %s, want %s, with %d bytes under %d keys", key, got, want, table.bytes, len(table.entries))
		}
	}
	expect(1, "run")
	now = now.Add(time.Minute)
	expect(2, "run")
	expect(1, "kept")
	expect(3, "run")
	expect(1, "answer_gone")
	expect(2, "kept")
	expect(4, "busy")
	now = now.Add(keyLifetime - time.Minute)
	expect(4, "run")
	expect(3, "kept")
	now = now.Add(keyLifetime)
	expect(3, "run")
	if len(table.entries) != 1 || table.answered.Len() != 1 || table.bytes != 100 {
		t.Fatalf("%d keys and %d bytes are left", len(table.entries), table.bytes)
	}
}
