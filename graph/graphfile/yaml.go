package graphfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxYAMLSize is the size in bytes of the largest YAML file that is read. Its parser
// holds the whole tree, which takes some twenty times the memory of the text.
const MaxYAMLSize = 64 << 20

// isYAML decides how to read a text that is not valid JSON. Without a telling name, it is broken JSON if it starts like that.
func isYAML(text []byte, fileName string) bool {
	switch strings.ToLower(filepath.Ext(fileName)) {
	case ".yaml", ".yml":
		return true
	case ".json":
		return false
	}
	body := bytes.TrimLeft(text, whitespace)
	return len(body) > 0 && strings.IndexByte("{[/`", body[0]) < 0
}

// version12 matches up to the last digit of a %YAML 1.2 directive.
var version12 = regexp.MustCompile(`^(?:\s*#.*\n)*\s*%YAML +1\.2\b`)

// parseYAML returns the one document that text holds.
func parseYAML(text []byte) (*yaml.Node, error) {
	if len(text) > MaxYAMLSize {
		return nil, fmt.Errorf("the file is over the limit of %d MiB for YAML: write it as JSON, which may have %d MiB", MaxYAMLSize>>20, MaxSize>>20)
	}
	// The parser admits only 1.1. The versions differ in what plain words mean, which it is not asked.
	if directive := version12.Find(text); directive != nil {
		directive[len(directive)-1] = '1'
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errEmpty
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, diagnoseYAML(text, err)
		}
		switch content := document.Content[0]; {
		case isBlank(content):
		case root != nil:
			return nil, faultAt(content, "a second YAML document starts here: a file holds one graph")
		default:
			root = content
		}
	}
}

func isBlank(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 && n.Value == "" }

func faultAt(n *yaml.Node, format string, args ...any) error {
	return atLine(n.Line, n.Column, fmt.Errorf(format, args...))
}

var (
	yamlFault = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	// For these the parser gives the line before the block or list in which the fault lies.
	blockFault  = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)
	tabIndented = regexp.MustCompile(`(?m)^ *\t`)
	fenced      = regexp.MustCompile("(?m)^```")
	pastedSpace = regexp.MustCompile(`(?m)(?:^[ -]*|:)\x{A0}`)
)

// yamlAdvice says what usually lies behind the parser's words.
var yamlAdvice = [][2]string{
	{"mapping values are not allowed", `check the indentation, and quote text that holds ": "`},
	{"did not find expected key", "check the indentation, and that nothing follows a closing quote"},
	{"'-' indicator", "check the indentation"},
	{"could not find expected ':'", `a key needs ": " after it`},
	{"',' or", "a comma or a closing bracket is missing"},
	{"cannot start any token", "quote text that starts with @, ` or %"},
	{"alphabetic or numeric", "quote text that starts with * or &"},
	{"unknown anchor", "define it further up, or quote text that starts with *"},
	{"unknown escape", `write a backslash as \\, or use single quotes`},
	{"end of stream", "a closing quote is missing"},
}

func diagnoseYAML(text []byte, err error) error {
	parts := yamlFault.FindStringSubmatch(err.Error())
	if parts == nil {
		return fmt.Errorf("invalid YAML: %w", err)
	}
	line, _ := strconv.Atoi(parts[1])
	place, cause := "", fmt.Sprintf("%.*s", maxQuoted, parts[2])
	switch {
	case blockFault.MatchString(cause):
		place = fmt.Sprintf("line %d or below: ", line+1)
	case line > 0:
		place = fmt.Sprintf("line %d: ", line)
	}
	return fmt.Errorf("%sinvalid YAML: %s%s", place, cause, adviseYAML(text, cause))
}

func adviseYAML(text []byte, cause string) string {
	badStart := strings.Contains(cause, "any token")
	if at := pastedSpace.FindIndex(text); at != nil {
		line, _ := locatorOf(text)(at[1])
		return fmt.Sprintf(": line %d has a no-break space, U+00A0: type a plain one", line)
	}
	switch {
	case badStart && fenced.Match(text):
		return ": remove the lines of the Markdown code fence, which start with ```"
	case (badStart || strings.Contains(cause, "tab character")) && tabIndented.Match(text):
		return ": indent with spaces, not tabs"
	}
	for _, advice := range yamlAdvice {
		if strings.Contains(cause, advice[0]) {
			return ": " + advice[1]
		}
	}
	return ""
}
