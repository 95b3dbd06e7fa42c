package home

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/internal/keyfile"
	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/qc"
)

// keyName returns the name of the file of a folder's nth key, from 1.
func keyName(n int) string {
	if n == 1 {
		return keyFile
	}
	return fmt.Sprintf("validator-%d.key", n)
}

// keyNumbers lists a folder's keys, oldest first. There may be gaps: a replaced key can be deleted.
func keyNumbers(dir string) ([]int, error) {
	entries, err := os.ReadDir(cmp.Or(dir, "."))
	if err != nil {
		return nil, err
	}
	var numbers []int
	for _, entry := range entries {
		n, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(entry.Name(), "validator-"), ".key"))
		if n = max(n, 1); entry.Name() == keyName(n) {
			numbers = append(numbers, n)
		}
	}
	if len(numbers) == 0 {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, keyFile), os.ErrNotExist)
	}
	slices.Sort(numbers)
	return numbers, nil
}

// checkOwner refuses a folder that keygen wrote for another key, since its mark says nothing of this one.
func checkOwner(dir string, keys []*qc.SecretKey) error {
	path := filepath.Join(dir, cardName(1))
	c, err := card.Load(path)
	_, gone := os.Stat(filepath.Join(dir, keyFile))
	if err != nil || gone != nil || bytes.Equal(c.Member.Key, keys[0].Public().Identity) {
		return nil //nolint:nilerr // the card is not needed, and nor is a first key that was replaced
	}
	return fmt.Errorf("%s is not the key that %q was written for, and could sign twice here. "+
		"To use it, delete %s and then %s: it signs again once that is safe", keyFile, path, store.MarkFile, cardName(1))
}

// LoadKeys reads the keys in a validator's folder, oldest first. There is at least one.
func LoadKeys(dir string) ([]*qc.SecretKey, error) {
	numbers, err := keyNumbers(dir)
	if err != nil {
		return nil, err
	}
	keys := make([]*qc.SecretKey, len(numbers))
	for i, n := range numbers {
		seed, err := keyfile.Load(filepath.Join(dir, keyName(n)), keyfile.Validator)
		if err != nil {
			return nil, err
		}
		keys[i] = qc.NewSecretKey(seed)
	}
	return keys, nil
}
