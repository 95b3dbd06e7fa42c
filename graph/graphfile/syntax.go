package graphfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// yamlStart matches a text whose first line, comments aside, is a YAML directive, marker, list item or key.
var yamlStart = regexp.MustCompile(`^(?:\s*#.*\n)*\s*(?:%YAML|---|-\s|[\w"'-]+ *:(?:\s|$))`)

var errEmpty = errors.New(`the file is empty: a graph looks like {"tasks": [{"id": "build"}]}`)

// parseText returns the one value that text holds, as JSON. Valid JSON is that under any name.
func parseText(text []byte, fileName string) (value, locator, error) {
	body := bytes.TrimLeft(text, whitespace)
	switch {
	case json.Valid(text):
		return value{bytes.TrimRight(body, whitespace), len(text) - len(body)}, locatorOf(text), nil
	case len(body) == 0:
		return value{}, nil, errEmpty
	case isYAML(text, fileName):
		return translate(text)
	}
	return value{}, nil, whyNotJSON(text)
}

// whyNotJSON says in a user's words what is wrong.
func whyNotJSON(text []byte) error {
	if yamlStart.Match(text) {
		return errors.New("the file looks like YAML, and its name says JSON: end the name in .yaml")
	}
	// A byte that JSON allows nowhere makes an early end fail like any other fault: at the last byte read.
	err := json.Unmarshal(append(text[:len(text):len(text)], 0), new(json.RawMessage))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	offset, cause := diagnose(text, int(syntax.Offset)-1, syntax.Error())
	return locatorOf(text).place(&placedError{offset, "invalid JSON: " + cause})
}

// diagnose names the likely cause of a syntax error at text[at], and the offset of that cause.
func diagnose(text []byte, at int, parserSaid string) (offset int, cause string) {
	before := bytes.TrimRight(text[:at], whitespace)
	if at == len(text) {
		return len(before), "the file ends early: it is cut short, or lacks a closing quote or bracket"
	}
	c, _ := utf8.DecodeRune(text[at:])
	during := func(context string) bool { return strings.Contains(parserSaid, context) }
	switch {
	case during("exceeded max depth"):
		return at, "values nest deeper than the limit of 10000 levels"
	case during("escape"):
		return at, `unknown escape in a string: write a backslash as \\`
	case during("in string literal"):
		return at, fmt.Sprintf(`a string holds a raw %q: close the quotes, or write it as an escape such as \n`, c)
	case c == '/' || c == '#':
		return at, "comments are not allowed: remove this one"
	case (c == '}' || c == ']') && bytes.HasSuffix(before, []byte(",")):
		return len(before) - 1, "trailing comma: remove it"
	case strings.ContainsRune("“”„‘’", c):
		return at, `curly quotes: use straight double quotes (")`
	case bytes.HasPrefix(text[at:], []byte("```")):
		return at, "a Markdown code fence: remove the lines that start with ```"
	case bytes.HasPrefix(text[at:], []byte("NaN")) || bytes.HasPrefix(text[at:], []byte("Infinity")):
		return at, "NaN and Infinity are not JSON numbers: write null or a string"
	case c == '\'':
		return at, `single quotes: use double quotes (")`
	case !unicode.IsPrint(c) && !strings.ContainsRune(whitespace, c):
		return at, fmt.Sprintf("invisible character %U: remove it", c)
	case during("after top-level value"):
		return at, "more follows the end of the graph: a file holds one object"
	case (during("after object key:value") || during("after array element")) && strings.ContainsRune(`"{[`, c):
		return at, "a comma is missing before this"
	case during("in literal") || during("looking for beginning") && unicode.IsLetter(c):
		word := bytes.TrimRightFunc(text[:at], unicode.IsLetter)
		return len(word), `a word without quotes: put keys and text in double quotes ("), and write true, false and null in lower case`
	}
	_, context, _ := strings.Cut(parserSaid, "' ")
	return at, fmt.Sprintf("unexpected %q %s", c, strings.TrimPrefix(context, "' "))
}
