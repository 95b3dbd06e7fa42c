package transport

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestQueueHoldsFramesOnlyWhileAConnectionIsNear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(1, 2*time.Second)
		push := func(body string, want bool) {
			t.Helper()
			if got := q.push(0, Bytes(body)); got != want {
				t.Fatalf("push(%q) = %v", body, got)
			}
		}
		push("at the start", true)
		time.Sleep(3 * time.Second)
		push("peer is down", false)
		q.expect()
		push("old", true)
		time.Sleep(1500 * time.Millisecond)
		push("fresh", true)
		time.Sleep(time.Second)
		q.connected()
		time.Sleep(time.Minute)
		if got := q.take(nil); len(got) != 1 || string(got[0].body.(Bytes)) != "fresh" || q.settle() != len("fresh") {
			t.Fatalf("took %v, with %d bytes counted", got, q.settle())
		}
		push("behind a dead connection", true)
		q.disconnected()
		push("new", true)
		if got := q.settle(); got != len("new") {
			t.Fatalf("%d bytes are queued", got)
		}
	})
}
