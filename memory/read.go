package memory

import (
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/chain"
)

// Status is where a replica stands.
type Status struct {
	// Shard is "ORG/NAME".
	Shard string
	// Height is that of the block in which the frontier that the replica knows last changed.
	Height uint64
	// Certificate proves that frontier. [anchor.DecodeResult] reads its one result.
	Certificate *chain.Receipt
	// Logs has one for each writer and fence epoch, in the order of joining.
	Logs []LogStatus
}

// LogStatus is where a replica stands with one writer in one fence epoch.
type LogStatus struct {
	Writer  string
	Epoch   uint64
	Fenced  bool
	Strikes int
	// Held is the counter of the last entry here, and Anchored that of the last in the ledger.
	// Attested is how far clock components that name this log count.
	Held, Anchored, Attested uint64
	// Quarantined counts the entries that wait for another log to be attested.
	Quarantined int
	// Bytes is what the log counts against [Config.WriterBytes].
	Bytes int64
}

func (s *state) status() Status {
	_, receipt, _ := parseCertificate(s.cert.encoded) // a copy of what has been read before
	status := Status{Shard: s.cert.Shard, Height: s.cert.Height, Certificate: receipt}
	for _, w := range s.writers {
		status.Logs = append(status.Logs, LogStatus{
			Writer: w.Agent(), Epoch: w.Epoch, Fenced: w.Fenced, Strikes: len(w.Strikes),
			Held: w.held(), Anchored: w.Head.Counter, Attested: w.attested(), Bytes: w.bytes + w.looseBytes,
		})
	}
	for _, r := range s.registers {
		for _, lane := range r {
			for _, e := range lane.writes {
				if e.Writer != s.self && s.quarantined(r, e) {
					status.Logs[lane.log.index].Quarantined++
				}
			}
		}
	}
	return status
}

// values returns the writes to a key that readers see.
func (s *state) values(key string) []*entry {
	return slices.DeleteFunc(s.view(key, s.logs[s.self]), (*entry).deletes)
}

func (s *state) get(key string) (versions []Version, err error) {
	for _, e := range s.values(key) {
		l := s.logs[e.Writer]
		if e.hollow() {
			return nil, fmt.Errorf("%w: entry %d of %q, a write to %q, came without its value: merge from a peer that has it", ErrIncomplete, e.Counter, l.Agent(), key)
		}
		versions = append(versions, Version{slices.Clone(e.value), l.Agent(), l.Epoch, e.Counter})
	}
	return versions, nil
}
