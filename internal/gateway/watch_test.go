package gateway

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

type event struct{ kind, id, data string }

func parseEvents(stream string) (events []event) {
	var e event
	for line := range strings.Lines(stream) {
		switch field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); field {
		case "event":
			e.kind = value
		case "id":
			e.id = value
		case "data":
			e.data = value
		case "":
			if e.data != "" {
				events = append(events, e)
			}
			e = event{}
		}
	}
	return events
}

// open starts a watch of the graph "g", and returns its stream once that has begun.
func (r *rig) open(ctx context.Context, headers ...string) *bufio.Reader {
	answer := must(r.http.Do(r.request(ctx, get, withQuery("watch", "graph", "g"), nil, headers...)))(r.t) //nolint:bodyclose // the cleanup does
	r.t.Cleanup(func() { answer.Body.Close() })
	if answer.StatusCode != http.StatusOK {
		r.t.Fatalf("the watch has status %d", answer.StatusCode)
	}
	return bufio.NewReader(answer.Body)
}

func TestAWatchResumesOnAnotherGatewayWithoutGaps(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ids := make([]string, 1100)
	for i := range ids {
		ids[i] = fmt.Sprint(i)
	}
	r.submit("g", ids...)
	stream, seen := r.open(t.Context()), ""
	for len(parseEvents(seen)) < 10 {
		seen += must(stream.ReadString('\n'))(t)
	}
	stopped := make(chan struct{})
	go func() { r.stop(); close(stopped) }()
	events := parseEvents(seen + string(must(io.ReadAll(stream))(t)))
	<-stopped
	if last := events[len(events)-1]; last.kind != "" {
		t.Fatalf("a shutdown ended the stream with %q", last)
	}

	r = serve(t, r.net)
	resumed := r.open(t.Context(), "Last-Event-ID", events[len(events)-1].id)
	r.post("cancel", object{"graph": "g"}).is("state", "cancelled")
	events = append(events, parseEvents(string(must(io.ReadAll(resumed))(t)))...)
	whole := parseEvents(r.get("watch", "graph", "g").text)
	if len(whole) < 2*len(ids) || whole[len(whole)-1].kind != "end" || !slices.Equal(events, whole) {
		t.Fatalf("got %d events in two parts, and %d at once", len(events), len(whole))
	}

	last := len(whole) - 2
	if got := parseEvents(r.get("watch", "graph", "g", "after", whole[last-1].id).text); !slices.Equal(got, whole[last:]) {
		t.Errorf("after the last event but one came %q", got)
	}
	both := r.request(t.Context(), get, withQuery("watch", "graph", "g", "after", whole[0].id), nil, "Last-Event-ID", whole[last].id)
	if got := parseEvents(r.send(both).text); !slices.Equal(got, whole[last+1:]) {
		t.Errorf("the header did not override the query: %d events", len(got))
	}
}

func TestAWatchIsRefusedWithAStatus(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.get("watch", "graph", "g").fails(http.StatusNotFound, "not_found", `g"`)
	r.submit("g", "a")
	r.get("watch", "graph", "g", "after", "nonsense").fails(http.StatusUnprocessableEntity, "invalid", "cursor")

	cursor := r.get("graph", "graph", "g").at("cursor").(string)
	r.post("cancel", object{"graph": "g"}).is("state", "cancelled")
	r.post("pack", `{"calls": [{"delete": {"graph": "g"}}]}`).is("answers.0.body.deleted", true)
	r.get("watch", "graph", "g", "after", cursor).fails(http.StatusGone, "compacted", "")
	r.submit("g", "a")
	r.get("watch", "graph", "g", "after", cursor).fails(http.StatusGone, "compacted", "")
}

func TestAWatchEndsWithItsReaderOrWithAProblem(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.submit("g", "a")
	ctx, hangUp := context.WithCancel(t.Context())
	r.open(ctx)
	r.waiting(1)
	hangUp()
	r.waiting(0)

	stream := r.open(t.Context())
	r.client.Close()
	events := parseEvents(string(must(io.ReadAll(stream))(t)))
	if last := events[len(events)-1]; last.kind != "problem" || matches("Failure", last.data) != nil {
		t.Fatalf("the stream ended with %q", last)
	}
}
