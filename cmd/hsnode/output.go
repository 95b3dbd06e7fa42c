package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// A checkedWriter remembers its first error, so that a result which was not written is no success.
type checkedWriter struct {
	w   io.Writer
	err error
}

func (c *checkedWriter) Write(p []byte) (n int, err error) {
	if c.err == nil {
		n, c.err = c.w.Write(p)
	}
	return n, c.err
}

// A report is a command's result. Its fields are what --json prints, and String is what people read.
type report = fmt.Stringer

func (a *app) print(r report) error {
	if a.json {
		return a.printJSON(r, "")
	}
	_, err := fmt.Fprintln(a.stdout, r)
	return err
}

func (a *app) printJSON(v any, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	// The encoder lets the controls from DEL up through, and terminals obey some of those.
	_, err := io.WriteString(a.stdout, escapeUnprintable(text.String(), func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}))
	return err
}

// harmless keeps a message of several lines from steering a terminal.
func harmless(message string) string {
	return escapeUnprintable(message, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

func escapeUnprintable(text string, escape func(rune) string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) || r == '\n' || r == '\t' {
			b.WriteRune(r)
		} else {
			b.WriteString(escape(r))
		}
	}
	return b.String()
}

// word returns a user's text as it is if that is one plain word, and quoted otherwise.
func word(text string) string {
	if quoted := strconv.Quote(text); text == "" || strings.Contains(text, " ") || quoted[1:len(quoted)-1] != text {
		return quoted
	}
	return text
}

// words returns a list of users' texts, or "-" for none.
func words(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = word(text)
	}
	return cmp.Or(strings.Join(quoted, " "), "-")
}

// table aligns a heading and a row for each entry, whose cells are set apart by tabs.
func table[T any](none, heading string, entries []T, row func(T) string) string {
	if len(entries) == 0 {
		return none
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, heading)
	for _, entry := range entries {
		fmt.Fprint(w, "\n", row(entry))
	}
	w.Flush()
	return text.String()
}

// textAndBinary returns data as text for JSON, and also as it is if that text is not exact.
func textAndBinary(data []byte) (text string, binary []byte) {
	if utf8.Valid(data) {
		return string(data), nil
	}
	return strings.ToValidUTF8(string(data), "\uFFFD"), data
}

// count returns "1 task" or "2,122 tasks".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

func grouped[N int | int64](n N) string {
	if n < 1000 {
		return strconv.FormatInt(int64(n), 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

// rounded keeps as much of a duration as a person reads.
func rounded(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(100 * time.Millisecond)
}

// detail returns a line to follow a report's first.
func detail(label, format string, args ...any) string {
	return fmt.Sprintf("\n  %-9s %s", label, fmt.Sprintf(format, args...))
}
