package chain

import (
	"errors"
	"fmt"
	"time"
)

// Bounds of the formats themselves. A cluster's [Limits] lie within them.
const (
	MaxRequestBytes = 64 << 20
	MaxRequestOps   = 1 << 16
	MaxAnswerBytes  = 64 << 20
	MaxBlockBatches = 1024
	// MaxBatchBytes leaves room for a batch's own fields around the largest request.
	MaxBatchBytes = MaxRequestBytes + batchOverhead

	batchOverhead = 1024
)

// ErrLimit is wrapped by the refusal of a request, batch or block that is too large,
// and of an operation that is outside a stated limit.
var ErrLimit = errors.New("over the cluster's limit")

// Limits are the settings that can affect a vote or a result. They are part of
// the epoch's digest, so no local setting can make two validators disagree.
type Limits struct {
	RequestBytes int `json:"request_bytes"`
	// RequestOps caps the operations of a request, and of a batch.
	RequestOps int `json:"request_ops"`
	// AnswerBytes caps the results of one request. Once a block's outcomes have reached
	// BlockAnswerBytes, an organisation that has had an equal share of that has the rest of
	// its requests deferred, but for one from its admins that is about agents or members.
	AnswerBytes      int `json:"answer_bytes"`
	BlockAnswerBytes int `json:"block_answer_bytes"`
	BlockBytes       int `json:"block_bytes"`
	BlockOps         int `json:"block_ops"`
	// RepeatBytes is one organisation's quota for the kept results of its live
	// requests. Once that is reached, its writes are deferred.
	RepeatBytes int `json:"repeat_bytes"`
	// OrgBytes is one organisation's quota for what it stores in the state machine.
	OrgBytes int64 `json:"org_bytes"`
	// Lifetime is how far a request's expiry may lie ahead of its block's time.
	Lifetime Duration `json:"request_lifetime"`
	// Drift is how far a block's time may lie ahead of a voter's clock.
	Drift Duration `json:"clock_drift"`
	// LeaseStep is the most that one block advances the lease clock.
	LeaseStep Duration `json:"lease_step"`
	// Retention is how long a finished graph is kept.
	Retention Duration `json:"retention"`
	// SnapshotBytes is how much log, beyond what the live state accounts for, calls for a snapshot.
	SnapshotBytes int `json:"snapshot_bytes"`
	// ReissueBlocks is for how many blocks, at least, a receipt can be issued again under newer keys.
	ReissueBlocks int `json:"reissue_blocks"`
}

// DefaultLimits returns the limits of a new cluster.
func DefaultLimits() Limits {
	return Limits{
		RequestBytes: 24 << 20, RequestOps: 4096,
		AnswerBytes: 8 << 20, BlockAnswerBytes: 64 << 20,
		BlockBytes: 32 << 20, BlockOps: 1 << 16,
		RepeatBytes: 512 << 20, OrgBytes: 4 << 30,
		Lifetime: Duration(10 * time.Minute), Drift: Duration(5 * time.Second), LeaseStep: Duration(2 * time.Second),
		Retention: Duration(30 * 24 * time.Hour), SnapshotBytes: 64 << 20, ReissueBlocks: 1 << 18,
	}
}

func (l Limits) validate() error {
	var problems []error
	outside := func(name string, value, low, high any) {
		problems = append(problems, fmt.Errorf("limits.%s is %d: it must be from %d to %d", name, value, low, high))
	}
	within := func(name string, value, low, high int) {
		if value < low || value > high {
			outside(name, value, low, high)
		}
	}
	atLeast := func(name string, value Duration, low time.Duration) {
		if time.Duration(value) < low || time.Duration(value) > 24*time.Hour {
			problems = append(problems, fmt.Errorf("limits.%s is %v: it must be from %v to 24h", name, value, low))
		}
	}
	const gib = 1 << 30
	within("request_bytes", l.RequestBytes, 1024, MaxRequestBytes)
	within("request_ops", l.RequestOps, 1, MaxRequestOps)
	within("answer_bytes", l.AnswerBytes, max(1<<20, l.RequestOps*MinRoom), MaxAnswerBytes)
	within("block_answer_bytes", l.BlockAnswerBytes, l.AnswerBytes, gib)
	within("block_bytes", l.BlockBytes, l.RequestBytes+batchOverhead, gib)
	within("block_ops", l.BlockOps, l.RequestOps, 1<<24)
	within("repeat_bytes", l.RepeatBytes, l.AnswerBytes, 2*gib-1)
	if low, high := int64(1<<20), int64(1<<50); l.OrgBytes < low || l.OrgBytes > high {
		outside("org_bytes", l.OrgBytes, low, high)
	}
	atLeast("request_lifetime", l.Lifetime, time.Minute)
	atLeast("clock_drift", l.Drift, 100*time.Millisecond)
	atLeast("lease_step", l.LeaseStep, time.Second)
	if time.Duration(l.Retention) < time.Second {
		problems = append(problems, fmt.Errorf("limits.retention is %v: it must be at least 1s", l.Retention))
	}
	within("snapshot_bytes", l.SnapshotBytes, 16<<10, gib)
	within("reissue_blocks", l.ReissueBlocks, 1<<10, 1<<24)
	return errors.Join(problems...)
}

// fields lists the limits in the order of their encoding.
func (l *Limits) fields() ([]*int, []*int64) {
	return []*int{
			&l.RequestBytes, &l.RequestOps, &l.AnswerBytes, &l.BlockAnswerBytes, &l.BlockBytes, &l.BlockOps, &l.RepeatBytes,
			&l.SnapshotBytes, &l.ReissueBlocks,
		}, []*int64{
			&l.OrgBytes, (*int64)(&l.Lifetime), (*int64)(&l.Drift), (*int64)(&l.LeaseStep), (*int64)(&l.Retention),
		}
}

// CheckRequest refuses a request of more bytes or operations than the limits allow.
func (l Limits) CheckRequest(bytes, ops int) error {
	return checkSize("request", int64(bytes), l.RequestBytes, ops, l.RequestOps)
}

// CheckBlock refuses batches that together are too many for one block.
func (l Limits) CheckBlock(batches ...*Batch) error {
	var bytes int64 // a batch may be named many times, which would overflow a 32-bit int
	var ops int
	for _, batch := range batches {
		bytes, ops = bytes+int64(batch.Size()), ops+batch.Ops
	}
	return checkSize("block", bytes, l.BlockBytes, ops, l.BlockOps)
}

func checkSize(what string, bytes int64, maxBytes, ops, maxOps int) error {
	if bytes > int64(maxBytes) {
		return fmt.Errorf("a %s of %d bytes is %w of %d", what, bytes, ErrLimit, maxBytes)
	}
	if ops > maxOps {
		return fmt.Errorf("a %s of %d operations is %w of %d", what, ops, ErrLimit, maxOps)
	}
	return nil
}
