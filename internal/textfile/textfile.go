// Package textfile turns the bytes of a file that a person saved into text.
package textfile

import (
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 returns data as UTF-8 without a byte-order mark. Data is UTF-8, or UTF-16 with such a mark.
func UTF8(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	return text, err
}
