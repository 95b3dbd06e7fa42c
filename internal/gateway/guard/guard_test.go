package guard

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const token = "0123456789abcdef"

func TestWhoGetsIn(t *testing.T) {
	g := Guard{Token: token, Hosts: []string{"gateway.internal"}}
	handler := g.Site(g.Bearer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	for _, c := range []struct {
		host, header, value string
		want                int
	}{
		{"127.0.0.1:7400", "", "", 200},
		{"[::1]:7400", "", "", 200},
		{"LocalHost", "", "", 200},
		{"Gateway.internal:80", "", "", 200},
		{"", "", "", 403},
		{"other.example:7400", "", "", 403},
		{"localhost.other.example", "", "", 403},
		{"127.0.0.1.other.example", "", "", 403},
		{"0.0.0.0:7400", "", "", 403},
		{"other.example:7400", "Origin", "http://other.example:7400", 403}, // DNS rebinding
		{"localhost:7400", "Origin", "http://localhost:7400", 200},
		{"gateway.internal", "Origin", "https://gateway.internal", 200},
		{"localhost", "Origin", "https://localhost", 403},
		{"localhost:7400", "Origin", "http://localhost:3000", 403},
		{"localhost:7400", "Origin", "null", 403},
		{"localhost", "Sec-Fetch-Site", "same-origin", 200},
		{"localhost", "Sec-Fetch-Site", "none", 200},
		{"localhost", "Sec-Fetch-Site", "same-site", 403},
		{"localhost", "Sec-Fetch-Site", "cross-site", 403},
		{"localhost", "Authorization", "bearer " + token, 200},
		{"localhost", "Authorization", "", 401},
		{"localhost", "Authorization", token, 401},
		{"localhost", "Authorization", "Basic " + token, 401},
		{"localhost", "Authorization", "Bearer " + token[1:], 401},
		{"localhost", "Authorization", "Bearer " + token + "0", 401},
	} {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodOptions} {
			r, w := httptest.NewRequest(method, "/", nil), httptest.NewRecorder()
			r.Host = c.host
			r.Header.Set("Authorization", "Bearer "+token)
			r.Header.Set(c.header, c.value)
			if handler.ServeHTTP(w, r); w.Code != c.want {
				t.Errorf("%s with %v: status %d", method, c, w.Code)
			}
			for name := range w.Header() {
				if strings.HasPrefix(name, "Access-Control-") {
					t.Errorf("%v is granted %s", c, name)
				}
			}
		}
	}
}

func TestAnEmptyTokenAdmitsNobody(t *testing.T) {
	r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer ")
	if (Guard{}).Bearer(http.NotFoundHandler()).ServeHTTP(w, r); w.Code != http.StatusUnauthorized {
		t.Fatalf("status %d", w.Code)
	}
}

func TestATokenIsMadeOnceAndKeptPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	made, err := LoadToken(path)
	again, _ := LoadToken(path)
	other, _ := LoadToken(path + "2")
	if err != nil || made != again || made == other {
		t.Fatalf("got %q, %q and %q: %v", made, again, other, err)
	}
	if runtime.GOOS == "windows" {
		return
	}
	if err := os.Chmod(path, 0o640); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadToken(path); err == nil || !strings.Contains(err.Error(), "chmod 600") {
		t.Fatalf("a file that others can read: %v", err)
	}
}

func FuzzParseToken(f *testing.F) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split(token, ""), "\x00") + "\x00"
	for text, sound := range map[string]bool{token: true, "\ufeff" + token + "\r\n": true, utf16: true, "": false, "short": false, token + " x": false} {
		if got, err := parseToken([]byte(text)); sound != (err == nil) || sound && got != token {
			f.Errorf("%q gives %q: %v", text, got, err)
		}
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := parseToken(data); err == nil && (len(got) < 16 || strings.ContainsAny(got, " \r\n")) {
			t.Fatalf("it accepts %q", got)
		}
	})
}
