package transport

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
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
func writeFrame(w *bufio.Writer, f Frame) error {
	if err := writeHeader(w, uint32(len(f.Body)), f.Kind); err != nil {
		return err
	}
	_, err := w.Write(f.Body)
	return err
}

type frameReader struct {
	from   io.Reader
	limit  int
	header [headerSize]byte
}

// next skips keep-alives and returns the next frame, in memory of its own.
func (r *frameReader) next() (Frame, error) {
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
	body, err := r.read(int(length))
	if err != nil {
		return Frame{}, fmt.Errorf("read a body of %d bytes: %w", length, err)
	}
	return Frame{Kind: r.header[headerSize-1], Body: body}, nil
}

// read returns the next n bytes. It allocates for a long body only once a part has come, so that declaring one buys nothing.
func (r *frameReader) read(n int) ([]byte, error) {
	const onTrust, growth = 32 << 10, 24
	var head []byte
	var err error
	if n > onTrust {
		if head, err = r.read(n / growth); err != nil {
			return nil, err
		}
	}
	body := make([]byte, n)
	_, err = io.ReadFull(r.from, body[copy(body, head):])
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // the header has been read
	}
	return body, err
}
