package snapshot

import (
	"errors"
	"fmt"
	"io"
)

// Cut hands the bytes of a state to put, a chunk at a time, and returns their manifest. put must not keep a chunk.
func Cut(height uint64, state io.WriterTo, put func(chunk []byte) error) (*Manifest, error) {
	c := &cutter{manifest: Manifest{Height: height}, put: put}
	if _, err := state.WriteTo(c); err != nil {
		return nil, err
	}
	if len(c.rest) > 0 {
		if err := c.emit(c.rest); err != nil {
			return nil, err
		}
	}
	if len(c.manifest.Chunks) == 0 {
		return nil, errors.New("the state has no bytes")
	}
	return new(c.manifest), nil
}

type cutter struct {
	manifest Manifest
	put      func([]byte) error
	rest     []byte // less than a chunk
}

func (c *cutter) Write(p []byte) (int, error) {
	for unread := p; len(unread) > 0; {
		n := min(len(unread), ChunkBytes-len(c.rest))
		chunk := unread[:n]
		if unread = unread[n:]; n < ChunkBytes {
			if c.rest = append(c.rest, chunk...); len(c.rest) < ChunkBytes {
				break
			}
			chunk, c.rest = c.rest, c.rest[:0]
		}
		if err := c.emit(chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (c *cutter) emit(chunk []byte) error {
	if len(c.manifest.Chunks) == MaxChunks {
		return fmt.Errorf("the state is over the limit of %d GiB", MaxChunks/(1<<30/ChunkBytes))
	}
	c.manifest.Chunks = append(c.manifest.Chunks, Sum(chunk))
	return c.put(chunk)
}
