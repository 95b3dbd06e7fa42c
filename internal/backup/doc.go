// Package backup owns the archive of a validator's data. It is a tar file of:
//
//	backup.json   the format's version and the [Info]
//	journal-…     the journal, as it was at one moment
//	snapshot-…    the kept snapshots
//	checksum      the SHA-256 of all the archive's bytes before it
//
// It holds every payload, but no key and no signing mark. The package does not look inside the store's files.
package backup
