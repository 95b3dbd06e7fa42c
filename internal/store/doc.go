// Package store owns a validator's durable state. In the validator's folder:
//
//	data/state.db                 one bbolt file: the safety record, the log, what is open, epochs and evidence
//	data/snapshot-HEIGHT-DIGEST   the kept snapshots, and at most two candidates
//	data/old-CLUSTER-N/           data that a recovery has set aside
//	signing.mark                  the data's id and last transaction, which give away data that is missing or old
//
// It verifies no signature and decides nothing, not even which writes share a transaction.
//
// # Layout
//
// The log bucket is in the order of writing, so a vote dirties one path through it:
//
//	"a"                  the format version and the cluster's id
//	"e" number           a piece of evidence
//	"h" number           a handover
//	"l" height           a final block, and its commit certificate if it has its own
//	"l" height digest    a batch that was first saved when the log had that height
//	"z"                  the head: the safety record, the log's bounds, its snapshots and what is open
//
// The index bucket maps a batch's digest to the height in its key, and to the last height that
// names it. Pruning hides heights at once, and later transactions each delete a few.
//
// # Damage
//
// Each record has a checksum over its key and its value. A record that is missing is
// damage too: the head says which must exist, and a miss in the index is checked against
// its neighbours. bbolt trusts its own pages, so [Open] checks them before bbolt follows any.
package store
