// Package store owns a validator's durable state: one bbolt file that holds its safety
// record, its log, its open blocks and batches, and its evidence.
//
// It verifies no signature and decides nothing, not even which writes share a transaction.
//
// # Layout
//
// The log bucket is in the order of writing, so a vote dirties one path through it:
//
//	"a"                  the format version and the [Identity]
//	"e" number           a piece of evidence
//	"l" height           a final block, and its commit certificate if it has its own
//	"l" height digest    a batch that was first saved when the log had that height
//	"z"                  the head: the safety record, the log's height and what is open
//
// The index bucket maps a batch's digest to the height in its key. Finalising a batch
// only takes it off the head's list.
//
// # Damage
//
// Each record has a checksum over its key and its value. A record that is missing is
// damage too: the head says which must exist, and a miss in the index is checked against
// its neighbours. bbolt trusts its own pages, so [Open] checks them before bbolt follows any.
package store
