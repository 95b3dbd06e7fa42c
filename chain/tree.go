package chain

import (
	"crypto/sha256"
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/hotgraph/hotgraph/qc"
)

// largestTree is the size beyond which tlog's arithmetic overflows.
const largestTree = 1 << 60

// tree is an RFC 6962 Merkle tree in memory, which can forget its first leaves.
type tree struct {
	// levels[k] has the roots of the complete subtrees of 2^k leaves, from number first(k) on.
	// No hash is ever overwritten, so a snapshot may share them.
	levels [][]tlog.Hash
	// base is the first leaf that can be proved.
	base, size int64
}

// newTree returns an empty tree with room for so many leaves.
func newTree(leaves int) tree {
	levels, hashes := make([][]tlog.Hash, bits.Len(uint(leaves))), make([]tlog.Hash, 2*leaves)
	for level := range levels {
		n := leaves >> level
		levels[level], hashes = hashes[:0:n], hashes[n:]
	}
	return tree{levels: levels}
}

// first returns the first subtree of a level that is kept: the one over base, or its left sibling.
func (t *tree) first(level int) int64 { return t.base >> level &^ 1 }

func (t *tree) node(level int, n int64) tlog.Hash { return t.levels[level][n-t.first(level)] }

// ReadHashes implements [tlog.HashReader]. It never fails, so nor do tlog's
// functions for a size and an index from base to the end of the tree.
func (t *tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = t.node(tlog.SplitStoredHashIndex(index))
	}
	return hashes, nil
}

func (t *tree) add(leaf []byte) { t.addHash(tlog.RecordHash(leaf)) }

func (t *tree) addHash(hash tlog.Hash) {
	for level, n := 0, t.size; ; level, n = level+1, n>>1 {
		if level == len(t.levels) {
			t.levels = append(t.levels, nil)
		}
		t.levels[level] = append(t.levels[level], hash)
		if n&1 == 0 {
			break
		}
		hash = tlog.NodeHash(t.node(level, n-1), hash)
	}
	t.size++
}

// forget raises base. The memory goes when a level next grows.
func (t *tree) forget(base int64) {
	old := *t
	t.base = base
	for level := range t.levels {
		t.levels[level] = t.levels[level][t.first(level)-old.first(level):]
	}
}

// peaks visits, lowest first, the level and root of each complete subtree that the first size leaves make.
func (t *tree) peaks(size int64, visit func(level int, root tlog.Hash)) {
	for rest := uint64(size); rest != 0; rest &= rest - 1 {
		level := bits.TrailingZeros64(rest)
		visit(level, t.node(level, size>>level-1))
	}
}

func (t *tree) root(size int64) qc.Hash {
	if size == 0 {
		return sha256.Sum256(nil)
	}
	var root tlog.Hash
	t.peaks(size, func(level int, peak tlog.Hash) {
		if level != bits.TrailingZeros64(uint64(size)) {
			peak = tlog.NodeHash(peak, root)
		}
		root = peak
	})
	return qc.Hash(root)
}

func (t *tree) path(size, index int64) Hashes {
	proof, _ := tlog.ProveRecord(size, index, t)
	path := make(Hashes, len(proof))
	for i, hash := range proof {
		path[i] = qc.Hash(hash)
	}
	return path
}

// included reports whether path leads from leaf number index to the root of a tree of that size.
func included(leaf []byte, index uint64, path Hashes, size uint64, root qc.Hash) bool {
	if index >= size || size > largestTree {
		return false
	}
	proof := make(tlog.RecordProof, len(path))
	for i, hash := range path {
		proof[i] = tlog.Hash(hash)
	}
	return tlog.CheckRecord(proof, int64(size), tlog.Hash(root), int64(index), tlog.RecordHash(leaf)) == nil
}
