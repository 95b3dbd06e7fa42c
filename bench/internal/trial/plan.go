package trial

import (
	"crypto/ed25519"
	"crypto/rand"
	"time"

	"github.com/hotgraph/hotgraph/bench/internal/load"
)

// PayloadBytes is the size of a command, and of a task's input.
const PayloadBytes = 128

// A Plan says what to measure.
type Plan struct {
	// Case names the result.
	Case string
	// Dir is an empty folder for the nodes' data.
	Dir      string
	Nodes    int
	Duration time.Duration
	// Callers each have at most one call in flight, which packs Commands operations.
	Callers, Commands int
	// Rate, unless zero, opens the loop at so many operations a second.
	Rate int
	// Signed gives each caller a key of its own, whose signature on each call is checked.
	Signed bool
	// Crash kills a node, the leader if there is one, halfway through.
	Crash bool
	// Delay is added to each link between nodes, one way. Uplink caps each node, in bits a second, and needs a Delay.
	Delay  time.Duration
	Uplink int64
	// System and Tuning choose a peer, and one of the settings that it offers.
	System, Tuning string
}

// Payloads returns the commands of one call. They are random, and a trial uses the same for every call.
func (p Plan) Payloads() [][]byte {
	payloads := make([][]byte, p.Commands)
	for i := range payloads {
		payloads[i] = make([]byte, PayloadBytes)
		rand.Read(payloads[i])
	}
	return payloads
}

// NewKey returns a random key.
func NewKey() ed25519.PrivateKey {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return ed25519.NewKeyFromSeed(seed)
}

// Number gives each call of a trial a number of its own.
func (p Plan) Number(caller, turn int) int { return turn*p.Callers + caller }

// A Result is the figures of one case.
type Result struct {
	Name string `json:"name"`
	load.Figures
	Callers int    `json:"callers,omitempty"`
	Offered int    `json:"offered_per_s,omitempty"`
	Tuning  string `json:"tuning,omitempty"`
	// PeakPerOp is the peak of the process's memory, over all operations committed.
	PeakPerOp float64 `json:"peak_bytes_per_op,omitempty"`
	// HeapPerOp is what one node keeps on the heap for each operation committed.
	HeapPerOp float64 `json:"heap_bytes_per_op,omitempty"`
	// SentPerOp is what all nodes put on delayed links for each operation committed.
	SentPerOp float64 `json:"sent_bytes_per_op,omitempty"`
	// Ratio sets the case against what RatioTo names.
	Ratio   float64 `json:"ratio,omitempty"`
	RatioTo string  `json:"ratio_to,omitempty"`
	Findings
}

// Findings are what a system's check found after the load.
type Findings struct {
	// Height and Digest are where the nodes' logs end, in the system's own terms.
	Height uint64 `json:"height,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Elsewhere is how many nodes ran in other processes, whose memory is not counted.
	Elsewhere int `json:"nodes_elsewhere,omitempty"`
	// Lies counts the messages that a lying node forged, withheld or delayed.
	Lies int64 `json:"lies,omitempty"`
}

// A Peer describes a system that hotgraph is compared with.
type Peer struct {
	Name, Version string
	// Byzantine says that it tolerates lies, and not only crashes.
	Byzantine bool
	// Tunings are the settings that are worth trying.
	Tunings []string
}
