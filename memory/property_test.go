package memory

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/ledger"
	"github.com/hotgraph/hotgraph/qc"
)

var seeds = flag.Uint64("seeds", 12, "how many random histories to play")

// A play is a random history of three honest writers, two lying ones and a lying validator.
type play struct {
	*world
	*rand.Rand
	honest []*node
	liars  []*pen
	// entries is all that was ever signed, in order, each with how many certificates there were by then.
	entries []*entry
	born    map[qc.Hash]int
	certs   []*certificate
	ordered map[[2]qc.Hash]bool
	last    map[*node][]LogStatus
}

var honestNames = []string{"a", "b", "c"}

func pick[T any](p *play, list []T) T { return list[p.IntN(len(list))] }

func (p *play) note(e *entry) {
	p.entries, p.born[e.Hash] = append(p.entries, new(*e)), len(p.certs)-1
}

func (p *play) noteCertificate() { p.certs = append(p.certs, p.certificate()) }

func (p *play) find(hash qc.Hash) *entry {
	if i := slices.IndexFunc(p.entries, func(e *entry) bool { return e.Hash == hash }); i >= 0 {
		return p.entries[i]
	}
	return nil
}

// history returns the entries that lead to head.
func (p *play) history(head anchor.Mark) (entries []*entry) {
	for e := p.find(head.Hash); e != nil; e = p.find(e.Prev) {
		entries = slices.Insert(entries, 0, e)
	}
	return entries
}

func (p *play) step(restarts bool) {
	i, key := p.IntN(len(p.honest)), fmt.Sprint("k", p.IntN(3))
	n, liar := p.honest[i], pick(p, p.liars)
	switch roll := p.IntN(100); {
	case roll < 30:
		value := []byte(fmt.Sprint(len(p.entries)))
		if roll < 3 {
			value = nil
		}
		p.check(n.write(n.key, key, value))
		own := n.writer(n.self).entries
		p.note(own[len(own)-1])
	case roll < 55:
		p.check(n.pull(pick(p, p.honest)))
	case roll < 65:
		p.check(n.sync()) // whatever the liars have done
		p.noteCertificate()
	case roll < 80:
		p.lie(liar, key)
	case roll < 88:
		p.check(n.take(p.fresh(p.history(liar.head)...)))
	case roll < 93:
		if entries := p.history(liar.head); len(entries) > 0 && liar.anchor(entries...) == nil {
			p.noteCertificate()
		}
	case roll < 95:
		p.rekey(honestNames[i])
		n.agent = p.agent(honestNames[i])
		n.self = public(n.key)
		p.check(n.run(anchor.JoinOp(shard)))
		p.noteCertificate()
	default:
		p.want(n.take(p.bundle(p.lieAsValidator())), qc.ErrInvalid)
	}
	if restarts && p.IntN(8) == 0 {
		var snapshot bytes.Buffer
		must(p.ledger.Snapshot().WriteTo(&snapshot))(p)
		p.ledger = must(ledger.Restore(&snapshot, p.blocks.File, ledger.Only(graph.New)))(p)
		before := views(n.state)
		if n.restart(); views(n.state) != before {
			p.Fatalf("a restart changed %s to %s", before, views(n.state))
		}
	}
}

// lie signs an entry with any clock, and sometimes on a fork.
func (p *play) lie(liar *pen, key string) {
	if history := p.history(liar.head); len(history) > 1 && p.IntN(15) == 0 {
		liar.head = pick(p, history).Mark
	}
	var clock []anchor.Mark
	for range min(p.IntN(3), len(p.entries)) {
		m := pick(p, p.entries).Mark
		if p.IntN(10) == 0 {
			m.Counter++
		}
		if m.Writer != liar.head.Writer && !slices.ContainsFunc(clock, func(other anchor.Mark) bool { return anchor.CompareMarks(m, other) == 0 }) {
			clock = append(clock, m)
		}
	}
	p.note(liar.write(key, fmt.Sprint("lie ", len(p.entries)), clock...))
}

// lieAsValidator returns a sound receipt of a made-up frontier, but that only one validator has signed it.
func (p *play) lieAsValidator() []byte {
	_, receipt, _ := parseCertificate(p.certs[len(p.certs)-1].encoded)
	result := receipt.Outcome.Results[0]
	result[len(result)-3]++ // in the last writer's head
	var history chain.History
	record := history.Append(p.blocks.Child(p.blocks.Genesis(), 1), []chain.Outcome{receipt.Outcome})
	attestation := p.signing.Certify(history.Statement(), 3)
	if p.IntN(2) == 0 {
		attestation.Signers = qc.NewBitmap(4, 1, 2, 3)
	}
	return must(must(history.Prove(p.signing.Set, record, 0, attestation))(p).MarshalBinary())(p)
}

// watch checks that no counter of n has gone back, and that it orders no two writes against another replica.
func (p *play) watch(n *node) {
	logs := n.status().Logs
	for i, was := range p.last[n] {
		now := logs[i]
		if now.Anchored < was.Anchored || now.Attested < was.Attested || now.Strikes < was.Strikes || was.Fenced && (!now.Fenced || now.Anchored != was.Anchored) {
			p.Fatalf("%+v went back to %+v", was, now)
		}
		if honest := !strings.HasPrefix(now.Writer, "org3/"); honest && (now.Strikes > 0 || now.Held < was.Held && !now.Fenced) {
			p.Fatalf("an honest writer went from %+v to %+v", was, now)
		}
	}
	p.last[n] = logs

	// A lone write that is shown comes after every one that is held, not quarantined and not shown.
	for key, r := range n.registers {
		shown := n.view(key, nil)
		if len(shown) != 1 {
			continue
		}
		for _, w := range n.writers {
			for _, e := range w.entries {
				if e.key == key && e != shown[0] && e.forged == 0 && (e.hollow() || !n.quarantined(r, e)) {
					p.order(e, shown[0])
				}
			}
		}
	}
}

func (p *play) order(earlier, later *entry) {
	if p.ordered[[2]qc.Hash{earlier.Hash, later.Hash}] = true; p.ordered[[2]qc.Hash{later.Hash, earlier.Hash}] {
		p.Fatalf("%s and %s are ordered both ways", describe(earlier), describe(later))
	}
	if slices.Index(p.entries, p.find(earlier.Hash)) > slices.Index(p.entries, p.find(later.Hash)) {
		p.Fatalf("%s is ordered before %s, which was signed first", describe(earlier), describe(later))
	}
}

// observe gives a new replica every entry and certificate, one at a time, in any order and with repeats.
func (p *play) observe() string {
	newest := len(p.certs) - 1
	var deliveries []func(cert int) []byte
	var oldest []int
	add := func(cert int, entries ...*entry) {
		deliveries = append(deliveries, func(cert int) []byte { return p.bundle(p.certs[cert].encoded, entries...) })
		oldest = append(oldest, cert)
	}
	for _, e := range p.entries {
		for range 1 + p.IntN(4)/3 {
			add(p.born[e.Hash], e)
		}
	}
	for cert := range p.certs {
		add(cert)
	}
	n := &node{state: newState(p.inForce(), p.certs[0], anchor.Key{}, DefaultWriterBytes)}
	order := p.Perm(len(deliveries))
	if p.IntN(2) == 0 { // or the newest certificate would nearly always come early
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(oldest[i]/3, oldest[j]/3) })
	}
	for _, i := range order {
		err := n.take(deliveries[i](oldest[i]))
		if errors.Is(err, ErrStaleCertificate) || errors.Is(err, ErrFenceEpochMismatch) {
			err = n.take(deliveries[i](slices.IndexFunc(p.certs, func(c *certificate) bool { return c.Revision == n.cert.Revision })))
		}
		p.check(err)
		p.watch(n)
	}
	if n.cert.Revision != p.certs[newest].Revision {
		p.Fatalf("it stopped at revision %d", n.cert.Revision)
	}
	return views(n.state)
}

// model says, by brute force, what is shown when all is anchored or fenced.
func (p *play) model() string {
	var anchored []*entry
	for _, w := range p.certificate().Writers {
		anchored = append(anchored, p.history(w.Head)...)
	}
	writes := slices.DeleteFunc(slices.Clone(anchored), func(e *entry) bool {
		return slices.ContainsFunc(e.Clock, func(m anchor.Mark) bool { return !m.Verify(p.id) })
	})
	var b strings.Builder
	for _, e := range slices.SortedStableFunc(slices.Values(writes), func(a, b *entry) int { return cmp.Compare(a.key, b.key) }) {
		names := func(m anchor.Mark) bool {
			return m.Writer == e.Writer && m.Counter >= e.Counter && slices.Contains(anchored, p.find(m.Hash))
		}
		if !slices.ContainsFunc(writes, func(later *entry) bool {
			return later.key == e.key && later != e && (names(later.Mark) || slices.ContainsFunc(later.Clock, names))
		}) {
			b.WriteString(describe(e))
		}
	}
	return b.String()
}

func playOut(w *world, seed uint64, restarts bool) {
	p := &play{
		world: w, Rand: rand.New(rand.NewPCG(seed, 0)), liars: []*pen{w.pen("liar"), w.pen("crony")},
		born: map[qc.Hash]int{}, ordered: map[[2]qc.Hash]bool{}, last: map[*node][]LogStatus{},
	}
	for _, name := range honestNames {
		p.honest = append(p.honest, w.node(name))
	}
	p.noteCertificate()
	for range 120 {
		p.step(restarts)
		for _, n := range p.honest {
			p.watch(n)
		}
	}
	if p.noteCertificate(); !restarts {
		if one, other := p.observe(), p.observe(); one != other {
			w.Fatalf("one order gave\n%s\nand another\n%s", one, other)
		}
	}

	w.rekey("liar")
	w.rekey("crony")
	for _, n := range p.honest {
		w.check(n.sync())
	}
	w.check(p.honest[0].take(w.fresh(p.entries...)))
	want := p.model()
	for _, n := range p.honest {
		w.check(n.pull(p.honest[0]))
		if p.watch(n); views(n.state) != want {
			w.Fatalf("got\n%s\nwant\n%s", views(n.state), want)
		}
	}
	if len(p.ordered) == 0 {
		w.Fatal("no two writes were ever ordered")
	}
}

func TestReplicasAgreeWhateverLiarsDo(t *testing.T) {
	for seed := range *seeds {
		if testing.Short() && seed > 0 {
			break
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { playOut(modelWorld(t), seed, false) })
	}
}

func TestARestartChangesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts no goroutine, and is slow under the race detector")
	}
	for seed := range (*seeds + 5) / 6 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { playOut(worldOn(t, chaintest.Real(4)), seed, true) })
	}
}
