package graphfile

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// placedError is a fault at a known byte of the text.
type placedError struct {
	offset  int
	message string
}

func (e *placedError) Error() string { return e.message }

func (v value) errorf(format string, args ...any) error {
	return &placedError{v.offset, fmt.Sprintf(format, args...)}
}

// A locator turns an offset into the line and column that a user sees. Columns count characters.
type locator func(offset int) (line, column int)

func locatorOf(text []byte) locator {
	return func(offset int) (line, column int) {
		before := text[:offset]
		line = 1 + bytes.Count(before, []byte("\n")) + bytes.Count(before, []byte("\r")) - bytes.Count(before, []byte("\r\n"))
		return line, 1 + utf8.RuneCount(before[bytes.LastIndexAny(before, "\r\n")+1:])
	}
}

// place puts the line and column in front of an error that has an offset.
func (locate locator) place(err error) error {
	placed, ok := errors.AsType[*placedError](err)
	if !ok {
		return err
	}
	line, column := locate(placed.offset)
	return atLine(line, column, err)
}

func atLine(line, column int, err error) error {
	return fmt.Errorf("line %d, column %d: %w", line, column, err)
}

// maxQuoted is how many characters of a user's text a message repeats.
const maxQuoted = 200

func quote(s string) string {
	if utf8.RuneCountInString(s) > maxQuoted {
		return fmt.Sprintf("%.*q...", maxQuoted, s)
	}
	return strconv.Quote(s)
}

// synonyms maps the keys of other workflow tools, in lower case without separators, to ours.
var synonyms = map[string]string{
	"dependson": "after", "depends": "after", "dependencies": "after", "deps": "after", "parents": "after",
	"jobs": "tasks", "steps": "tasks", "nodes": "tasks",
	"name": "id", "payload": "input", "args": "input", "retries": "attempts", "maxattempts": "attempts",
	"triggerrule": "when", "capabilities": "needs", "deadline": "timeout", "retrydelay": "backoff", "startdelay": "delay",
}

// suggest names the known word that was probably meant, or else all of them.
func suggest(typed string, known []string) string {
	const maxEdits = 2
	folded := strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(typed))
	best, fewest := "", maxEdits+1
	for _, word := range known {
		if synonyms[folded] == word {
			best = word
			break
		}
		if len(folded) > len(word)+maxEdits {
			continue
		}
		if n := editDistance(folded, word); n < fewest && n < len(word) {
			best, fewest = word, n
		}
	}
	if best == "" {
		return "use one of " + strings.Join(known, ", ")
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// editDistance is the Levenshtein distance in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
