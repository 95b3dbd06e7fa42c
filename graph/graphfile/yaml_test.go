package graphfile

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hotgraph/hotgraph/graph"
)

func TestYAMLIsTheSameGraphHoweverSaved(t *testing.T) {
	asJSON, plain := contents(t, "testdata/every-key.json"), contents(t, "testdata/every-key.yaml")
	want, crlf := mustRead(t, asJSON, "g.json"), strings.ReplaceAll(plain, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"plain": plain, "CRLF": crlf, "CR": strings.ReplaceAll(plain, "\n", "\r"), "BOM": "\ufeff" + plain,
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"markers": "---\n" + plain + "...\n", "an empty document": plain + "---\n", "a directive": "# plan\n%YAML 1.2\n---\n" + plain,
		"JSON": asJSON, "JSON under a comment": "# plan\n" + asJSON,
	} {
		for _, fileName := range []string{"g.yaml", "G.YML", "stdin"} {
			if got := mustRead(t, text, fileName); !reflect.DeepEqual(got, want) {
				t.Errorf("%s in %s:\n got %+v\nwant %+v", name, fileName, got, want)
			}
		}
	}
}

func TestYAMLNamesStayAsTyped(t *testing.T) {
	for _, word := range strings.Fields("no Yes on true 1.10 007 0x1F 1e3 1_000 .inf 12:30 2024-01-01 ~ null << =") {
		got := mustRead(t, fmt.Sprintf("tasks:\n- id: %s\n- id: b\n  after:\n  - %[1]s\n  needs: [%[1]s]\n", word), "g.yaml").Tasks
		if want := []graph.Task{{ID: word}, {ID: "b", After: []string{word}, Needs: []string{word}}}; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	got := mustRead(t, "{name: 1.10, tasks: [{id: a, queue: no, priority: +5, after: ~, lease: null, input: , attempts: 2.0}]}", "g.yaml")
	if want := (&File{Name: "1.10", Tasks: []graph.Task{{ID: "a", Queue: "no", Priority: 5, Attempts: 2}}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestYAMLInput(t *testing.T) {
	for typed, want := range map[string]string{
		`007`: "007", `True`: "True", `~`: "", `"~"`: "~", `''`: "", `!!str null`: "null", ">\n    a\n    b": "a b\n",
		`[no, 007, 0x1F, .inf, +1, 2024-01-01]`:                `["no","007","0x1F",".inf","+1","2024-01-01"]`,
		`[True, false, ~, 1.10, -1e3, "1", !!str 1, 'true']`:   `[true,false,null,1.10,-1e3,"1","1","true"]`,
		`{1: a, no: b, ~: c, id: 7, input: 8, "<<": d, e: }`:   `{"1":"a","no":"b","~":"c","id":7,"input":8,"<<":"d","e":null}`,
		`{z: 0, <<: [{a: 1, b: 1}, {<<: {c: 3}, a: 2}], b: 4}`: `{"z":0,"a":1,"c":3,"b":4}`,
	} {
		if got := mustRead(t, "tasks:\n- id: a\n  input: "+typed+"\n", "g.yaml").Tasks[0].Input; string(got) != want {
			t.Errorf("%s: got %s, want %s", typed, got, want)
		}
	}
}

func TestYAMLTasksToAdd(t *testing.T) {
	got, err := ReadTasks(strings.NewReader("x-a: &a {after: [elsewhere]}\ntasks: [{id: 007, <<: *a}]"), "$HSNODE_SPAWN")
	if want := []graph.Task{{ID: "007", After: []string{"elsewhere"}}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// doubling returns anchors that each name the one before twice, as link spells it.
func doubling(first, link string) string {
	text := "x-0: &a0 " + first + "\n"
	for i := 1; i < 60; i++ {
		text += fmt.Sprintf("x-%d: &a%[1]d "+link+"\n", i, i-1)
	}
	return text + "tasks: [{id: a}]"
}

func TestRefusedYAML(t *testing.T) {
	const task = "tasks:\n  - id: a\n    "
	for text, want := range map[string]string{
		"# nothing\n---\n":                      "the file is empty",
		"- id: a":                               "line 1, column 1: the file holds a list",
		"```yaml\ntasks: []\n```":               "Markdown code fence",
		"name:\u00a0g\ntasks: []":               "line 1 has a no-break space",
		"hello":                                 "the file holds a string",
		"defaults: {}\ntasks: []":               `line 1, column 1: unknown key "defaults"`,
		"tasks:\r\n  - aftre: []\r\n    id: no": `line 2, column 5: task "no": unknown key "aftre": did you mean "after"?`,
		"tasks:\n  - id:\n":                     `line 2, column 5: task number 1: "id" is missing`,
		task + "after: b":                       `line 3, column 12: task "a": "after" must be a list, not a string`,
		task + "after: [[b]]":                   `line 3, column 13: task "a": "after" must list strings, but holds a list`,
		task + "attempts: many":                 `line 3, column 15: task "a": "attempts" must be a number`,
		task + "attempts: 010":                  `"attempts" must be a number`,
		task + "lease: 30":                      `line 3, column 12: task "a": "lease" must be a duration`,
		task + "id: b":                          `line 3, column 5: task number 1: key "id" is repeated`,
		task + "x-note: 1":                      `unknown key "x-note"`,
		task + "<<: 5":                          `line 3, column 9: "<<" merges a mapping`,
		task + "<<: {queue: a, queue: b}":       `key "queue" is repeated`,
		task + "input: !include secret":         `line 3, column 12: the tag "!include" means nothing here`,
		task + "input: {{ name }}":              "line 3, column 13: a key must be text",
		task + "input: a: b":                    "line 3: invalid YAML: mapping values are not allowed in this context: check",
		task + "input: *.go":                    "quote text that starts with *",
		task + "input: 'open":                   "line 3: invalid YAML: found unexpected end of stream: a closing quote",
		task + "after: [b\n":                    "line 3 or below: invalid YAML: did not find expected ',' or ']'",
		"tasks:\n\t- id: a":                     "line 2: invalid YAML: found character that cannot start any token: indent with spaces",
		task + "\n---\ntasks: []":               "line 5, column 1: a second YAML document",
		task + "input: &a [*a]":                 "an alias refers to what holds it",
		task + "input: &a {<<: *a}":             "an alias refers to what holds it",

		"x-a: &a\n  leese: 1s\n" + task + "<<: *a":                                `line 2, column 3: task "a": unknown key "leese"`,
		doubling(strings.Repeat("long ", 200), "[*a%[2]d, *a%[2]d]"):              "aliases expand the file beyond its limit of 16 MiB",
		doubling("{"+strings.Repeat("k", 500)+": 1}", "{<<: [*a%[2]d, *a%[2]d]}"): "aliases expand the file beyond its limit of 16 MiB",
	} {
		wantRefusalOf(t, "g.yaml", text, want)
	}
	wantRefusalOf(t, "stdin", `{"tasks": [{"id": "a"},]}`, "invalid JSON: trailing comma")
	if _, err := parseYAML(make([]byte, MaxYAMLSize+1)); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB for YAML") {
		t.Errorf("got %v", err)
	}
}

func FuzzYAML(f *testing.F) {
	f.Add(contents(f, "testdata/every-key.yaml"))
	f.Add("%YAML 1.2\n---\ntasks: [&a {id: ~, input: [!!bool x, !!int y, {? k : v}]}, {<<: [*a], id: !!str 2}]\n...\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Read(strings.NewReader(text), "g.yaml")
		if err != nil && strings.ContainsFunc(err.Error(), func(c rune) bool { return c < ' ' }) {
			t.Fatalf("control character in %q", err)
		}
		root, _, untranslated := parseText([]byte(text), "g.yaml")
		if untranslated != nil {
			return
		}
		// The decoder relies on valid JSON.
		if !json.Valid(root.raw) {
			t.Fatalf("%q became %q", text, root.raw)
		}
		if err == nil && !reflect.DeepEqual(file, mustRead(t, string(root.raw), "g.json")) {
			t.Fatalf("%q and %q are different graphs", text, root.raw)
		}
	})
}
