package chain

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hotgraph/hotgraph/internal/textfile"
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

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// parseJSON reads a versioned JSON file into v, and refuses keys that v lacks.
func parseJSON(data []byte, v any) error {
	text, err := textfile.UTF8(data)
	if err != nil {
		return err
	}
	// The version comes first: a newer file's other keys would only confuse.
	var head struct {
		Version *int `json:"version"`
	}
	if err := json.Unmarshal(text, &head); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
		}
		head.Version = nil
	}
	if head.Version == nil {
		return errors.New(`it has no "version" number, so it is some other kind of file`)
	}
	if *head.Version != Version {
		return fmt.Errorf("format version %d, but this build reads version %d", *head.Version, Version)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(v)
}
