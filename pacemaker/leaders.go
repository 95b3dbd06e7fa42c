package pacemaker

import (
	"cmp"
	"math"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	// lookBack is how many views old a header must be to affect a view's leader.
	// In steady state every validator has it final by then, and so all agree.
	lookBack = 4
	// firstBan is for how many views one strike passes a validator over. Each further strike doubles it.
	firstBan     = 64
	maxDoublings = 24
)

// Leaders rotates over the validators, and passes over those whose views were skipped, or who lead slowly.
// It is a function of the final headers alone.
type Leaders struct {
	faulty int
	// standings are the records after each of the last few final headers, oldest first.
	standings []standing
	pace      pace
}

type standing struct {
	view    uint64
	records []record // by validator; shared between standings, so never written
}

type record struct {
	strikes int
	until   uint64 // the first view that its strikes let it lead again
	benched uint64 // likewise, for leading slowly
}

func (r record) back() uint64 { return max(r.until, r.benched) }

// NewLeaders returns the rotation at genesis for n validators, of which at most faulty are passed over.
func NewLeaders(n, faulty int) *Leaders {
	return &Leaders{faulty: faulty, standings: []standing{{records: make([]record, n)}}, pace: pace{points: make([]int, n)}}
}

// Leader returns the leader of a view above the last final one.
func (l *Leaders) Leader(view uint64) int {
	records := l.standings[0].records
	for _, s := range l.standings {
		if s.view+lookBack <= view {
			records = s.records
		}
	}
	var passed []int
	for v, r := range records {
		if r.back() > view {
			passed = append(passed, v)
		}
	}
	if len(passed) > l.faulty {
		slices.SortStableFunc(passed, func(a, b int) int {
			return cmp.Or(cmp.Compare(records[b].strikes, records[a].strikes), cmp.Compare(records[b].back(), records[a].back()))
		})
		passed = passed[:l.faulty]
		slices.Sort(passed)
	}
	leader := int(view % uint64(len(records)-len(passed)))
	for _, v := range passed {
		if v <= leader {
			leader++
		}
	}
	return leader
}

// Final takes the next final header.
func (l *Leaders) Final(b *chain.Block) {
	records := l.standings[len(l.standings)-1].records
	slow, found := l.pace.judge(b)
	if found || b.View > b.ParentView+1 || records[b.Leader].strikes > 0 {
		records = slices.Clone(records)
		for skipped := b.ParentView + 1; skipped < b.View; skipped++ {
			r := &records[l.Leader(skipped)]
			r.until = b.View + lookBack + firstBan<<min(r.strikes, maxDoublings)
			r.strikes++
		}
		records[b.Leader] = record{benched: records[b.Leader].benched}
		if found {
			records[slow].benched = b.View + lookBack + benchViews
		}
	}
	l.standings = append(l.standings, standing{b.View, records})
	if len(l.standings) > lookBack {
		l.standings = slices.Delete(l.standings, 0, 1)
	}
}

// Validators returns how many validators take turns.
func (l *Leaders) Validators() int { return len(l.standings[0].records) }

// Clone returns a rotation that goes on by itself.
func (l *Leaders) Clone() *Leaders {
	return &Leaders{faulty: l.faulty, standings: slices.Clone(l.standings), pace: l.pace.clone()}
}

// MarshalBinary implements [encoding.BinaryMarshaler].
func (l *Leaders) MarshalBinary() ([]byte, error) {
	b := wire.AppendInt(wire.AppendInt([]byte{chain.Version}, l.Validators()), l.faulty)
	b = wire.AppendInt(b, len(l.standings))
	for _, s := range l.standings {
		b = wire.AppendUint(b, s.view)
		for _, r := range s.records {
			b = wire.AppendUint(wire.AppendUint(wire.AppendInt(b, r.strikes), r.until), r.benched)
		}
	}
	return l.pace.append(b), nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (l *Leaders) UnmarshalBinary(data []byte) error {
	return wire.Decode("rotation of leaders", data, func(r *wire.Reader) {
		r.Version(chain.Version)
		n := r.Int(qc.MaxValidators)
		l.faulty = r.Int(qc.MaxValidators)
		l.standings = make([]standing, r.Count(lookBack, 1+2*n))
		if l.faulty >= n || len(l.standings) == 0 {
			r.Failf("it leaves nobody to lead")
		}
		for i := range l.standings {
			l.standings[i] = standing{r.Uint(), make([]record, n)}
			for v := range n {
				l.standings[i].records[v] = record{r.Int(math.MaxInt32), r.Uint(), r.Uint()}
			}
		}
		l.pace.read(r, n)
	})
}
