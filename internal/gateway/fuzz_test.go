package gateway

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzDecode requires that whatever is sent to a route is accepted, or refused as the caller's mistake.
func FuzzDecode(f *testing.F) {
	f.Add("graph=g&wait=1s&limit=3", []byte(`{"graph": "g", "task": "a", "token": 1, "result": "\ud83d\ude00"}`))
	f.Add("name=g&inputs=base64", []byte(`{"tasks": [{"id": "a", "input": "/w=="}]}`))
	f.Add("", []byte(`{"calls": [{"claim": {"max": 2}}, {"complete": {"graph": "g", "task": "a", "token": 1, "spawn": {"tasks": []}}}]}`))
	f.Fuzz(func(t *testing.T, query string, body []byte) {
		for name, route := range routes {
			c := route.new()
			err := decodeQuery(query, c)
			if file, ok := c.(filer); ok {
				file.setFile(body)
			} else if route.method == post {
				c = route.new()
				err = decodeBody(body, c)
			}
			if err == nil {
				err = c.check()
			}
			if err != nil && describe(err).status >= http.StatusInternalServerError {
				t.Fatalf("%s: %v", name, err)
			}
		}
	})
}

// FuzzStrings holds hasLoneSurrogate and escapeControls against encoding/json.
func FuzzStrings(f *testing.F) {
	for _, seed := range []string{`\ud83d\ude00`, `\\ud800`, `\ud800`, `\ude00\ud83d`, `\ud800\u0041`, `\ud800x`, "\x7f\u009b\u00a0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, inner string) {
		text := []byte(`"` + inner + `"`)
		lone := hasLoneSurrogate(text)
		var decoded, again string
		if !utf8.Valid(text) || json.Unmarshal(text, &decoded) != nil {
			return
		}
		typed := bytes.ContainsRune(text, utf8.RuneError) || strings.Contains(strings.ToLower(inner), "fffd")
		if !typed && lone != slices.Contains([]rune(decoded), utf8.RuneError) {
			t.Fatalf("%s decodes to %q, but lone is %v", text, decoded, lone)
		}
		if err := json.Unmarshal(must(encode(decoded))(t), &again); err != nil || again != decoded {
			t.Fatalf("%q came back as %q: %v", decoded, again, err)
		}
	})
}
