// Package store owns a validator's durable state. In the validator's folder:
//
//	data/journal-N                the safety record, the log, what is open, epochs and evidence
//	data/snapshot-HEIGHT-DIGEST   the kept snapshots, and at most two candidates
//	data/old-CLUSTER-N/           data that a recovery has set aside
//	data/draft-*                  what is not complete yet, or is being backed up; the next start removes it
//	signing.mark                  the data's id and last transaction, which give away data that is missing or old
//
// It verifies no signature and decides nothing, not even which writes share a transaction.
//
// # Records
//
//	"a"          the format version and the cluster's id
//	"b" digest   a batch that is open, or that a block of the log names
//	"e" number   a piece of evidence
//	"h" number   a handover
//	"l" height   a final block, and its commit certificate if it has its own
//	"z"          the head: the safety record, the log's bounds, its snapshots and what is open
//
// Every transaction writes the head, which says what other records there must be. [Open] takes
// one that is missing for damage, and forgets the rest. From then on the journal holds just those.
package store
