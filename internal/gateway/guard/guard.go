package guard

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A Guard admits requests to one server.
type Guard struct {
	// Token is what callers must bring. If it is empty, nobody can.
	Token string
	// Hosts are the names and addresses, without a port, under which the server may be called besides loopback.
	Hosts []string
}

// Site refuses what a page of another origin made a browser send. It grants no CORS, and
// forbids other origins to frame or embed an answer. It does not ask for the token.
func (g Guard) Site(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Frame-Options", "DENY")

		host := (&url.URL{Host: r.Host}).Hostname()
		listed := slices.ContainsFunc(g.Hosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
		origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
		// A listed name may be that of a proxy which adds TLS.
		ownOrigin := origin == "" || origin == "http://"+r.Host || listed && origin == "https://"+r.Host
		switch {
		case !listed && !Loopback(host): // a name whose DNS record has been turned to loopback
			refuse(w, http.StatusForbidden, "wrong_host", fmt.Sprintf("this server does not answer to %q: call it as localhost, or start it with --allow-host", host))
		case !ownOrigin || site != "" && site != "none" && site != "same-origin":
			refuse(w, http.StatusForbidden, "cross_origin", "a page of another origin may not call this server")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// Bearer refuses a request without the token.
func (g Guard) Bearer(next http.Handler) http.Handler {
	// Digests are compared, so that the time taken does not tell the token's length either.
	want := sha256.Sum256([]byte(g.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(strings.TrimSpace(token)))
		if subtle.ConstantTimeCompare(got[:], want[:]) != 1 || g.Token == "" || !strings.EqualFold(scheme, "Bearer") {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "unauthorized", `the token is missing or wrong: send "Authorization: Bearer TOKEN", with the content of the token file`)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Loopback reports whether a host, without a port, can only mean this machine.
func Loopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/json")
	// Otherwise net/http would wait without end for a body that a stranger has announced.
	w.Header().Set("Connection", "close")
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second))
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]string{"code": code, "message": message}}) // the caller may be gone
}
