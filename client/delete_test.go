package client_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
)

// eachDeletion runs a test on a running graph "g". Its remove ends and deletes that, and may use the name again.
func eachDeletion(t *testing.T, test func(t *testing.T, b *book, remove func())) {
	for _, how := range []string{"retention", "delete", "name reused", "name reused and ended"} {
		t.Run(how, func(t *testing.T) {
			inFakeTime(t, func(l *chain.Limits) { l.Retention = chain.Duration(time.Second) }, func(t *testing.T, b *book) {
				c := oneTask(t, b)
				test(t, b, func() {
					must(c.Cancel(t.Context(), "g", ""))(t)
					if how == "retention" {
						time.Sleep(2 * time.Second)
					}
					if got := must(c.Delete(t.Context(), "g"))(t); got.Deleted != (how != "retention") {
						t.Fatalf("got %+v", got)
					}
					if how == "name reused" || how == "name reused and ended" {
						oneTask(t, b)
					}
					if how == "name reused and ended" {
						must(c.Cancel(t.Context(), "g", ""))(t)
					}
				})
			})
		})
	}
}

func TestAWatchWhoseGraphIsDeletedSaysSo(t *testing.T) {
	eachDeletion(t, func(t *testing.T, b *book, remove func()) {
		var events []graph.Event
		var last error
		for event, err := range b.client(t, "admin").Watch(deadline(t), "g", "") {
			if last = err; err == nil {
				if events = append(events, event); len(events) == 1 {
					remove()
				}
			}
		}
		if len(events) != 1 || !errors.Is(last, graph.ErrCompacted) {
			t.Fatalf("got %+v, then %v", events, last)
		}
	})
}

func TestAWaitWhoseGraphIsDeletedSaysSo(t *testing.T) {
	eachDeletion(t, func(t *testing.T, b *book, remove func()) {
		summary, err := b.client(t, "admin").Wait(deadline(t), "g", func(*graph.Summary) { remove() })
		if !errors.Is(err, graph.ErrCompacted) {
			t.Fatalf("got %+v, %v", summary, err)
		}
	})
}

func TestAWaitIsNotMisledByAnEarlierGraphOfItsName(t *testing.T) {
	inFakeTime(t, nil, func(t *testing.T, b *book) {
		behind := newBook(b.Cluster)
		oneTask(t, behind)
		c := oneTask(t, b)
		must(c.Cancel(t.Context(), "g", ""))(t)
		must(c.Delete(t.Context(), "g"))(t)
		oneTask(t, b)
		go func() {
			synctest.Wait()
			if _, err := c.Cancel(t.Context(), "g", ""); err != nil {
				t.Error(err)
			}
		}()
		waiter := b.over(t, "admin", laggard{b.as("admin"), behind.as("admin")})
		got := must(waiter.Wait(deadline(t), "g", func(s *graph.Summary) { t.Errorf("was shown %+v", s) }))(t)
		if got.State != graph.Cancelled {
			t.Fatalf("got %+v", got)
		}
	})
}
