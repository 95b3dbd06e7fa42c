package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/snapshot"
)

// A snapshot's file holds snapshotMagic, the state, the manifest, and the manifest's size.
// The digest in its name vouches for every byte.
const (
	// snapshotMagic ends in the version of the format.
	snapshotMagic = "hotgraph snapshot\n\x01"
	stateStart    = int64(len(snapshotMagic))
	trailerSize   = 4
	maxManifest   = int64(snapshot.MaxChunks+1) * int64(hashSize)
)

// syncEvery bounds what a large file leaves unflushed, which a vote's own sync may have to wait for.
const syncEvery = 4 << 20

// A draft is a file that is being written.
type draft struct {
	file     *os.File
	size     int64
	unsynced int
}

func newDraft(folder string) (*draft, error) {
	file, err := os.CreateTemp(folder, draftPrefix)
	if err != nil {
		return nil, err
	}
	return &draft{file: file}, nil
}

func (d *draft) writeAt(data []byte, at int64) error {
	if _, err := d.file.WriteAt(data, at); err != nil {
		return err
	}
	d.size = max(d.size, at+int64(len(data)))
	if d.unsynced += len(data); d.unsynced < syncEvery {
		return nil
	}
	d.unsynced = 0
	return d.file.Sync()
}

func (d *draft) putChunk(index int, chunk []byte) error {
	return d.writeAt(chunk, stateStart+int64(index)*snapshot.ChunkBytes)
}

// finish adds all but the chunks, and closes the file once it is durable.
func (d *draft) finish(m *snapshot.Manifest) error {
	manifest, err := m.MarshalBinary()
	if err != nil {
		return err
	}
	tail := binary.BigEndian.AppendUint32(manifest, uint32(len(manifest)))
	return errors.Join(d.writeAt(tail, d.size), d.writeAt([]byte(snapshotMagic), 0), d.file.Sync(), d.file.Close())
}

// discard removes the draft, unless it has been renamed.
func (d *draft) discard() {
	_ = d.file.Close()
	_ = os.Remove(d.file.Name()) // or else the next start removes it
}

// contents is what a snapshot's file says beside the state.
type contents struct {
	manifest *snapshot.Manifest
	// stateEnd is where the manifest starts.
	stateEnd int64
}

func readContents(file io.ReaderAt, size int64, s replica.Snapshot) (*contents, error) {
	if size < stateStart+trailerSize {
		return nil, damaged("it is cut short at %d bytes", size)
	}
	magic, trailer := make([]byte, stateStart), make([]byte, trailerSize)
	if err := errors.Join(readAt(file, magic, 0), readAt(file, trailer, size-trailerSize)); err != nil {
		return nil, err
	}
	// A newer release changes the database's version with this one, and that is refused first.
	if string(magic) != snapshotMagic {
		return nil, damaged("it does not start as a snapshot of version %d does", snapshotMagic[stateStart-1])
	}
	length := int64(binary.BigEndian.Uint32(trailer))
	c := &contents{new(snapshot.Manifest), size - trailerSize - length}
	if length > maxManifest || c.stateEnd <= stateStart {
		return nil, damaged("it is cut short, or its end is overwritten")
	}
	manifest := make([]byte, length)
	if err := readAt(file, manifest, c.stateEnd); err != nil {
		return nil, err
	}
	if c.manifest.UnmarshalBinary(manifest) != nil || c.manifest.Digest() != s.Digest || c.manifest.Height != s.Height {
		return nil, damaged("its manifest is not that of snapshot %s", s.Digest.Short())
	}
	if chunks := (c.stateEnd-stateStart-1)/snapshot.ChunkBytes + 1; chunks != int64(len(c.manifest.Chunks)) {
		return nil, damaged("it has %d chunks, and its manifest lists %d", chunks, len(c.manifest.Chunks))
	}
	return c, nil
}

// chunk reads and checks a chunk that the manifest lists. It uses buffer if that is large enough.
func (c *contents) chunk(file io.ReaderAt, index int, buffer []byte) ([]byte, error) {
	at := stateStart + int64(index)*snapshot.ChunkBytes
	size := int(min(snapshot.ChunkBytes, c.stateEnd-at))
	if cap(buffer) < size {
		buffer = make([]byte, size)
	}
	if err := readAt(file, buffer[:size], at); err != nil {
		return nil, err
	}
	if err := c.manifest.Check(index, buffer[:size]); err != nil {
		return nil, damaged("%v", err)
	}
	return buffer[:size], nil
}

func readAt(file io.ReaderAt, data []byte, at int64) error {
	if n, err := file.ReadAt(data, at); n == len(data) {
		return nil
	} else if !errors.Is(err, io.EOF) {
		return fmt.Errorf("cannot read: %w", err)
	}
	return damaged("it is cut short below %d bytes", at+int64(len(data)))
}

// A stateReader yields no byte of a chunk before it has checked all.
type stateReader struct {
	file *os.File
	*contents
	next         int
	buffer, rest []byte
}

func (r *stateReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		if r.next == len(r.manifest.Chunks) {
			return 0, io.EOF
		}
		chunk, err := r.chunk(r.file, r.next, r.buffer)
		if err != nil {
			return 0, inFile(r.file.Name(), err)
		}
		r.next, r.buffer, r.rest = r.next+1, chunk, chunk
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (r *stateReader) Close() error { return r.file.Close() }
