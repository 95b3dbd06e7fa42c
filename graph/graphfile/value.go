package graphfile

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"
	"unicode/utf8"
)

// kind is a JSON type, worded for messages.
type kind string

const (
	kindObject kind = "an object"
	kindList   kind = "a list"
	kindString kind = "a string"
	kindNumber kind = "a number"
	kindBool   kind = "a boolean"
	kindNull   kind = "null"
)

const whitespace = " \t\r\n"

// value is a stretch of a text that encoding/json has found valid, so its methods meet no syntax errors.
// Unmarshalling into structs would lose positions, let a repeated key win and ignore the case of keys.
type value struct {
	raw    []byte
	offset int // of raw in the text
}

func (v value) kind() kind {
	switch v.raw[0] {
	case '{':
		return kindObject
	case '[':
		return kindList
	case '"':
		return kindString
	case 't', 'f':
		return kindBool
	case 'n':
		return kindNull
	default:
		return kindNumber
	}
}

// items yields the elements of a list, or the keys and values of an object in turn.
func (v value) items() iter.Seq[value] {
	return func(yield func(value) bool) {
		rest := v.raw[1:]
		for {
			rest = bytes.TrimLeft(rest, whitespace+",:")
			if len(rest) == 1 { // the closing bracket
				return
			}
			n := valueLen(rest)
			if !yield(value{rest[:n], v.offset + len(v.raw) - len(rest)}) {
				return
			}
			rest = rest[n:]
		}
	}
}

// valueLen measures the value with which b starts. A bracket that closes the value's container must follow in b.
func valueLen(b []byte) int {
	if b[0] != '{' && b[0] != '[' && b[0] != '"' {
		return bytes.IndexAny(b, whitespace+",]}")
	}
	for i, depth := 0, 0; ; i++ {
		switch b[i] {
		case '"':
			i += stringLen(b[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
}

// stringLen measures the string with which b starts, quotes included.
func stringLen(b []byte) int {
	i := 1
	for ; b[i] != '"'; i++ {
		if b[i] == '\\' {
			i++
		}
	}
	return i + 1
}

// text returns the content of a string, and any other value as it was typed.
func (v value) text() (string, error) {
	if v.kind() != kindString {
		return string(v.raw), nil
	}
	if bytes.IndexByte(v.raw, '\\') < 0 {
		return string(v.raw[1 : len(v.raw)-1]), nil
	}
	var s string
	if err := json.Unmarshal(v.raw, &s); err != nil {
		return "", err
	}
	// Unmarshal turns half of a surrogate pair into U+FFFD, which would change the user's text unseen.
	const replacement = string(utf8.RuneError)
	if n := strings.Count(s, replacement); n > 0 {
		typed := strings.ToLower(strings.ReplaceAll(string(v.raw), `\\`, " "))
		if n > strings.Count(typed, replacement)+strings.Count(typed, `\ufffd`) {
			return "", v.errorf(`a string has half of a \uD800 to \uDFFF pair, which is no character: complete or remove it`)
		}
	}
	return s, nil
}

// compact returns v without white space and with each string spelt one way, which undoes what formatters change.
// Numbers and the order of keys stay as typed.
func (v value) compact() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for i := 0; i < len(v.raw); i++ {
		switch c := v.raw[i]; {
		case c == '"':
			n := stringLen(v.raw[i:])
			s, err := value{v.raw[i : i+n], v.offset + i}.text()
			if err != nil {
				return nil, err
			}
			if err := encoder.Encode(s); err != nil {
				return nil, err
			}
			out.Truncate(out.Len() - len("\n"))
			i += n - 1
		case strings.IndexByte(whitespace, c) < 0:
			out.WriteByte(c)
		}
	}
	return out.Bytes(), nil
}
