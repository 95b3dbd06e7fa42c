package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// JSON reads a JSON file of the given format version into v, and refuses keys that v lacks.
func JSON(data []byte, version int, v any) error {
	text, err := UTF8(data)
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
	if *head.Version != version {
		return fmt.Errorf("format version %d, but this build reads version %d", *head.Version, version)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(v)
}
