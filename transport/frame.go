package transport

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
)

// A Lane is a class of traffic with its own queues and TCP connections.
type Lane uint8

const (
	// Control carries small messages that a commit waits for.
	Control Lane = iota
	// Bulk carries batches, blocks and snapshots.
	Bulk

	laneCount = 2
)

// String returns the lane's name.
func (l Lane) String() string {
	switch l {
	case Control:
		return "control"
	case Bulk:
		return "bulk"
	default:
		return fmt.Sprintf("lane %d", uint8(l))
	}
}

// A Frame is one message. Both fields mean whatever the caller wants.
type Frame struct {
	Kind byte
	Body []byte
}

// A Body is one that is written only when its turn has come, perhaps to several peers at once. It must not change.
type Body interface {
	// Size is exactly how many bytes WriteTo writes.
	Size() int
	io.WriterTo
}

// Bytes is a [Body] that is encoded already.
type Bytes []byte

// Size implements [Body].
func (b Bytes) Size() int { return len(b) }

// WriteTo implements [Body].
func (b Bytes) WriteTo(w io.Writer) (int64, error) {
	n, err := w.Write(b)
	return int64(n), err
}

const (
	headerSize      = 5
	keepAliveLength = math.MaxUint32
)

var errOversize = errors.New("frame is too large")

func oversize(size uint64, limit int) error {
	return fmt.Errorf("%w: %d bytes, and the lane's limit is %d", errOversize, size, limit)
}

// protocolName is the lane's ALPN name. The number is the wire format's version.
func protocolName(cluster [32]byte, lane Lane) string {
	return fmt.Sprintf("hotgraph/1/%s/%x", lane, cluster)
}

func writeHeader(w *bufio.Writer, length uint32, kind byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint32(w.AvailableBuffer(), length), kind))
	return err
}

// writeFrame copies at most one buffer's worth of the body: bufio hands the
// rest of a large one straight on.
func writeFrame(w *bufio.Writer, kind byte, body Body) error {
	if err := writeHeader(w, uint32(body.Size()), kind); err != nil {
		return err
	}
	_, err := body.WriteTo(w)
	return err
}

type frameReader struct {
	from   io.Reader
	limit  int
	header [headerSize]byte
	// spare holds the memory of earlier bodies, for all peers' readers of a lane. An idle one holds none.
	spare *sync.Pool
	held  *[]byte
}

// next skips keep-alives and returns the next frame, whose body is valid until it is called again.
func (r *frameReader) next() (Frame, error) {
	if r.held != nil {
		r.spare.Put(r.held)
		r.held = nil
	}
	length := uint32(keepAliveLength)
	for length == keepAliveLength {
		if _, err := io.ReadFull(r.from, r.header[:]); err != nil {
			return Frame{}, err
		}
		length = binary.BigEndian.Uint32(r.header[:])
	}
	if uint64(length) > uint64(r.limit) {
		return Frame{}, oversize(uint64(length), r.limit)
	}
	if r.held, _ = r.spare.Get().(*[]byte); r.held == nil {
		r.held = new([]byte)
	}
	body, err := r.read(int(length))
	if err != nil {
		return Frame{}, fmt.Errorf("read a body of %d bytes: %w", length, err)
	}
	return Frame{Kind: r.header[headerSize-1], Body: slices.Clip(body)}, nil
}

// read returns the next n bytes. It allocates for a long body only once a part has come, so that declaring one
// buys at most the use of one spare buffer.
func (r *frameReader) read(n int) ([]byte, error) {
	const onTrust, growth = 32 << 10, 24
	var head []byte
	var err error
	if n > max(onTrust, cap(*r.held)) {
		if head, err = r.read(n / growth); err != nil {
			return nil, err
		}
	}
	if n > cap(*r.held) {
		*r.held = make([]byte, n)
	}
	body := (*r.held)[:n]
	_, err = io.ReadFull(r.from, body[copy(body, head):])
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // the header has been read
	}
	return body, err
}
