package sim

import (
	"testing"

	"github.com/hotgraph/hotgraph/internal/message"
)

// wentBack returns a validator whose disk is an older copy, which nothing on it says. It has helped to make the last QC.
func wentBack(w *world) *host {
	h, spare := w.hosts[3], w.hosts[0]
	w.grow(3)
	w.settle(w.hosts...)
	h.backup = h.disk.Clone()
	spare.bench()
	w.grow(3)
	w.settle(w.hosts[1:]...)
	spare.restore()
	w.settle(w.hosts...)
	h.rollBack()
	return h
}

func TestValidatorLearnsThatItsDiskWentBack(t *testing.T) {
	for name, only := range map[string]func(message.Message) message.Message{
		"from a witness": func(m message.Message) message.Message {
			if high, commit, tc := certificatesOf(m); high != nil || commit != nil || tc != nil {
				return nil
			}
			return m
		},
		"from a certificate that bears its signature": func(m message.Message) message.Message {
			if witness, ok := m.(*message.Witness); ok {
				return &message.Witness{Epoch: witness.Epoch, Ask: witness.Ask, View: witness.View}
			}
			return m
		},
	} {
		t.Run(name, func(t *testing.T) {
			enact(t, quietPlan(1, 4), func(w *world) {
				h := wentBack(w)
				last := w.newest().pasts[h.id]
				w.net.filter = func(_, to *host, m message.Message) message.Message {
					if to == h {
						return only(m)
					}
					return m
				}
				if h.saved().Lost {
					t.Fatal("the disk gives itself away")
				}
				h.start()
				w.mustReach("it to note the loss on its disk", func() bool { return h.saved().Lost })
				if s := h.replica.Status(); !s.Lost || s.Signing || w.newest().pasts[h.id] != last {
					t.Errorf("it stands at %+v, and has signed up to %+v", s.Position, w.newest().pasts[h.id])
				}
				w.net.filter = nil
				w.settle(w.hosts...)
				if barred := h.saved().State.Barred; barred < last.voted {
					t.Errorf("it is barred up to view %d, and had voted in %d", barred, last.voted)
				}
				w.hosts[0].bench() // so that the quorum needs it
				w.grow(3)
			})
		})
	}
}

func TestValidatorWithAnEmptyDiskSignsAgain(t *testing.T) {
	for _, n := range []int{2, 3, 4, 7} {
		enact(t, pruning(quietPlan(1, n)), func(w *world) {
			for _, h := range w.hosts {
				w.grow(10)
				w.settle(w.hosts...)
				before := w.newest().pasts[h.id].voted
				h.forget()
				h.start()
				w.settle(w.hosts...)
				w.grow(3)
				w.mustReach("its vote", func() bool { return w.newest().pasts[h.id].voted > before })
			}
			if w.installs < n {
				t.Errorf("n = %d: only %d snapshots were installed", n, w.installs)
			}
		})
	}
}

// The first may have signed in the view after its witness's, and with that signature the second may have gone one further.
func TestWitnessThatWasBarredBarsTheNextForLonger(t *testing.T) {
	enact(t, quietPlan(1, 2), func(w *world) {
		w.grow(3)
		var bars []uint64
		for _, h := range w.hosts {
			w.settle(w.hosts...)
			h.forget()
			h.start()
			w.settle(w.hosts...)
			bars = append(bars, h.saved().State.Barred)
		}
		if bars[1] <= bars[0] {
			t.Errorf("they are barred up to the views %v", bars)
		}
		w.grow(3)
	})
}
