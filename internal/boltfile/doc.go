// Package boltfile opens and uses a bbolt file so that damage is an error: never a crash, an
// endless loop, or a silent return to an earlier transaction.
//
// It knows bbolt's pages, and nothing of the records in them, which need checksums of their own.
package boltfile
