package anchor

import (
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/qc"
)

// A Frontier is all that the ledger knows of a shard's logs. Its receipt is the shard's certificate.
type Frontier struct {
	// Shard is "ORG/NAME". ID tells it from any other that has had the name, in any cluster.
	Shard string
	ID    qc.Hash
	// Height is that of the block that last changed the frontier, and Revision counts the changes.
	Height, Revision uint64
	// Writers is in the order of joining, and only grows. An agent is listed once for each fence epoch in which it joined.
	Writers []Writer
}

// A Writer is one agent in one fence epoch, with its log.
type Writer struct {
	Org, Name string
	// Epoch is the agent's fence epoch in the registry when it joined.
	Epoch uint64
	// Head is the last anchored entry. Head.Writer is the agent's key.
	Head Mark
	// Fenced is set for good by a re-key, a revocation, the loss of the right to write, or evidence.
	Fenced bool
	// Strikes holds the counters of the entries that were proved to hold a forgery.
	Strikes []uint64
}

// Agent returns "ORG/NAME".
func (w *Writer) Agent() string { return w.Org + "/" + w.Name }

func (f *Frontier) append(b []byte) []byte {
	b = append(wire.AppendBytes(b, f.Shard), f.ID[:]...)
	b = wire.AppendInt(wire.AppendUint(wire.AppendUint(b, f.Height), f.Revision), len(f.Writers))
	for i := range f.Writers {
		w := &f.Writers[i]
		b = wire.AppendUint(wire.AppendBytes(wire.AppendBytes(b, w.Org), w.Name), w.Epoch)
		b = wire.AppendInt(wire.AppendBool(w.Head.Append(b), w.Fenced), len(w.Strikes))
		for _, counter := range w.Strikes {
			b = wire.AppendUint(b, counter)
		}
	}
	return b
}

func (f *Frontier) read(r *wire.Reader) {
	f.Shard = readString(r)
	r.Fill(f.ID[:])
	f.Height, f.Revision = r.Uint(), r.Uint()
	f.Writers = make([]Writer, r.Count(MaxWriters, markBytes))
	for i := range f.Writers {
		w := Writer{Org: readString(r), Name: readString(r), Epoch: r.Uint(), Head: ReadMark(r), Fenced: r.Bool()}
		for range r.Count(MaxStrikes, 1) {
			w.Strikes = append(w.Strikes, r.Uint())
		}
		f.Writers[i] = w
	}
}

func readString(r *wire.Reader) string { return string(r.Bytes()) }
