package gateway

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/hotgraph/hotgraph/internal/textfile"
)

// arguments returns the fields of a call by their JSON names.
func arguments(c call) map[string]reflect.Value {
	v, fields := reflect.ValueOf(c).Elem(), map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(v.Type()) {
		if name := field.Tag.Get("json"); name != "" {
			fields[name] = v.FieldByIndex(field.Index)
		}
	}
	return fields
}

func unknownArgument(name string, fields map[string]reflect.Value) error {
	if len(fields) == 0 {
		return badRequest("unknown argument %s: this call takes none", name)
	}
	return badRequest("unknown argument %s: this call takes %s", name, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
}

func decodeQuery(query string, c call) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return badRequest("the query is malformed (%v): percent-encode each value", err)
	}
	fields := arguments(c)
	delete(fields, "file") // it is the body
	for _, name := range slices.Sorted(maps.Keys(values)) {
		field, known := fields[name]
		switch text := values[name][0]; {
		case !known:
			return unknownArgument(strconv.Quote(name), fields)
		case len(values[name]) > 1:
			return badRequest("%q is repeated: keep one", name)
		case text == "" && name != "after": // the empty cursor is the start
			return badRequest("%q is empty: give it a value, or leave it out", name)
		default:
			if err := setText(field, text); err != nil {
				return badRequest("%q must be %s, not %q", name, expected(field.Type()), text)
			}
		}
	}
	return nil
}

func setText(field reflect.Value, text string) error {
	if u, ok := field.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return u.UnmarshalText([]byte(text))
	}
	if field.Kind() == reflect.String {
		field.SetString(text)
		return nil
	}
	return json.Unmarshal([]byte(text), field.Addr().Interface())
}

// expected words a type for a message.
func expected(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[duration](), t == reflect.TypeFor[*duration]():
		return `a duration such as "30s"`
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Int, t.Kind() == reflect.Uint64:
		return "a whole number"
	case t.Kind() == reflect.Struct:
		return "an object"
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return "a list"
	}
	return "a string"
}

// decodeBody reads a call from JSON. No body is as good as {}.
func decodeBody(body []byte, c call) error {
	text, err := textfile.UTF8(body)
	pack, isPack := c.(*packCall)
	switch {
	case err != nil:
		return badRequest("the body is not UTF-8: send other bytes in base64")
	case len(bytes.TrimSpace(text)) == 0 && !isPack:
		return nil
	case hasLoneSurrogate(text):
		return badRequest(`a string has half of a \uD800 to \uDFFF pair, which is no character: send such data in base64`)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if isPack {
		err = pack.decode(decoder)
	} else {
		err = decodeCall(decoder, c)
	}
	if err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return badRequest("the body goes on after its JSON object")
	}
	return nil
}

func decodeCall(decoder *json.Decoder, c call) error {
	err := decoder.Decode(c)
	if err == nil {
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		what := "the call"
		if wrong.Field != "" {
			what = strconv.Quote(wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:])
		}
		return badRequest("%s must be %s, not JSON's %s", what, expected(wrong.Type), wrong.Value)
	}
	if name, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok { // it has no type
		return unknownArgument(name, arguments(c))
	}
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	return badRequest("the body is malformed: %v", err)
}

// hasLoneSurrogate finds the escapes that encoding/json would turn into U+FFFD unseen.
func hasLoneSurrogate(text []byte) bool {
	unit := func(b []byte) rune { // the \uXXXX at the start of b, or zero
		if len(b) < len(`\u0000`) || b[0] != '\\' || b[1] != 'u' {
			return 0
		}
		n, _ := strconv.ParseUint(string(b[2:6]), 16, 16)
		return rune(n)
	}
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return false
		}
		text = text[i:]
		skip := min(2, len(text))
		if first := unit(text); utf16.IsSurrogate(first) {
			if utf16.DecodeRune(first, unit(text[6:])) == '\uFFFD' {
				return true
			}
			skip = len(`\ud800\udc00`)
		}
		text = text[skip:]
	}
}
