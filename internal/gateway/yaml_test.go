package gateway

import (
	"net/http"
	"testing"
)

func TestGraphFilesInYAML(t *testing.T) {
	r := newRig(t)
	r.post("submit", "name: g\r\ntasks:\r\n  - id: 007\r\n", "Content-Type", "application/yaml").is("created", true)
	r.post("submit", `{"name": "g", "tasks": [{"id": "007"}]}`).is("created", false)
	r.post(withQuery("add", "graph", "g"), "tasks: [{id: no, after: [007]}]", "Content-Type", "application/yaml").is("tasks", 1)
	r.post("submit", "tasks:\n  - id: a\n    aftre: []").fails(http.StatusBadRequest, "bad_request", `line 3, column 5: task "a"`)
}

func TestYAMLIsChargedForWhatItExpandsTo(t *testing.T) {
	r := newRig(t, func(g *Gateway) { g.memory.limit = 1 << 20 })
	r.post("submit", "name: g\ntasks: [{id: a}]", "Content-Type", "application/yaml").is("created", true)
	r.post("submit", "name: &n g\ntasks: [{id: *n}]").fails(http.StatusServiceUnavailable, "busy", "limit")
}
