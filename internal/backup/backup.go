package backup

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"

	"github.com/hotgraph/hotgraph/internal/replica"
	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/qc"
)

const (
	version                  = 1
	headerName, checksumName = "backup.json", "checksum"
	checksumSize             = 2*sha256.Size + 1
)

// Info says what a backup holds.
type Info struct {
	Cluster qc.Hash `json:"cluster"`
	// Epoch is the latest that the validator knew, and Height that of its log.
	Epoch  uint64 `json:"epoch"`
	Height uint64 `json:"height"`
}

type header struct {
	Version int `json:"version"`
	Info
}

func describe(cluster qc.Hash, saved replica.Saved) Info {
	info := Info{Cluster: cluster, Height: saved.Height}
	if len(saved.Epochs) > 0 {
		info.Epoch = saved.Epochs.Latest().Epoch
	}
	return info
}

func checksum(sum hash.Hash) []byte { return fmt.Appendf(nil, "%x\n", sum.Sum(nil)) }

// Write writes a backup of a store, which may be in use, and which a slow w does not hold up.
// Nothing that is pruned meanwhile frees its room. While another
// backup is being written, the error is [store.ErrCopying].
func Write(w io.Writer, s *store.Store) error {
	return s.Copy(func(copied *store.Store, paths []string) error {
		saved, err := copied.Saved()
		if err != nil {
			return err
		}
		text, err := json.Marshal(header{version, describe(copied.Cluster(), saved)})
		if err != nil {
			return err
		}
		a := newWriter(w)
		if err := a.add(headerName, int64(len(text)), bytes.NewReader(text)); err != nil {
			return err
		}
		for _, path := range paths {
			if err := a.addFile(path); err != nil {
				return err
			}
		}
		return a.finish()
	})
}

type writer struct {
	tar *tar.Writer
	sum hash.Hash
}

func newWriter(w io.Writer) writer {
	sum := sha256.New()
	return writer{tar.NewWriter(io.MultiWriter(w, sum)), sum}
}

func (a writer) begin(name string, size int64) error {
	return a.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600})
}

func (a writer) add(name string, size int64, content io.Reader) error {
	if err := a.begin(name, size); err != nil {
		return err
	}
	_, err := io.Copy(a.tar, content)
	return err
}

func (a writer) addFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return a.add(filepath.Base(path), info.Size(), file)
}

func (a writer) finish() error {
	if err := a.begin(checksumName, checksumSize); err != nil {
		return err
	}
	if _, err := a.tar.Write(checksum(a.sum)); err != nil {
		return err
	}
	return a.tar.Close()
}
