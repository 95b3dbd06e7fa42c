package chain

import (
	"encoding/hex"
	"fmt"
	"time"
)

// Hex is bytes that are hexadecimal as text.
type Hex []byte

// MarshalText implements [encoding.TextMarshaler].
func (h Hex) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hex) UnmarshalText(text []byte) (err error) {
	if *h, err = hex.AppendDecode(nil, text); err != nil {
		return fmt.Errorf("the value that starts %.16q is not pairs of hex digits", text)
	}
	return nil
}

// Duration is a [time.Duration] that reads like "30s" as text.
type Duration time.Duration

// String returns the duration as [time.Duration] writes it.
func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
