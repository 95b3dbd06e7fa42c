package pacemaker

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
)

// A run finalises a block in every view whose leader is alive.
type run struct {
	*Leaders
	view, last uint64
}

func newRun(n int) *run { return &run{Leaders: NewLeaders(n, (n-1)/3)} }

// play returns the views that the dead led.
func (r *run) play(views int, dead ...int) (skipped []uint64) {
	for range views {
		r.view++
		leader := r.Leader(r.view)
		if slices.Contains(dead, leader) {
			skipped = append(skipped, r.view)
			continue
		}
		r.Final(&chain.Block{View: r.view, ParentView: r.last, Leader: leader})
		r.last = r.view
	}
	return skipped
}

// eligible returns who would lead a view, if the rotation stood at each of its places in turn.
func eligible(l *Leaders, view uint64) []int {
	var leaders []int
	for i := range uint64(len(l.standings[0].records)) {
		leaders = append(leaders, l.Leader(view+i))
	}
	slices.Sort(leaders)
	return slices.Compact(leaders)
}

func (l *Leaders) latest() []record {
	return l.standings[len(l.standings)-1].records
}

func TestHealthyValidatorsTakeTurns(t *testing.T) {
	for n := 1; n <= 10; n++ {
		r := newRun(n)
		for view := uint64(1); view < 50; view++ {
			if got := r.Leader(view); got != int(view)%n {
				t.Fatalf("n = %d: validator %d leads view %d", n, got, view)
			}
			r.play(1)
		}
	}
}

func TestABanStartsAfterTheLookBackAndDoubles(t *testing.T) {
	for strikes, ban := range []uint64{64, 128, 256} {
		l := NewLeaders(4, 1)
		l.standings[0].records[1].strikes = strikes
		l.Final(&chain.Block{View: 2, Leader: 2})
		if l.Leader(5) != 1 || l.latest()[1].strikes != strikes+1 {
			t.Fatalf("view 5 is led by %d, with the record %+v", l.Leader(5), l.latest()[1])
		}
		for view := uint64(6); view < 6+ban+8; view++ {
			want := int(view % 4)
			if view < 6+ban {
				want = []int{0, 2, 3}[view%3]
			}
			if got := l.Leader(view); got != want {
				t.Fatalf("strike %d: validator %d leads view %d, not %d", strikes+1, got, view, want)
			}
		}
	}
}

func TestAFinalBlockClearsItsLeader(t *testing.T) {
	r := newRun(4)
	if r.play(100, 1); r.latest()[1].strikes == 0 || len(eligible(r.Leaders, r.view+1)) != 3 {
		t.Fatal("the dead validator is not passed over")
	}
	if r.play(100); r.latest()[1] != (record{}) || len(eligible(r.Leaders, r.view+1)) != 4 {
		t.Fatalf("after its return its record is %+v", r.latest()[1])
	}
}

func TestTheFewestStrikesAreReleased(t *testing.T) {
	l := NewLeaders(7, 2)
	copy(l.standings[0].records, []record{{1, 900, 0}, {3, 100, 0}, {}, {2, 100, 0}, {2, 200, 0}})
	if got := eligible(l, 10); !slices.Equal(got, []int{0, 2, 3, 5, 6}) {
		t.Errorf("eligible: %v", got)
	}
}

func TestOneDeadValidatorOfFourCostsFewViews(t *testing.T) {
	for dead := range 4 {
		r := newRun(4)
		first, later := r.play(1000, dead), r.play(9000, dead)
		t.Logf("validator %d: %d timeouts in the first 1,000 views, %d in the next 9,000", dead, len(first), len(later))
		if len(first) > 6 || len(later) > 4 {
			t.Errorf("validator %d led views %v and %v", dead, first, later)
		}
	}
}

func TestBansNeverOverflow(t *testing.T) {
	l := NewLeaders(4, 1)
	l.Final(&chain.Block{View: 1000, Leader: 0})
	if r := l.latest()[1]; r.strikes != 250 || r.until != 1000+lookBack+firstBan<<maxDoublings {
		t.Errorf("after 250 skipped turns: %+v", r)
	}
}

// Validators agree on a view's leader whether or not they have the last three views' headers.
func TestRecentHeadersDoNotAffectTheLeader(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		n := 1 + rng.IntN(10)
		ahead, behind := NewLeaders(n, (n-1)/3), NewLeaders(n, (n-1)/3)
		var recent chain.Blocks
		var last uint64
		for view := uint64(1); view < 1000; view++ {
			for ; len(recent) > 0 && recent[0].View+lookBack <= view; recent = recent[1:] {
				behind.Final(recent[0])
			}
			leader := ahead.Leader(view)
			if leader != behind.Leader(view) || leader >= n {
				t.Fatalf("seed %d: view %d is led by %d or %d, of %d", seed, view, leader, behind.Leader(view), n)
			}
			if rng.Uint64N(40) >= seed/2 {
				b := &chain.Block{View: view, ParentView: last, Leader: leader}
				ahead.Final(b)
				recent, last = append(recent, b), view
			}
		}
		if len(ahead.standings) > lookBack {
			t.Fatalf("seed %d: %d standings are kept", seed, len(ahead.standings))
		}
	}
}

func TestACopyOrADecodedRotationGoesOnAlike(t *testing.T) {
	r := newRun(7)
	r.play(200, 2, 5)
	encoded, _ := r.MarshalBinary()
	decoded := new(Leaders)
	if err := decoded.UnmarshalBinary(encoded); err != nil {
		t.Fatal(err)
	}
	twins := []*run{{decoded, r.view, r.last}, {r.Clone(), r.view, r.last}}
	want := r.play(900, 2, 3)
	for i, twin := range twins {
		if got := twin.play(900, 2, 3); !slices.Equal(got, want) || len(want) == 0 {
			t.Errorf("twin %d skips views %v, not %v", i, got, want)
		}
	}
}

func FuzzDecodeLeaders(f *testing.F) {
	r := newRun(4)
	r.play(20, 1)
	encoded, _ := r.MarshalBinary()
	f.Add(encoded)
	f.Add([]byte{chain.Version, 1, 1, 1, 0, 0, 9})
	f.Fuzz(func(t *testing.T, data []byte) {
		l := new(Leaders)
		if l.UnmarshalBinary(data) != nil {
			return
		}
		if again, _ := l.MarshalBinary(); !slices.Equal(again, data) {
			t.Fatal("it has two encodings")
		}
		if l.Final(&chain.Block{View: 3}); l.Leader(4) >= l.Validators() {
			t.Fatal("the leader is no validator")
		}
	})
}
