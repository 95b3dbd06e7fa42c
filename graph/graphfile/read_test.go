package graphfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
)

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func mustRead(t testing.TB, text, fileName string) *File {
	t.Helper()
	file, err := Read(strings.NewReader(text), fileName)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func wantRefusal(t *testing.T, text string, parts ...string) {
	t.Helper()
	wantRefusalOf(t, "g.json", text, parts...)
}

func wantRefusalOf(t *testing.T, fileName, text string, parts ...string) {
	t.Helper()
	_, err := Read(strings.NewReader(text), fileName)
	for _, part := range append(parts, fmt.Sprintf("graph file %q: ", fileName)) {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%.200s\n got %v\nwant %s", text, err, part)
		}
	}
}

func withTask(members string) string { return `{"tasks": [{"id": "a", ` + members + `}]}` }

func TestEveryKeyHoweverSaved(t *testing.T) {
	want := &File{Name: "nightly", Workers: []string{"brix"}, Readers: []string{"audit", "cole"}, Tasks: []graph.Task{
		{ID: "tidy", After: []string{"ship", "1.10"}, When: graph.AllDone, Input: []byte("café \"au\" lait\n")},
		{ID: "1.10", Input: []byte(`{"z":[1.50,12345678901234567890,null],"a":"é <&> ]} \\"}`), Lease: 90 * time.Second, Attempts: 2},
		{
			ID: "ship", After: []string{"1.10"}, Queue: "ops", Needs: []string{"prod-access"},
			Timeout: time.Hour, Backoff: 5 * time.Second, Delay: 10 * time.Minute, Priority: -2, Workers: []string{"cole"}, Readers: []string{"dune"},
		},
	}}
	plain := contents(t, "testdata/every-key.json")
	var indented, compact bytes.Buffer
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err := errors.Join(err, json.Indent(&indented, []byte(plain), " ", "\t"), json.Compact(&compact, []byte(plain))); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":    plain,
		"indented": indented.String(),
		"compact":  compact.String(),
		"CRLF":     strings.ReplaceAll(indented.String(), "\n", "\r\n"),
		"BOM":      "\ufeff" + plain,
		"UTF-16":   utf16,
		"escaped":  strings.NewReplacer("é", `\u00e9`, "<", `\u003c`, `"id"`, `"\u0069d"`).Replace(plain),
		"float":    strings.Replace(plain, `"attempts": 2`, `"attempts": 2.0`, 1),
	} {
		if got := mustRead(t, text, "other.json"); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestInput(t *testing.T) {
	for typed, want := range map[string]string{
		`""`: "", `"null"`: "null", `false`: "false", `1E+2`: "1E+2", `[ ]`: "[]", `"{ \"a\": 1 }"`: `{ "a": 1 }`,
		`"\ud83d\ude00 \uFFFD"`: "😀 \ufffd", `[ "a\/b", "\n" ]`: `["a/b","\n"]`,
	} {
		if got := mustRead(t, withTask(`"input": `+typed), "g").Tasks[0].Input; string(got) != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}

func TestNullIsAbsence(t *testing.T) {
	got := mustRead(t, `{"name": null, "tasks": [{"id": "a", "after": null, "input": null, "queue": null,
		"needs": null, "when": null, "lease": null, "attempts": null, "timeout": null, "delay": "0s", "priority": null, "workers": null}]}`, filepath.Join("dir", "v1.2.json"))
	if want := (&File{Name: "v1.2", Tasks: []graph.Task{{ID: "a"}}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRefusedGraphs(t *testing.T) {
	for _, c := range [][]string{
		{`[{"id": "a"}]`, "the file holds a list"},
		{`{}`, `"tasks" is missing`},
		{`{"tasks": []}`, `"tasks" is empty`},
		{`{"tasks": {"a": {}}}`, `"tasks" must be a list, not an object`},
		{`{"Tasks": []}`, `unknown key "Tasks": did you mean "tasks"?`},
		{`{"tasks": [{"id": "a"}], "tasks": null}`, `key "tasks" is repeated`},
		{`{"tasks": [{"id": "a"}, "b"]}`, "task number 2 is a string"},
		{`{"tasks": [{"id": null}]}`, `task number 1: "id" is missing`},
		{`{"tasks": [{"id": ""}]}`, `task number 1: "id" is empty`},
		{`{"tasks": [{"id": true}]}`, `"id" must be a string, not a boolean`},
		{"{\"tasks\": [\r\n  {\"aftre\": [], \"id\": \"b\"}]}", `line 2, column 4: task "b": unknown key "aftre": did you mean "after"?`},
		{withTask(`"depends_on": []`), `did you mean "after"?`},
		{withTask(`"\u001b[2J": 1`), `unknown key "\x1b[2J": use one of id, after,`},
		{withTask(`"` + strings.Repeat("k", 5000) + `": 1`), `k"...: use one of`},
		{withTask(strings.Repeat(`"k": 1, `, maxKeys) + `"k": 1`), "limit of 1000"},
		{withTask(`"after": null, "after": []`), `task "a": key "after" is repeated`},
		{withTask(`"after": "b"`), `task "a": "after" must be a list, not a string`},
		{withTask(`"after": [null]`), `"after" must list strings, but holds null`},
		{withTask(`"queue": ["q"]`), `"queue" must be a string`},
		{withTask(`"when": "always"`), `"a"`, "always", "all_done"},
		{withTask(`"lease": 30`), `task "a": "lease" must be a duration`},
		{withTask(`"lease": "0s"`), `"lease" must be a duration above zero`},
		{withTask(`"backoff": "0s"`), `"backoff" must be a duration above zero`},
		{withTask(`"delay": "-1s"`), `"delay" must be a duration of zero or more`},
		{withTask(`"deadline": "1h"`), `did you mean "timeout"?`},
		{withTask(`"priority": 1001`), `"priority" is out of range: the limit is 1000`},
		{withTask(`"priority": -1001`), "from -1000 up"},
		{`{"workers": "brix", "tasks": [{"id": "a"}]}`, `"workers" must be a list`},
		{`{"readers": ["brix/bob"], "tasks": [{"id": "a"}]}`, `"brix/bob" must not contain "/"`},
		{withTask(`"attempts": 0`), `task "a": "attempts" must be a whole number from 1 up, not 0`},
		{withTask(`"attempts": 1.5`), "not 1.5"},
		{withTask(`"attempts": 1e999`), `"attempts" is out of range`},
		{withTask(`"attempts": "3"`), `"attempts" must be a number, not a string`},
		{withTask(`"input": ["\ud800"]`), "half of a"},
		{withTask(`"after": ["ghost"]`), "ghost"},
		{`{"tasks": [{"id": "twin"}, {"id": "twin"}]}`, "twin"},
		{`{"tasks": [{"id": "hen", "after": ["egg"]}, {"id": "egg", "after": ["hen"]}]}`, "cycle", "hen", "egg"},
	} {
		wantRefusal(t, c[0], c[1:]...)
	}
}

func TestRefusedText(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                               "the file is empty",
		"{\"name\": \"caf\xe9\"}":           "not valid UTF-8",
		"# plan\r\n\r\ntasks:\r\n  - id: a": "looks like YAML",
		"---\n{}":                           "looks like YAML",
		"{\"tasks\": [\n {\"é\": 1},\n]}":   "line 2, column 10: invalid JSON: trailing comma",
		"{\r\r  // why\r}":                  "line 3, column 3: invalid JSON: comments",
		"# plan\n{}":                        "line 1, column 1: invalid JSON: comments",
		`{“tasks”: []}`:                     "column 2: invalid JSON: curly quotes",
		"```json\n{}\n```":                  "Markdown code fence",
		`{"a": NaN}`:                        "NaN and Infinity are not JSON numbers",
		`{'tasks': []}`:                     "single quotes",
		`{tasks: []}`:                       "column 2: invalid JSON: a word without quotes",
		`{"id": test}`:                      "column 8: invalid JSON: a word without quotes",
		"{\u00a0}":                          "invisible character U+00A0",
		`{"a": "C:\dir"}`:                   `write a backslash as \\`,
		"{\"a\": \"b\n}":                    `a string holds a raw '\n'`,
		`{"tasks": [{} {}]}`:                "column 15: invalid JSON: a comma is missing",
		`{"tasks": [{"id": "a`:              "column 21: invalid JSON: the file ends early",
		"{}\n{}":                            "line 2, column 1: invalid JSON: more follows",
		`{"a" = 1}`:                         `unexpected '=' after object key`,
		strings.Repeat("[", 10001):          "limit of 10000 levels",
	} {
		wantRefusal(t, text, want)
	}
}

func TestSizeLimit(t *testing.T) {
	const limit = 1 << 20
	if text, err := readText(bytes.NewReader(make([]byte, limit)), limit); err != nil || len(text) != limit {
		t.Errorf("at the limit: got %d bytes, %v", len(text), err)
	}
	r := bytes.NewReader(make([]byte, 2*limit))
	if _, err := readText(r, limit); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") || r.Len() == 0 {
		t.Errorf("over the limit: got %v with %d bytes unread", err, r.Len())
	}
}

func TestReadErrorIsKept(t *testing.T) {
	if _, err := Read(iotest.ErrReader(os.ErrClosed), "g.json"); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestReleaseExample(t *testing.T) {
	file := mustRead(t, contents(t, "../../examples/release.json"), "other.json")
	if file.Name != "release" || len(file.Tasks) != 32 {
		t.Errorf("got %d tasks under the name %q", len(file.Tasks), file.Name)
	}
}

func FuzzRead(f *testing.F) {
	paths, err := filepath.Glob("testdata/*.json")
	if err != nil {
		f.Fatal(err)
	}
	for _, path := range paths {
		f.Add(contents(f, path))
	}
	f.Add(withTask(`"input": ["\ud800", {"\\": -1e3}],`))
	for _, item := range []string{`{}`, `0`, `[]`, `{"id":1}`, `{"id":1,"after":[1,1,1,1,1,1,1,1]}`} {
		f.Add(`{"tasks":[` + strings.Repeat(item+",", 2000) + item + `]}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var file *File
		var err error
		fuzztest.BoundTextAllocation(t, []byte(text), func() { file, err = Read(strings.NewReader(text), "g.json") })
		if err != nil {
			if strings.ContainsFunc(err.Error(), func(c rune) bool { return c < ' ' }) {
				t.Fatalf("control character in %q", err)
			}
			return
		}
		var indented bytes.Buffer
		if json.Indent(&indented, []byte(text), "", "\t") != nil {
			return // it has a byte-order mark
		}
		if again := mustRead(t, indented.String(), "g.json"); !reflect.DeepEqual(file, again) {
			t.Fatalf("indenting turned %+v into %+v", file, again)
		}
	})
}

// FuzzCompact checks the walk over JSON against encoding/json.
func FuzzCompact(f *testing.F) {
	f.Add(contents(f, "testdata/every-key.json"))
	f.Fuzz(func(t *testing.T, text string) {
		var want, got any
		root, _, err := parseText([]byte(text), "g.json")
		if err != nil || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		compact, err := root.compact()
		if err != nil {
			return
		}
		if err := json.Unmarshal(compact, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q became %q: %v", text, compact, err)
		}
	})
}

func benchmarkRead(b *testing.B, text string) {
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	var file *File
	for b.Loop() {
		file = mustRead(b, text, "g")
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(file.Tasks)), "ns/task")
}

// BenchmarkRead shows whether the cost of a task grows with the graph. In the WfFormat graph all tasks meet in one.
func BenchmarkRead(b *testing.B) {
	for _, n := range []int{1_000, 10_000, 100_000} {
		var native, recorded, yaml strings.Builder
		for i := 1; i < n; i++ {
			fmt.Fprintf(&native, `,{"id": "t%d", "after": ["t%d"], "input": {"shard": %[1]d}, "lease": "30s"}`, i, i-1)
			fmt.Fprintf(&yaml, "# step %d\n- id: t%[1]d\n  <<: *usual\n  after: [t%d]\n  input: {shard: %[1]d}\n", i, i-1)
			fmt.Fprintf(&recorded, `,{"name": "step", "id": "t%d", "parents": [], "children": ["t0"]}`, i)
		}
		b.Run(fmt.Sprint("native/", n), func(b *testing.B) { benchmarkRead(b, `{"tasks": [{"id": "t0"}`+native.String()+`]}`) })
		b.Run(fmt.Sprint("yaml/", n), func(b *testing.B) { benchmarkRead(b, "x-usual: &usual {lease: 30s}\ntasks:\n- id: t0\n"+yaml.String()) })
		b.Run(fmt.Sprint("wfformat/", n), func(b *testing.B) { benchmarkRead(b, wfFormat15(`{"id": "t0"}`+recorded.String())) })
	}
}
