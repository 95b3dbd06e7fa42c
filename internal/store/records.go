package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/consensus"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/boltfile"
	"github.com/hotgraph/hotgraph/internal/pack"
	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/qc"
)

var (
	logBucket, indexBucket = []byte("log"), []byte("index")
	identityKey, headKey   = []byte("a"), []byte("z")
	// The keys in the bucket of a large record. The checksum sorts first, so both are on its first page.
	sumKey, valueKey = []byte("s"), []byte("v")
)

func evidenceKey(number uint64) []byte { return binary.BigEndian.AppendUint64([]byte("e"), number) }
func finalKey(height uint64) []byte    { return binary.BigEndian.AppendUint64([]byte("l"), height) }

func epochKey(number uint64) []byte { return binary.BigEndian.AppendUint64([]byte("h"), number) }

func batchKey(height uint64, digest qc.Hash) []byte { return append(finalKey(height), digest[:]...) }

// head is rewritten by every transaction, and is there from the first.
type head struct {
	// Transaction wrote this head. It tells the head from an older one on a page that the disk failed to overwrite.
	Transaction uint64
	// ID ties the file to a mark. It changes whenever Open finds that the two disagree.
	ID qc.Hash
	// Lost is why State may lack something that was signed, or empty.
	Lost     string
	State    *consensus.State // nil says that nothing was signed
	Height   uint64
	Blocks   chain.Blocks
	Batches  digests
	Evidence uint64 // how many pieces
	Fork     *equivocation.Fork
	Epochs   uint64 // how many handovers
	Epoch    uint64 // that the last of them starts
	// Older and Newer are the kept snapshots. Newer is the first to be set.
	Older, Newer *replica.Snapshot
	// Blocks up to Pruned read as absent, and those up to Swept are deleted.
	Pruned, Swept uint64
	// Overswept is what sweeping has deleted beyond its allowance, as it takes whole blocks.
	Overswept uint64
}

func (h *head) snapshots() (kept []replica.Snapshot) {
	for _, s := range []*replica.Snapshot{h.Older, h.Newer} {
		if s != nil {
			kept = append(kept, *s)
		}
	}
	return kept
}

// digests is a list without the limit of [chain.Hashes]: the batches of several blocks may be open.
type digests []qc.Hash

// MarshalBinary implements [encoding.BinaryMarshaler].
func (list digests) MarshalBinary() ([]byte, error) {
	b := make([]byte, 0, len(list)*hashSize)
	for i := range list {
		b = append(b, list[i][:]...)
	}
	return b, nil
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (list *digests) UnmarshalBinary(data []byte) error {
	if len(data)%hashSize != 0 {
		return fmt.Errorf("a list of digests cannot have %d bytes", len(data))
	}
	for digest := range slices.Chunk(data, hashSize) {
		*list = append(*list, qc.Hash(digest))
	}
	return nil
}

// final is an entry of the log.
type final struct {
	Block  *chain.Block
	Commit *qc.Certificate
	// Before has a varint for each of the block's batches: the height that last named it before, or 0.
	Before []byte
}

const (
	hashSize = len(qc.Hash{})
	sumSize  = crc32.Size
	// A record above largeRecord gets a bucket, and so pages, of its own. In a shared
	// leaf it would be written again with each of its next few neighbours.
	largeRecord = boltfile.PageSize / 2
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) []byte {
	sum := crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
	return binary.BigEndian.AppendUint32(nil, sum)
}

func seal(key, value []byte) []byte { return slices.Concat(checksum(key, value), value) }

// unseal returns the value in what seal made, and whether it is intact.
func unseal(key, sealed []byte) ([]byte, bool) {
	if len(sealed) < sumSize {
		return nil, false
	}
	return sealed[sumSize:], bytes.Equal(sealed[:sumSize], checksum(key, sealed[sumSize:]))
}

// records is the file as one transaction sees it.
type records struct {
	log, index *bolt.Bucket
	// transaction is the last that was committed.
	transaction uint64
}

func openRecords(tx *bolt.Tx) (records, error) {
	r := records{tx.Bucket(logBucket), tx.Bucket(indexBucket), uint64(tx.ID())}
	if r.log == nil || r.index == nil {
		return r, damaged("a bucket is missing")
	}
	if tx.Writable() {
		r.transaction--
		r.log.FillPercent = 1 // nothing is inserted far behind its end
	}
	return r, nil
}

// put adds a record to the log bucket. It keeps value until the transaction ends.
func (r records) put(key, value []byte) error {
	if len(value) <= largeRecord {
		return r.log.Put(key, seal(key, value))
	}
	own, err := r.log.CreateBucket(key)
	if err != nil {
		return err
	}
	if err := own.Put(sumKey, checksum(key, value)); err != nil {
		return err
	}
	return own.Put(valueKey, value)
}

// get returns a copy of a record of the log bucket that must exist.
func (r records) get(what string, key []byte) ([]byte, error) {
	var value []byte
	var intact bool
	if sealed := r.log.Get(key); sealed != nil {
		value, intact = unseal(key, sealed)
	} else if own := r.log.Bucket(key); own != nil {
		value = own.Get(valueKey)
		intact = bytes.Equal(own.Get(sumKey), checksum(key, value))
	} else {
		return nil, damaged("%s is missing (key %x)", what, key)
	}
	if !intact {
		return nil, damaged("%s fails its checksum (key %x)", what, key)
	}
	return bytes.Clone(value), nil
}

func (r records) remove(key []byte) error {
	if r.log.Bucket(key) != nil {
		return r.log.DeleteBucket(key)
	}
	return r.log.Delete(key)
}

func (r records) unpack(what string, key []byte, v any) error {
	value, err := r.get(what, key)
	if err != nil {
		return err
	}
	if err := pack.Unmarshal(value, v); err != nil {
		return damaged("%s cannot be decoded (key %x): %v", what, key, err)
	}
	return nil
}

func (r records) head() (*head, error) {
	h := new(head)
	if err := r.unpack("the safety record", headKey, h); err != nil {
		return nil, err
	}
	if h.Transaction != r.transaction {
		return nil, damaged("the safety record is of transaction %d, but the last was %d", h.Transaction, r.transaction)
	}
	return h, nil
}

// putHead keeps the head in the log's last leaf whatever its size, as it is rewritten anyway.
func (r records) putHead(h *head) error {
	h.Transaction = r.transaction + 1
	return r.log.Put(headKey, seal(headKey, pack.Marshal(h)))
}
