package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// JSON reads a JSON file of the given format version into v. It refuses all that would let
// another reader of the file see more than v gets: a key that v lacks, that is repeated or
// that is in another case, and a list of another length than its array.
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
			return atLine(text, syntax.Offset, err)
		}
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			return atLine(text, mismatch.Offset, fmt.Errorf(`the version must be a whole number, as in "version": %d: is it some other kind of file?`, version))
		}
		head.Version = nil
	}
	if head.Version == nil {
		return errors.New(`it has no "version" number, so it is some other kind of file`)
	}
	if *head.Version != version {
		return fmt.Errorf("format version %d, but this build reads version %d", *head.Version, version)
	}
	if err := checkShape(text, reflect.TypeOf(v)); err != nil {
		return err
	}
	return json.Unmarshal(text, v)
}

func atLine(text []byte, offset int64, err error) error {
	return fmt.Errorf("line %d: %w", 1+bytes.Count(text[:offset], []byte("\n")), err)
}
