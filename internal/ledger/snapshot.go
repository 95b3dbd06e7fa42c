package ledger

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hotgraph/hotgraph/anchor"
	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/membership"
	"github.com/hotgraph/hotgraph/pacemaker"
	"github.com/hotgraph/hotgraph/registry"
)

// A snapshot starts with this text and its version. Then come the ledger's
// own numbers, each of its states, and last the machine, up to the end.
const magic = "hotgraph state"

// What replaying a block costs beyond its bytes. They decide when snapshots are due, so they must not change.
const (
	blockWeight = 8 << 10
	opWeight    = 64
)

var errWritten = errors.New("the snapshot has been written already")

// A state is one section of a snapshot, which says itself where it ends.
type state interface {
	Size() int64
	Snapshot() io.WriterTo
}

// eachState visits all sections but the machine's, in order.
func (l *Ledger) eachState(visit func(state)) {
	for i := range parts {
		visit(parts[i].state(l))
	}
	visit(l.repeats)
	visit(&l.history)
}

// size is about the bytes of a snapshot.
func (l *Ledger) size() int64 {
	size := l.machine.Size()
	l.eachState(func(s state) { size += s.Size() })
	return size
}

// snapshotDue weighs a block. A snapshot pays once it would halve the cost of a restart: so a
// state that only grows takes few, and a restart costs what the live state does, however long the log.
func (l *Ledger) snapshotDue(batches []*chain.Batch, closing bool) bool {
	l.replay += blockWeight
	for _, batch := range batches {
		l.replay += int64(batch.Size()) + opWeight*int64(batch.Ops)
	}
	live := l.size()
	due := closing || l.replay >= int64(l.limits.SnapshotBytes)+2*live
	if due {
		l.replay = live
	}
	return due
}

// Snapshot captures all replicated state, at any height. WriteTo must be called once, and may run
// on another goroutine while all other calls go on. Copies that ran the same log write the same bytes.
//
// The machine allows one capture at a time. If an earlier one is outstanding, Snapshot, and an Apply that
// changes the machine, wait for a write of the machine's part that is under way, or move that part into memory.
func (l *Ledger) Snapshot() io.WriterTo {
	if l.failed != nil {
		return &capture{failed: l.failed}
	}
	var header []byte // an epoch's genesis follows from its file
	if l.tip.Height > l.cluster.Start.Height {
		header, _ = l.tip.MarshalBinary() // neither can fail
	}
	leaders, _ := l.leaders.MarshalBinary()
	head := wire.AppendUint(wire.AppendUint(append([]byte(magic), chain.Version), uint64(l.clock)), uint64(l.replay))
	head = wire.AppendBytes(wire.AppendBytes(head, header), leaders)
	var sections []io.WriterTo
	l.eachState(func(s state) { sections = append(sections, s.Snapshot()) })
	sections = append(sections, l.captureMachine())
	return buffered(func(w *wire.RecordWriter) {
		w.End(append(w.Begin(), head...))
		for _, section := range sections {
			w.Include(section)
		}
	})
}

// buffered gathers records into large writes.
type buffered wire.Records

// WriteTo implements [io.WriterTo].
func (records buffered) WriteTo(w io.Writer) (int64, error) {
	out := bufio.NewWriterSize(w, 32<<10)
	n, err := wire.Records(records).WriteTo(out)
	if err == nil {
		err = out.Flush()
	}
	return n - int64(out.Buffered()), err
}

// Restore reads a snapshot, up to EOF. cluster is the epoch in force after its height, or the first epoch
// of a cluster recovered from it, which the ledger then enters. The caller checks the snapshot's digest.
func Restore(snapshot io.Reader, cluster *chain.Cluster, config Config) (*Ledger, error) {
	l, in := &Ledger{config: config, repeats: newRepeats()}, bufio.NewReader(snapshot)
	if err := l.read(in); err != nil {
		return nil, fmt.Errorf("read a snapshot: %w", err)
	}
	recovered := l.recoveredFrom(cluster)
	if recovered {
		if err := l.recover(cluster); err != nil {
			return nil, err
		}
	} else if l.cluster.Digest() != cluster.Digest() {
		return nil, fmt.Errorf("the snapshot of height %d belongs to epoch %d of cluster %s, whose digest is %s: the cluster file is epoch %d of %s, with digest %s",
			l.tip.Height, l.cluster.Epoch, l.cluster.ID.Short(), l.cluster.Digest().Short(), cluster.Epoch, cluster.ID.Short(), cluster.Digest().Short())
	}
	l.cluster = cluster
	var err error
	if l.machine, err = l.newMachine(cluster); err != nil {
		return nil, err
	}
	if err := l.machine.Restore(in); err != nil {
		return nil, fmt.Errorf("read a snapshot: state machine: %w", err)
	}
	if recovered {
		l.replay = l.size()
	}
	return l, nil
}

// read restores all but the machine.
func (l *Ledger) read(in io.Reader) (err error) {
	var tip *chain.Block
	leaders, records := new(pacemaker.Leaders), wire.NewRecordReader(in)
	if !records.Next(func(r *wire.Reader) { tip = l.readHead(r, leaders) }) {
		return records.Err()
	}
	if l.agents, err = registry.Restore(in, l.fence); err != nil {
		return err
	}
	if l.members, err = membership.Restore(in, l.agents, l.config.CheckKeys); err != nil {
		return err
	}
	if l.shards, err = anchor.Restore(in, l.agents.FenceEpoch); err != nil {
		return err
	}
	if err := l.repeats.restore(in); err != nil {
		return err
	}
	if err := l.history.Restore(in); err != nil {
		return err
	}
	l.begin(l.members.Cluster())
	if l.leaders = leaders; tip != nil {
		l.tip, l.time = tip, tip.Time
	}
	if l.tip.Epoch != l.cluster.Epoch || l.tip.Height != l.history.Height() || leaders.Validators() != len(l.cluster.Validators) ||
		tip != nil && tip.Height <= l.cluster.Start.Height {
		return fmt.Errorf("%w: its last block, history, leaders and epoch do not belong together", wire.ErrMalformed)
	}
	return nil
}

// readHead returns the last block, or nil at the start of an epoch.
func (l *Ledger) readHead(r *wire.Reader, leaders *pacemaker.Leaders) (tip *chain.Block) {
	if string(r.Take(len(magic))) != magic {
		r.Failf("it is not a snapshot")
	}
	r.Version(chain.Version)
	l.clock, l.replay = time.Duration(readAmount(r)), readAmount(r)
	var err error
	if header := r.Bytes(); len(header) > 0 {
		tip = new(chain.Block)
		err = tip.UnmarshalBinary(header)
	}
	if err = errors.Join(err, leaders.UnmarshalBinary(r.Bytes())); err != nil {
		r.Failf("%v", err)
	}
	return tip
}

// readAmount reads a time or a size, which is never negative.
func readAmount(r *wire.Reader) int64 {
	amount := int64(r.Uint())
	if amount < 0 {
		r.Failf("a number is out of range")
	}
	return amount
}
