// Package keyfile owns the format of the files that hold secret keys.
package keyfile

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/hotgraph/hotgraph/internal/textfile"
)

const version = 1

// A Kind says whose key a file holds, so that one cannot be used for the other by mistake.
type Kind string

// The kinds.
const (
	Agent     Kind = "agent"
	Validator Kind = "validator"
)

type file struct {
	Version int    `json:"version"`
	Kind    Kind   `json:"kind"`
	Seed    string `json:"seed"`
}

// Encode returns the content of a key file.
func Encode(kind Kind, seed [32]byte) []byte {
	data, _ := json.Marshal(file{version, kind, hex.EncodeToString(seed[:])}) // of fixed, plain fields
	return append(data, '\n')
}

// Load returns the seed in a key file of the given kind. It refuses one that is not private to its owner.
func Load(path string, kind Kind) ([32]byte, error) {
	return textfile.Load(path, func(data []byte) ([32]byte, error) {
		seed, err := Parse(data, kind)
		if err = cmp.Or(err, checkPrivate(path)); err != nil {
			return [32]byte{}, err
		}
		return seed, nil
	})
}

func checkPrivate(path string) error {
	info, err := os.Stat(path)
	// Windows has no such bits, and those of a pipe say nothing of who can reach it.
	if err != nil || runtime.GOOS == "windows" || !info.Mode().IsRegular() || info.Mode()&0o066 == 0 {
		return err
	}
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return fmt.Errorf("the key is open to other users (mode %04o): run chmod 600 '%s'", info.Mode().Perm(), strings.ReplaceAll(path, "'", `'\''`))
}

// Parse is the inverse of [Encode]. Its errors quote no part of the seed.
func Parse(data []byte, kind Kind) (seed [32]byte, err error) {
	var f file
	if err := textfile.JSON(data, version, &f); err != nil {
		return seed, fmt.Errorf("not a key file: %w", err)
	}
	if f.Kind != kind {
		return seed, fmt.Errorf("the key is of kind %q, and one of kind %q is needed here", f.Kind, kind)
	}
	secret, err := hex.DecodeString(f.Seed)
	if err != nil {
		return seed, errors.New("the key is damaged: its seed is not pairs of hex digits")
	}
	if len(secret) != len(seed) {
		return seed, fmt.Errorf("the key is damaged: its seed has %d bytes, not %d", len(secret), len(seed))
	}
	return [32]byte(secret), nil
}
