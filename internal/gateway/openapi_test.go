package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// contract is the document with its objects closed: a field that it does not name is an error here, though not for callers.
var contract = sync.OnceValues(func() (*openapi3.T, error) {
	text, err := document()
	if err != nil {
		return nil, err
	}
	doc, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		return nil, err
	}
	for _, schema := range doc.Components.Schemas {
		closeObjects(schema)
	}
	return doc, doc.Validate(context.Background())
})

func closeObjects(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	s := ref.Value
	if len(s.Properties) > 0 && s.AdditionalProperties.Has == nil {
		s.AdditionalProperties.Has = new(false)
	}
	for _, property := range s.Properties {
		closeObjects(property)
	}
	closeObjects(s.Items)
}

// conforms holds an answer against the document, and also its request if that was accepted.
func conforms(q *http.Request, got response) error {
	doc, err := contract()
	if err != nil {
		return err
	}
	item := doc.Paths.Value(q.URL.Path)
	if item == nil || item.GetOperation(q.Method) == nil {
		if got.status == http.StatusOK {
			return errors.New("it has no such route")
		}
		return matches("Failure", got.text)
	}
	asked := &openapi3filter.RequestValidationInput{
		Request: q.Clone(context.Background()),
		Route:   &routers.Route{Spec: doc, PathItem: item, Method: q.Method, Operation: item.GetOperation(q.Method)},
		Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true, SkipSettingDefaults: true},
	}
	if got.status == http.StatusOK && q.Header.Get("Content-Type") == "application/json" {
		asked.Request.Body, _ = q.GetBody()
		if err := openapi3filter.ValidateRequest(context.Background(), asked); err != nil {
			return err
		}
	}
	if asked.Options.ExcludeResponseBody = got.header.Get("Content-Type") == "text/event-stream"; asked.Options.ExcludeResponseBody {
		for _, event := range parseEvents(got.text) {
			if schema := map[string]string{"": "Event", "problem": "Failure"}[event.kind]; schema != "" {
				err = errors.Join(err, matches(schema, event.data))
			}
		}
	}
	return errors.Join(err, openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: asked, Status: got.status, Header: got.header, Body: io.NopCloser(strings.NewReader(got.text)), Options: asked.Options,
	}))
}

func matches(schema, text string) error {
	doc, err := contract()
	var v any
	if err = errors.Join(err, json.Unmarshal([]byte(text), &v)); err != nil {
		return err
	}
	return doc.Components.Schemas[schema].Value.VisitJSON(v)
}

func sameNames(t *testing.T, what string, documented, handled []string) {
	t.Helper()
	slices.Sort(documented)
	slices.Sort(handled)
	if documented, handled = slices.Compact(documented), slices.Compact(handled); !slices.Equal(documented, handled) {
		t.Errorf("%s:\ndocumented %q\n   handled %q", what, documented, handled)
	}
}

func names[V any](m map[string]V) []string { return slices.Collect(maps.Keys(m)) }

func TestTheDocumentHasTheHandlersRoutesAndArguments(t *testing.T) {
	doc := must(contract())(t)
	var documented []string
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			documented = append(documented, method+" "+path)
		}
	}
	handled := []string{"GET " + prefix + "openapi.json"}
	for name, route := range routes {
		handled = append(handled, route.method+" "+prefix+name)
	}
	if sameNames(t, "routes", documented, handled); t.Failed() {
		return
	}

	packed := doc.Components.Schemas["Pack"].Value.Properties["calls"].Value.Items.Value.Properties
	for name, route := range routes {
		operation, fields := doc.Paths.Value(prefix+name).GetOperation(route.method), arguments(route.new())
		if inPack := packed[name]; route.packs != (inPack != nil) {
			t.Errorf("the document and the handlers differ on whether %s packs", name)
		} else if route.packs {
			sameNames(t, name+" in a pack", append(names(inPack.Value.Properties), "wait"), append(names(fields), "wait"))
		}
		var taken []string
		for _, parameter := range operation.Parameters {
			if parameter.Value.In == "query" {
				taken = append(taken, parameter.Value.Name)
			}
		}
		switch route.new().(type) {
		case *packCall:
			continue
		case filer:
			taken = append(taken, "file")
		default:
			if operation.RequestBody != nil {
				taken = append(taken, names(operation.RequestBody.Value.Content["application/json"].Schema.Value.Properties)...)
			}
		}
		sameNames(t, "arguments of "+name, taken, names(fields))
	}
}

func TestTheDocumentAndTheManualHaveEveryCodeAndRoute(t *testing.T) {
	codes := []code{
		codeBadRequest, codeNoRoute, codeWrongMethod, codeKeyConflict, codeAnswerGone, codeTooLarge, codeUnproven, codeSuperseded, codeInternal, codeBusy,
		{"unauthorized", http.StatusUnauthorized}, {"wrong_host", http.StatusForbidden}, {"cross_origin", http.StatusForbidden},
	}
	for _, kind := range kinds {
		codes = append(codes, kind.code)
	}
	var documented, handled, withStatus, inManual []string
	for _, c := range codes {
		handled, withStatus = append(handled, c.name), append(withStatus, fmt.Sprint(c.status, " ", c.name))
	}
	for _, name := range must(contract())(t).Components.Schemas["Problem"].Value.Properties["code"].Value.Enum {
		documented = append(documented, name.(string))
	}
	sameNames(t, "codes", documented, handled)

	manual := string(must(os.ReadFile("../../docs/http.md"))(t))
	for _, row := range regexp.MustCompile(`(?m)^\| (\d{3}) \| ([^|]+)`).FindAllStringSubmatch(manual, -1) {
		for name := range strings.SplitSeq(row[2], ",") {
			inManual = append(inManual, row[1]+" "+strings.Trim(name, " `"))
		}
	}
	sameNames(t, "the manual's codes", inManual, withStatus)
	for name, route := range routes {
		if !strings.Contains(manual, "`"+route.method+" "+name+"`") {
			t.Errorf("the manual lacks %s %s", route.method, name)
		}
	}
}

func TestTheCheckOfAnswersCanFail(t *testing.T) {
	q := must(http.NewRequest(get, "http://localhost"+prefix+"usage", strings.NewReader("")))(t)
	for text, sound := range map[string]bool{
		`{"used":1,"quota":2}`: true, `{"used":1}`: false, `{"used":"1","quota":2}`: false, `{"used":1,"quota":2,"more":3}`: false,
	} {
		err := conforms(q, response{status: http.StatusOK, header: http.Header{"Content-Type": {"application/json"}}, text: text})
		if (err == nil) != sound {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
