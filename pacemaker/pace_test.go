package pacemaker

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

// pacedRun finalises a block in every view. It returns how many each validator led.
func pacedRun(t *testing.T, l *Leaders, views uint64, delay func(leader int) (beforeDating, after time.Duration)) []int {
	led, now := make([]int, l.Validators()), time.Hour
	for view := uint64(1); view <= views; view++ {
		leader := l.Leader(view)
		before, after := delay(leader)
		l.Final(&chain.Block{View: view, ParentView: view - 1, Leader: leader, Time: int64(now + before)})
		now += before + after + 10*time.Millisecond
		led[leader]++
		if view%97 == 0 {
			var restored Leaders
			encoded, _ := l.MarshalBinary()
			if err := restored.UnmarshalBinary(encoded); err != nil || !reflect.DeepEqual(&restored, l) {
				t.Fatalf("in view %d it is restored as %+v: %v", view, restored, err)
			}
		}
	}
	return led
}

func TestOneThatLeadsSlowlyIsPassedOverHoweverItDatesItsBlocks(t *testing.T) {
	const views, late = 5000, 200 * time.Millisecond
	for _, n := range []int{4, 7, 16} {
		for slow := range n {
			for _, before := range []time.Duration{0, late / 2, late} {
				led := pacedRun(t, NewLeaders(n, (n-1)/3), views, func(leader int) (time.Duration, time.Duration) {
					if leader == slow {
						return before, late - before
					}
					return 0, 0
				})
				if led[slow] > views/100 {
					t.Errorf("of %d, validator %d dates its blocks %v late and still leads: %v", n, slow, before, led)
				}
			}
		}
	}
}

func TestAnEvenPacePassesNobodyOver(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	led := pacedRun(t, NewLeaders(4, 1), 4000, func(int) (time.Duration, time.Duration) {
		return time.Duration(random.Int64N(int64(25 * time.Millisecond))), 0
	})
	if !reflect.DeepEqual(led, []int{1000, 1000, 1000, 1000}) {
		t.Errorf("they led %v", led)
	}
}

func TestADeadLeaderStaysPassedOverBeforeASlowOne(t *testing.T) {
	l := NewLeaders(4, 1)
	l.standings[0].records[2] = record{strikes: 1, until: 1 << 20}
	led := pacedRun(t, l, 1000, func(leader int) (time.Duration, time.Duration) { return 0, time.Duration(leader/3) * time.Second })
	if led[2] != 0 {
		t.Errorf("they led %v", led)
	}
}
