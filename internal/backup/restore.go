package backup

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/qc"
)

// ErrDamaged means that an archive is not, or no longer, what [Write] wrote.
var ErrDamaged = errors.New("the backup is damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; use another backup", ErrDamaged, fmt.Sprintf(format, args...))
}

// Check reads a whole backup, and says what it holds if every byte is as it was written.
func Check(r io.Reader) (Info, error) {
	return read(r, func(string, io.Reader) error { return nil })
}

// Restore gives a validator's folder the data in a backup, all or nothing, once it has checked every record.
// It never overwrites data. The data is marked as lost, since the key may have signed after the backup was made.
func Restore(r io.Reader, dir string, cluster qc.Hash) (Info, error) {
	saved, err := store.Import(dir, cluster, func(add func(string, io.Reader) error) error {
		_, err := read(r, add)
		return err
	})
	if errors.Is(err, store.ErrDamaged) {
		// The store's own advice, to restore, would mislead.
		return Info{}, damaged("its checksum is right, but the data in it is not sound")
	}
	if err != nil {
		return Info{}, fmt.Errorf("cannot restore: %w", err)
	}
	return describe(cluster, saved), nil
}

// read passes each of the store's files to add. They are sound only if it then returns no error.
func read(r io.Reader, add func(name string, content io.Reader) error) (Info, error) {
	sum := sha256.New()
	archive := tar.NewReader(io.TeeReader(r, sum))
	info, err := readHeader(archive)
	for err == nil {
		var name string
		if name, err = next(archive); name == checksumName {
			err = readEnd(r, checksum(sum))
			break
		}
		if err == nil {
			err = add(name, archive)
		}
	}
	switch {
	case err == nil:
		return info, nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = damaged("it is cut short")
	case errors.Is(err, tar.ErrHeader), errors.Is(err, tar.ErrFieldTooLong):
		err = damaged("a tar header in it is unreadable")
	}
	return Info{}, err
}

func next(archive *tar.Reader) (name string, err error) {
	h, err := archive.Next()
	if err != nil {
		return "", err
	}
	delete(h.PAXRecords, "size") // any other could make a sparse file, which is as large as it claims
	if h.Typeflag != tar.TypeReg || len(h.PAXRecords) > 0 {
		return "", damaged("%.100q in it is not a plain file", h.Name)
	}
	return h.Name, nil
}

func readHeader(archive *tar.Reader) (Info, error) {
	name, err := next(archive)
	if errors.Is(err, tar.ErrHeader) || err == nil && name != headerName {
		return Info{}, fmt.Errorf("%w, or is none: it is not a tar file that starts with %s; if it was compressed, undo that first", ErrDamaged, headerName)
	}
	if err != nil {
		return Info{}, err
	}
	const maxHeader = 1 << 16
	text, err := io.ReadAll(io.LimitReader(archive, maxHeader))
	if err != nil {
		return Info{}, err
	}
	var h header
	err = json.Unmarshal(text, &h)
	switch {
	case h.Version > version:
		return Info{}, fmt.Errorf("%w: the backup has version %d and this program reads version %d: run a newer release", store.ErrVersion, h.Version, version)
	case err != nil || h.Version != version:
		return Info{}, damaged("its %s is unreadable", headerName)
	}
	return h.Info, nil
}

// readEnd reads past the tar reader, which lets padding be anything and the two closing blocks be absent.
func readEnd(r io.Reader, checksum []byte) error {
	const block = 512
	want := make([]byte, 3*block)
	copy(want, checksum)
	got, err := io.ReadAll(io.LimitReader(r, int64(len(want))+1))
	switch {
	case err != nil:
		return err
	case len(got) < len(want):
		return io.ErrUnexpectedEOF
	case len(got) > len(want):
		return damaged("it goes on after its end")
	case !bytes.Equal(got, want):
		return damaged("it fails its checksum")
	}
	return nil
}
