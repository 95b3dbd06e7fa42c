package memory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// saveDelay is the longest that a write waits before it starts on its way to the disk.
const saveDelay = 50 * time.Millisecond

// A Replica is one agent's copy of a shard. It is safe for concurrent use.
// Only [Open] and [Replica.Sync] ever wait for the cluster.
type Replica struct {
	config Config
	file   *file

	syncing sync.Mutex // held for a Sync
	saving  sync.Mutex // held from taking the state's changes until they are stored; taken before mu

	mu    sync.Mutex
	state *state
	timer *time.Timer // set while a save is due
	err   error       // why the replica has stopped
}

// A Version is one of a key's values.
type Version struct {
	Value []byte
	// Writer is "ORG/NAME". With its fence epoch and the counter in that, it names the write.
	// All three are zero for a value that [Config.Resolve] made.
	Writer         string
	Epoch, Counter uint64
}

// Put writes a key, over the versions that this replica shows of it.
//
// It waits for neither the cluster nor the disk, so a crash may lose the last moments' writes. Call [Replica.Flush],
// or [Replica.Sync], before acting on one in a way that outlives the process. Such a loss never forks the
// log, since a write is stored before any peer or validator sees it.
func (r *Replica) Put(key string, value []byte) error {
	return r.write(key, append([]byte{}, value...))
}

// Delete is a [Replica.Put] of no value. A concurrent write survives it.
func (r *Replica) Delete(key string) error { return r.write(key, nil) }

func (r *Replica) write(key string, value []byte) error {
	return r.locked(func(s *state) error {
		if r.timer == nil {
			r.timer = time.AfterFunc(saveDelay, func() { _ = r.Flush() }) // the next call has the error
		}
		return s.write(r.config.Key, key, value)
	})
}

// Get returns a key's value, or none, or those of concurrent writes side by side, in the order in which
// their writers joined. It reads this replica alone. The caller owns the values.
func (r *Replica) Get(key string) (versions []Version, err error) {
	err = r.locked(func(s *state) (err error) {
		versions, err = s.get(key)
		return err
	})
	if len(versions) > 1 && r.config.Resolve != nil {
		versions = []Version{{Value: r.config.Resolve(key, versions)}}
	}
	return versions, err
}

// Keys returns the keys that start with prefix and have a value, sorted.
func (r *Replica) Keys(prefix string) (keys []string, err error) {
	err = r.locked(func(s *state) error {
		for key := range s.registers {
			if strings.HasPrefix(key, prefix) && len(s.values(key)) > 0 {
				keys = append(keys, key)
			}
		}
		return nil
	})
	slices.Sort(keys)
	return keys, err
}

// Status says where the replica stands. Its cost follows the number of keys.
func (r *Replica) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.status()
}

// Summary says what this replica holds, for a peer's [Replica.Export]. It has no key or value of the shard.
func (r *Replica) Summary() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.summary()
}

// Export returns a bundle of what the peer that made summary lacks, or for nil of everything. Bundles are
// signed and not encrypted, and a summary proves nobody's identity: give them only to those who may read the shard.
//
// If the summary has a newer certificate this replica adopts it first, so the bundle is not stale.
func (r *Replica) Export(summary []byte) (bundle []byte, err error) {
	t, ours := r.known()
	have, err := parseSummary(ours.ID, summary)
	if err != nil {
		return nil, err
	}
	newer := t.newer(have.cert, ours)
	err = r.locked(func(s *state) error {
		if newer != nil {
			_ = s.merge(&verified{cert: newer}) // the peer's gate will say if ours is at odds with it
		}
		bundle = s.export(have)
		return nil
	})
	// An entry that a peer saw but our disk did not would be contradicted after a crash.
	if err := cmp.Or(err, r.Flush()); err != nil {
		return nil, err
	}
	return bundle, nil
}

// Merge takes in a peer's bundle, and stores it. Bundles may come from anybody, in any order and more than once.
//
// After [ErrFenceEpochMismatch], [ErrStaleCertificate], [ErrUnprovableFreshness], or an error that says the bundle
// is damaged, nothing of it is merged. After [ErrFull] all is merged but the rest of the log that the error names.
// A forgery is no error, since it spoils only its own entry: [Config.Notify] is told of it.
func (r *Replica) Merge(bundle []byte) error {
	t, ours := r.known()
	v, err := verifyBundle(t, ours.ID, bundle)
	if expired, ok := errors.AsType[*expiredError](err); ok && expired.claims.ID == ours.ID {
		return cmp.Or(checkFences(ours.Frontier, expired.claims), err) // fences first, as in the gate
	}
	if err != nil {
		return err
	}
	err = r.locked(func(s *state) error { return s.merge(v) })
	return cmp.Or(r.Flush(), err)
}

// Flush returns once all that the replica holds is on disk. If that fails, so does every later call.
func (r *Replica) Flush() error { return r.save(nil) }

// Close stores all writes, and releases the file. It anchors nothing: see [Replica.Sync].
func (r *Replica) Close() error {
	err := r.save(ErrClosed)
	if errors.Is(err, ErrClosed) {
		err = nil
	}
	return errors.Join(err, r.file.close())
}

// save stores the state's changes. Unless stop is nil, it is the error of all that comes after them.
func (r *Replica) save(stop error) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	var records []record
	err := r.locked(func(s *state) error {
		if r.timer != nil {
			r.timer.Stop()
		}
		records, r.timer, r.err = s.changes(), nil, stop
		return nil
	})
	if err != nil || len(records) == 0 {
		return err
	}
	if err = r.file.store(records); err != nil {
		err = fmt.Errorf("the replica has stopped, since it cannot write %q: %w", r.config.Path, err)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.err = err
	}
	return err
}

// locked runs f on the state, unless the replica has stopped, and then reports the events that f caused.
func (r *Replica) locked(f func(*state) error) error {
	var events []Event
	err := func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.err != nil {
			return r.err
		}
		defer func() { events, r.state.events = r.state.events, nil }()
		return f(r.state)
	}()
	for _, event := range events {
		if r.config.Notify != nil {
			r.config.Notify(event)
		}
	}
	return err
}

// known returns what signatures are checked against. Both are immutable, so that needs no lock.
func (r *Replica) known() (trust, *certificate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.trust, r.state.cert
}
