package memory

import (
	"maps"
	"slices"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/qc"
)

// A log is what a replica holds of one writer in one fence epoch.
//
//	1 … confirmed    chained to a head that a certificate named: kept for good
//	  … held         the tail, on the writer's word: taken back if the log is sealed
//	  loose          signed, but chained to neither yet
type log struct {
	anchor.Writer     // as the newest certificate has it
	index         int // its place in the frontier
	origin        qc.Hash

	entries   []*entry
	bytes     int64
	confirmed uint64
	// witness is the certificate that confirmed it. It matters while the entries up to the newest head are missing.
	witness []byte
	// vouched is the highest head that f+1 validators outside the writer's organisation have attested.
	vouched uint64

	loose      map[qc.Hash]*entry
	looseAt    map[uint64]*entry // the first for each counter
	looseBytes int64

	// fork is nil, or two entries that the writer signed with one counter.
	fork *[2]anchor.Mark
}

func newLog(shard qc.Hash, index int, w anchor.Writer) *log {
	return &log{
		Writer: w, index: index, origin: anchor.Origin(shard, w.Head.Writer).Hash,
		loose: map[qc.Hash]*entry{}, looseAt: map[uint64]*entry{},
	}
}

func (l *log) held() uint64 { return uint64(len(l.entries)) }

// attested is how far a clock component that names this log counts.
func (l *log) attested() uint64 { return min(l.confirmed, l.vouched) }

// sealed reports whether the writer's signature has ceased to be enough, so that only anchored entries are held.
func (l *log) sealed() bool { return l.Fenced || l.fork != nil }

// mark names the held entry with this counter, or for zero the origin.
func (l *log) mark(counter uint64) anchor.Mark {
	if counter == 0 {
		return anchor.Mark{Writer: l.Head.Writer, Hash: l.origin}
	}
	return l.entries[counter-1].Mark
}

func (l *log) holds(counter uint64, hash qc.Hash) bool {
	return counter <= l.held() && l.mark(counter).Hash == hash
}

// find returns the held or loose entry that m names, or nil.
func (l *log) find(m anchor.Mark) *entry {
	if m.Counter > 0 && l.holds(m.Counter, m.Hash) {
		return l.entries[m.Counter-1]
	}
	return l.loose[m.Hash]
}

// wants reports whether an entry with this counter could ever be held, as far as the replica knows.
func (l *log) wants(counter, window uint64) bool {
	if l.Fenced {
		window = 0
	}
	return counter > l.confirmed && counter <= l.Head.Counter+window
}

// compare notes a fork if the writer, who signed m, has signed something else with its counter.
func (l *log) compare(m anchor.Mark) {
	known := []anchor.Mark{l.Head, l.mark(min(m.Counter, l.held()))}
	if e := l.looseAt[m.Counter]; e != nil {
		known = append(known, e.Mark)
	}
	if i := slices.IndexFunc(known, m.Contradicts); i >= 0 && l.fork == nil {
		l.fork = &[2]anchor.Mark{known[i], m}
	}
}

func (l *log) addLoose(e *entry) {
	l.loose[e.Hash] = e
	l.looseBytes += e.size()
	if l.looseAt[e.Counter] == nil {
		l.looseAt[e.Counter] = e
	}
}

func (l *log) removeLoose(e *entry) {
	delete(l.loose, e.Hash)
	l.looseBytes -= e.size()
	if l.looseAt[e.Counter] == e {
		delete(l.looseAt, e.Counter)
	}
}

// dropLoose loses nothing that a peer will not send again.
func (l *log) dropLoose(unwanted func(*entry) bool) {
	for e := range maps.Values(l.loose) {
		if unwanted(e) {
			l.removeLoose(e)
		}
	}
}

// A follower is told of each entry that a log comes to hold, and of each that it takes back, last first.
type follower interface {
	added(*log, *entry)
	removed(*log, *entry)
}

func (l *log) push(e *entry, f follower) {
	l.entries = append(l.entries, e)
	l.bytes += e.size()
	f.added(l, e)
}

// truncate turns the held entries past counter loose. It is never asked for confirmed ones.
func (l *log) truncate(counter uint64, f follower) {
	for _, e := range slices.Backward(l.entries[counter:]) {
		l.bytes -= e.size()
		f.removed(l, e)
		l.addLoose(e)
	}
	l.entries = slices.Delete(l.entries, int(counter), len(l.entries))
}

// confirm makes the log hold the history that ends in an anchored head, if every entry of that is at hand.
func (l *log) confirm(head anchor.Mark, witness []byte, f follower) {
	l.compare(head)
	var run []*entry // last first
	counter, hash := head.Counter, head.Hash
	for ; !l.holds(counter, hash); counter-- {
		e := l.loose[hash]
		if e == nil || e.Counter != counter {
			return
		}
		run, hash = append(run, e), e.Prev
	}
	if counter < l.confirmed {
		return
	}
	if len(run) > 0 {
		l.truncate(counter, f)
	}
	for _, e := range slices.Backward(run) {
		l.removeLoose(e)
		l.push(e, f)
	}
	l.confirmed, l.witness = head.Counter, witness
}

// chainTail brings the tail in line: none for a sealed log, and otherwise all that chains on.
func (l *log) chainTail(window uint64, f follower) {
	if l.sealed() {
		l.truncate(l.confirmed, f)
		l.dropLoose(func(e *entry) bool { return !l.wants(e.Counter, window) })
	}
	for !l.sealed() {
		e := l.looseAt[l.held()+1]
		if e == nil || !l.holds(l.held(), e.Prev) {
			break
		}
		l.removeLoose(e)
		l.push(e, f)
	}
	if uint64(len(l.loose)) > window {
		l.dropLoose(func(*entry) bool { return true })
	}
}
