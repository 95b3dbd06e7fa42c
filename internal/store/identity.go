package store

import (
	"encoding/binary"
	"fmt"

	"github.com/hotgraph/hotgraph/qc"
)

// version is the format of the records. Every format keeps it at the start of the identity record.
const version = 1

func encodeIdentity(version uint32, cluster qc.Hash) []byte {
	return append(binary.BigEndian.AppendUint32(nil, version), cluster[:]...)
}

func decodeIdentity(record []byte) (cluster qc.Hash, err error) {
	const versionSize = 4
	if len(record) >= versionSize {
		if v := binary.BigEndian.Uint32(record); v > version {
			return cluster, fmt.Errorf("%w: it has version %d and this program reads version %d: run a newer release", ErrVersion, v, version)
		}
	}
	if len(record) != versionSize+hashSize {
		return cluster, damaged("its identity record has %d bytes", len(record))
	}
	return qc.Hash(record[versionSize:]), nil
}

func (s *Store) belongsTo(cluster qc.Hash) error {
	if s.cluster == cluster {
		return nil
	}
	return s.explain(fmt.Errorf("%w: it belongs to another cluster, %s and not %s: give each cluster its own data folder",
		ErrIdentity, s.cluster.Short(), cluster.Short()))
}
