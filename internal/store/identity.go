package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hotgraph/hotgraph/qc"
)

// version is the format of the file. Every format keeps it at the start of the identity record.
const version = 1

// An Identity says whose state a file holds.
type Identity struct {
	// Cluster is the cluster's id, and Digest the digest of its epoch.
	Cluster, Digest qc.Hash
	// Key is the validator's public key.
	Key []byte
}

func (id Identity) encode(version uint32) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32(nil, version), id.Cluster[:], id.Digest[:], id.Key)
}

// check compares id with an identity record.
func (id Identity) check(record []byte) error {
	const versionSize = 4
	if len(record) >= versionSize {
		if v := binary.BigEndian.Uint32(record); v > version {
			return fmt.Errorf("%w: it has version %d and this program reads version %d: run a newer release", ErrVersion, v, version)
		}
	}
	if len(record) < versionSize+2*hashSize {
		return damaged("its identity record is too short")
	}
	record = record[versionSize:]
	cluster, digest, key := qc.Hash(record), qc.Hash(record[hashSize:]), record[2*hashSize:]
	switch {
	case cluster != id.Cluster:
		return fmt.Errorf("%w: it belongs to another cluster, %s and not %s: give each cluster its own data folder",
			ErrIdentity, cluster.Short(), id.Cluster.Short())
	case digest != id.Digest:
		return fmt.Errorf("%w: the cluster file was edited, and its digest went from %s to %s: put the original back",
			ErrIdentity, digest.Short(), id.Digest.Short())
	case !bytes.Equal(key, id.Key):
		return fmt.Errorf("%w: it belongs to another validator, with key %.8x and not %.8x: give each validator its own data folder",
			ErrIdentity, key, id.Key)
	}
	return nil
}
