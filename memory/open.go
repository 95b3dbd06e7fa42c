package memory

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/hotgraph/hotgraph/anchor"
)

// DefaultWriterBytes is the default of [Config.WriterBytes].
const DefaultWriterBytes = 256 << 20

// Config is what a replica is opened with.
type Config struct {
	// Path is the replica's file. It is made, with its folder, if it does not exist.
	//
	// A key writes a shard from one file only. A second, or an old copy, refuses to write if it lacks anchored
	// entries. It cannot know of others: then a write forks the key's log, and that fences it.
	// So after the loss of the file, re-key the agent.
	Path string
	// Shard is "ORG/NAME", or "NAME" within the agent's organisation.
	Shard string
	// Ledger is the agent's client.
	Ledger Ledger
	// Key is the key of that client, which also signs the writes. Without it the replica only reads.
	Key ed25519.PrivateKey
	// Offline lets [Open] take the file's word for the frontier, unless the file is new or the key is new to it.
	// That needs no cluster, but cannot tell that the file is an old copy, or that the key is fenced.
	Offline bool

	// Resolve, unless nil, makes one value of concurrent ones, each time that they are read. Replicas
	// agree if it depends on its arguments alone. Putting its result settles the matter for all.
	Resolve func(key string, concurrent []Version) []byte
	// Notify, unless nil, is told of forgeries, forks and fences, from within the call that finds them.
	// Calls may be concurrent, and may come before [Open] has returned. After that it may use the replica, but for Sync.
	Notify func(Event)
	// WriterBytes caps the memory that this replica's own log may take. It holds up to three times
	// that of each other log, so give all replicas the same. Zero means [DefaultWriterBytes].
	WriterBytes int64
}

// Open opens a replica of a shard that has been [Create]d, and takes the newest certificate from
// the cluster: see [Config.Offline]. With a key that is new to the shard it joins that as a writer.
func Open(ctx context.Context, config Config) (*Replica, error) {
	var self anchor.Key
	switch {
	case config.Path == "" || config.Shard == "" || config.Ledger == nil || config.WriterBytes < 0:
		return nil, errors.New("a replica's Config needs Path, Shard and Ledger, and no negative WriterBytes")
	case len(config.Key) == ed25519.PrivateKeySize:
		self = anchor.Key(config.Key.Public().(ed25519.PublicKey))
	case config.Key != nil:
		return nil, fmt.Errorf("a replica's Key has %d bytes, but an agent's has %d", len(config.Key), ed25519.PrivateKeySize)
	}
	config.WriterBytes = min(cmp.Or(config.WriterBytes, DefaultWriterBytes), math.MaxInt64/4)
	f, err := openFile(config.Path)
	if err == nil {
		r := &Replica{config: config, file: f}
		if err = r.start(ctx, self); err == nil {
			return r, nil
		}
		err = errors.Join(err, f.close())
	}
	return nil, fmt.Errorf("replica %q: %w", config.Path, err)
}

func (r *Replica) start(ctx context.Context, self anchor.Key) (err error) {
	config := &r.config
	if r.state, err = r.file.load(self, config.WriterBytes); err != nil {
		return err
	}
	mustJoin := func() bool { return config.Key != nil && (r.state == nil || r.state.writer(self) == nil) }
	op := anchor.ReadOp(config.Shard)
	if mustJoin() {
		op = anchor.JoinOp(config.Shard)
	}
	switch {
	case r.state == nil:
		t, c, err := certify(ctx, config.Ledger, trust{}, op)
		if err != nil {
			return err
		}
		r.state = newState(t, c, self, config.WriterBytes)
	case !strings.HasSuffix("/"+r.state.cert.Shard, "/"+config.Shard):
		return fmt.Errorf("%w, %q: give %q a file of its own", ErrWrongShard, r.state.cert.Shard, config.Shard)
	case mustJoin() || !config.Offline:
		if err := r.commit(ctx, op); err != nil {
			return err
		}
	}
	if mustJoin() {
		return errors.New("its Key is not that of its Ledger's agent")
	}
	return r.Flush()
}
