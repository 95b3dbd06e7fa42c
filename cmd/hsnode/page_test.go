package main

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// fetch gets a path of the server that a link names, with the link's token.
func fetch(t *testing.T, link, path string, headers ...string) (status int, body string) {
	t.Helper()
	base, token, _ := strings.Cut(link, "/#token=")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, base+path, nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(text)
}

func wantPage(t *testing.T, link string) {
	t.Helper()
	for path, want := range map[string]string{"/": "<canvas", "/data/status": `"name":"node0"`} {
		if status, body := fetch(t, link, path); status != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("%s: %d %s", path, status, body)
		}
		if status, _ := fetch(t, link, path, "Sec-Fetch-Site", "cross-site"); status != http.StatusForbidden {
			t.Errorf("%s answers another site with %d", path, status)
		}
	}
}

func TestEachDevPrintsALinkToAPageOfItsOwn(t *testing.T) {
	t.Parallel()
	var link string
	for range 2 {
		s := newSite(t)
		s.onFreePorts("is up", func(base string) []*process {
			return []*process{s.hsnode("dev", "--validators", "1", "--base-port", base)}
		})
		link = regexp.MustCompile(`http://\S+#token=\S+`).FindString(s.nodes[0].stderr.String())
		wantPage(t, link)
	}
	taken, err := url.Parse(link)
	must(t, err)
	s := newSite(t)
	s.onFreePorts("leave out --page-port", func(base string) []*process {
		return []*process{s.hsnode("dev", "--validators", "1", "--base-port", base, "--page-port", taken.Port())}
	})
	s.nodes[0].exits(exitFailed)
}

func TestTheGatewaysLinkOpensThePageAndNothingElse(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startInProcess(1)
	gateway, _ := s.gateway()
	var r gatewayReport
	gateway.decode(&r)
	wantPage(t, r.Page)
	if status, _ := fetch(t, r.Page, "/v1/whoami"); status != http.StatusUnauthorized {
		t.Errorf("the page's token gets %d from the API", status)
	}
}
