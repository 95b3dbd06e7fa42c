package textfile

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// maxItems is above the longest list in any file, the results of a receipt.
// An empty item takes three bytes to write, and can take hundreds to hold.
const maxItems = 1 << 17

// A shape walks valid JSON beside the type that it is to fill, and so never deeper than that.
type shape struct {
	*json.Decoder
	fields map[reflect.Type]map[string]reflect.Type
}

// checkShape refuses what encoding/json would pass over in silence.
func checkShape(text []byte, t reflect.Type) error {
	s := shape{json.NewDecoder(bytes.NewReader(text)), map[reflect.Type]map[string]reflect.Type{}}
	s.UseNumber()
	if err := s.value("", t); err != nil {
		return atLine(text, s.InputOffset(), err)
	}
	return nil
}

func (s shape) value(key string, t reflect.Type) error {
	token, err := s.Token()
	open, nested := token.(json.Delim)
	if !nested {
		return err
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return fmt.Errorf("%.64q must be a string", key)
	case open == '{' && (kind == reflect.Struct || kind == reflect.Map):
		err = s.object(t)
	case open == '[' && (kind == reflect.Slice || kind == reflect.Array):
		err = s.list(key, t)
	default:
		return fmt.Errorf("%.64q has a %q that does not belong there", key, open.String())
	}
	if err == nil {
		_, err = s.Token()
	}
	return err
}

func (s shape) object(t reflect.Type) error {
	for seen := map[string]bool{}; s.More(); {
		token, err := s.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if seen[key] {
			return fmt.Errorf("the key %.64q is repeated", key)
		}
		seen[key] = true
		field, err := s.field(t, key)
		if err != nil {
			return err
		}
		if err := s.value(key, field); err != nil {
			return err
		}
	}
	return nil
}

func (s shape) field(t reflect.Type, key string) (reflect.Type, error) {
	if t.Kind() == reflect.Map {
		return t.Elem(), nil
	}
	if s.fields[t] == nil {
		s.fields[t] = map[string]reflect.Type{}
		for _, f := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if f.IsExported() && name != "-" && (name != "" || !f.Anonymous) {
				s.fields[t][cmp.Or(name, f.Name)] = f.Type
			}
		}
	}
	if field := s.fields[t][key]; field != nil {
		return field, nil
	}
	for name := range s.fields[t] {
		if strings.EqualFold(name, key) {
			return nil, fmt.Errorf("unknown field %q: write it as %q", key, name)
		}
	}
	return nil, fmt.Errorf("unknown field %.64q", key)
}

func (s shape) list(key string, t reflect.Type) error {
	const freeBytes, heldPerByte = 16 << 10, 8
	count, start := 0, s.InputOffset()
	for ; s.More(); count++ {
		if count == maxItems {
			return fmt.Errorf("%.64q is over the limit of %d items", key, maxItems)
		}
		if err := s.value(key, t.Elem()); err != nil {
			return err
		}
		// No real list is made of items so much smaller than the room that they take.
		if held := int64(count) * int64(t.Elem().Size()); held > freeBytes+heldPerByte*(s.InputOffset()-start) {
			return fmt.Errorf("the items of %.64q are empty or incomplete", key)
		}
	}
	if t.Kind() == reflect.Array && count != t.Len() {
		return fmt.Errorf("%.64q must have %d items, not %d", key, t.Len(), count)
	}
	return nil
}
