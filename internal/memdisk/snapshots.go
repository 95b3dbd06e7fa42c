package memdisk

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/snapshot"
	"github.com/hotgraph/hotgraph/qc"
)

// A file is immutable, unless it is the draft.
type file struct {
	digest   qc.Hash
	manifest *snapshot.Manifest
	chunks   [][]byte
}

// WriteSnapshot stores a state as a candidate, which a [replica.Snapshot] write may keep.
func (d *Disk) WriteSnapshot(height uint64, state io.WriterTo) (replica.Snapshot, error) {
	var chunks [][]byte
	m, err := snapshot.Cut(height, state, func(chunk []byte) error {
		chunks = append(chunks, bytes.Clone(chunk))
		return nil
	})
	if err != nil {
		return replica.Snapshot{}, err
	}
	f := &file{m.Digest(), m, chunks}
	d.add(f)
	return replica.Snapshot{Height: height, Digest: f.digest}, nil
}

// PutChunk stores a chunk of a snapshot that is being fetched. One of another manifest abandons those before.
func (d *Disk) PutChunk(m *snapshot.Manifest, index int, data []byte) error {
	if err := m.Check(index, data); err != nil {
		return err
	}
	if digest := m.Digest(); d.draft == nil || d.draft.digest != digest {
		d.draft = &file{digest, m, make([][]byte, len(m.Chunks))}
	}
	d.draft.chunks[index] = bytes.Clone(data)
	return nil
}

// SealSnapshot makes a candidate of the chunks that were put, which must be all.
func (d *Disk) SealSnapshot(m *snapshot.Manifest) error {
	f := d.draft
	if f == nil || f.digest != m.Digest() || slices.ContainsFunc(f.chunks, func(chunk []byte) bool { return chunk == nil }) {
		return fmt.Errorf("the snapshot of height %d is sealed, and lacks chunks", m.Height)
	}
	d.draft = nil
	d.add(f)
	return nil
}

// ReadSnapshot returns the state in a kept snapshot or a candidate.
func (d *Disk) ReadSnapshot(s replica.Snapshot) (io.ReadCloser, error) {
	f := d.file(s.Digest)
	if f == nil || f.manifest.Height != s.Height {
		return nil, fmt.Errorf("the snapshot of height %d is read, and has no file", s.Height)
	}
	return io.NopCloser(bytes.NewReader(slices.Concat(f.chunks...))), nil
}

// Manifest implements [replica.Disk].
func (d *Disk) Manifest(digest qc.Hash) (*snapshot.Manifest, error) {
	if f := d.file(digest); f != nil {
		return f.manifest, nil
	}
	return nil, nil
}

// Chunk implements [replica.Disk].
func (d *Disk) Chunk(digest qc.Hash, index int) ([]byte, error) {
	if f := d.file(digest); f != nil && index >= 0 && index < len(f.chunks) {
		return bytes.Clone(f.chunks[index]), nil
	}
	return nil, nil
}

func (d *Disk) file(digest qc.Hash) *file {
	if i := slices.IndexFunc(d.files, func(f *file) bool { return f.digest == digest }); i >= 0 {
		return d.files[i]
	}
	return nil
}

func (d *Disk) add(f *file) {
	if d.written == nil {
		d.written = map[qc.Hash]uint64{}
	}
	if d.written[f.digest] = f.manifest.Height; d.file(f.digest) == nil {
		d.files = append(d.files, f)
	}
	slices.SortFunc(d.files, func(a, b *file) int {
		return cmp.Or(cmp.Compare(a.manifest.Height, b.manifest.Height), bytes.Compare(a.digest[:], b.digest[:]))
	})
	d.tidy()
}

// tidy leaves the kept snapshots, and the two highest candidates that are below none of them.
func (d *Disk) tidy() {
	kept, candidates := d.saved.Snapshots, 0
	for i, f := range slices.Backward(d.files) {
		if slices.ContainsFunc(kept, func(s replica.Snapshot) bool { return s.Digest == f.digest }) {
			continue
		}
		if candidates++; candidates > 2 || len(kept) > 0 && f.manifest.Height < kept[len(kept)-1].Height {
			d.files = slices.Delete(d.files, i, i+1)
		}
	}
}
