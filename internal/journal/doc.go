// Package journal owns a set of keyed records on a disk, and changes it in transactions that
// each cost one append and one sync. It knows nothing of what the records mean.
//
// # Layout
//
// Transactions are appended to numbered segments, and the latest record of a key counts. Where each
// lies is kept in memory, and found again by reading the transactions' directories. Segment 0 holds the
// first transaction alone and is never deleted: it says that there is a journal, and bears the lock.
//
//	segment       magic and version, id, number, length of the segment before, checksum; transactions; zeros
//	transaction   header, directory, values, end byte
//	header        id, count of records, bytes of values, checksum of the directory, checksum of all that and its place, end byte
//	directory     for each record its key, its size and a checksum of its key and value
//
// # Space
//
// Segments go oldest first, so no old version of a record can outlast a newer one. The few records
// that are still in use there are first copied into new transactions. Forgetting a record writes nothing, so it
// may be back after [Open]: the user must know from its other records which it needs, and that none is missing.
//
// # Damage
//
// A crash is taken to leave each sector old or new, in any order, and zeros where a file has grown and nothing is written yet.
// So a last transaction that is incomplete is dropped only if it is cut short, or zeros stand in for a
// sector of it or for its end. All else is [ErrDamaged], at [Open] or when the value is read.
//
// Damage to the last transactions cannot be seen from here if it removes them without a trace, or looks like
// that: any flaw does in one whose values hold a sector of zeros. The user must keep its own count of them.
package journal
