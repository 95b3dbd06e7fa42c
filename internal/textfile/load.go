package textfile

import (
	"fmt"
	"io"
	"os"
)

// maxSize is above the largest receipt, which is the largest of the files that Load reads.
const maxSize = 256 << 20

// Load reads the file at path and parses it. Errors name the file.
func Load[T any](path string, parse func([]byte) (T, error)) (T, error) {
	var none T
	file, err := os.Open(path)
	if err != nil {
		return none, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return none, err
	}
	if len(data) > maxSize {
		return none, fmt.Errorf("%s: the file is over the limit of %d MiB", path, maxSize>>20)
	}
	v, err := parse(data)
	if err != nil {
		return none, fmt.Errorf("%s: %w", path, err)
	}
	return v, nil
}
