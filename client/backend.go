package client

import (
	"context"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/qc"
)

// A Backend is one validator, as one agent sees it. A validator in this process
// and one across the network both satisfy it; most programs never name it.
type Backend interface {
	// Do has a request ordered and returns its receipt, unverified. Unless prove is set, only the Outcome need be filled in,
	// and it must return as soon as ctx ends.
	Do(ctx context.Context, request *chain.Request, prove bool) (*chain.Receipt, error)
	// Read runs an operation on the validator's own state, as soon as the result differs from unlike, or at once if that is empty.
	Read(ctx context.Context, op, unlike []byte) ([]byte, error)
	Status(ctx context.Context) (*Status, error)
	// Evidence returns what the validator holds against others, unverified.
	Evidence(ctx context.Context) (*equivocation.Dossier, error)
	// Epochs returns handovers that lead on from an epoch, unverified and perhaps not all.
	Epochs(ctx context.Context, after uint64) ([]*chain.Handover, error)
	// Reissue returns a receipt's outcome and entry under the present epoch's keys,
	// unverified. The error wraps [ErrRejected] if its block is too old or not in the history.
	Reissue(ctx context.Context, old *chain.Receipt) (*chain.Receipt, error)
}

// The parts that a node can have in an epoch.
const (
	RoleValidator = "validator"
	RoleFollower  = "follower"
	// RoleJoining is a follower that becomes a validator once it has caught up.
	RoleJoining = "joining"
	// RoleOutside is a node that has not been admitted yet, or has been removed.
	RoleOutside = "outside"
)

// The conditions of a validator, beyond "" for a sound one.
const (
	HoldAmbiguous            = "HOLD_AMBIGUOUS"
	SafetyViolationSuspected = "SAFETY_VIOLATION_SUSPECTED"
	Halt                     = "HALT"
)

// Status is one validator's word on where it stands.
type Status struct {
	Name string `json:"name"`
	// Role is [RoleValidator], [RoleFollower], [RoleJoining] or [RoleOutside]. A remote client takes it from the newest cluster file.
	Role string `json:"role"`
	// Up says that it answered.
	Up bool `json:"up"`
	// Ready says that it takes requests: it reaches a quorum, has caught up, and has not halted.
	Ready bool `json:"ready"`
	// Signing says that it votes. A validator does not while its signing state is in doubt.
	Signing bool   `json:"signing"`
	Epoch   uint64 `json:"epoch"`
	View    uint64 `json:"view"`
	// Leader is the validator that it expects to propose in View.
	Leader string `json:"leader,omitempty"`
	// Height is that of the last block applied.
	Height uint64 `json:"height"`
	// Digest is the root of the history of all blocks and results up to Height.
	Digest qc.Hash `json:"digest"`
	// Snapshot is the height of its newest attested snapshot, or zero.
	Snapshot uint64 `json:"snapshot"`
	// Machines names the state machines that its build can run.
	Machines []string `json:"machines,omitempty"`
	// Peers is how many other validators it reaches.
	Peers  int  `json:"peers"`
	Halted bool `json:"halted"`
	// Operations is how many it has applied since it started, those of its replay included.
	Operations uint64 `json:"operations"`
	// Requests is how many it has taken from clients and applied since it started, and RequestTime the sum of their waits.
	Requests    uint64        `json:"requests"`
	RequestTime time.Duration `json:"request_ns"`
	// Condition is empty, [HoldAmbiguous], [SafetyViolationSuspected] or [Halt].
	Condition string `json:"condition,omitempty"`
	// Culprits names the validators that it can prove to have signed twice.
	Culprits []string `json:"culprits,omitempty"`
	// Problem says what is wrong, if anything, and what to do.
	Problem string `json:"problem,omitempty"`
	// Err is why it gave no answer, unless it is up.
	Err error `json:"-"`
}
