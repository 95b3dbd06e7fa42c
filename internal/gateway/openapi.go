package gateway

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var documentYAML []byte

// document is the OpenAPI document as JSON, which every language can read.
var document = sync.OnceValues(func() ([]byte, error) {
	var tree any
	if err := yaml.Unmarshal(documentYAML, &tree); err != nil {
		return nil, err
	}
	return json.MarshalIndent(tree, "", "  ")
})

func serveDocument(w http.ResponseWriter, _ *http.Request) {
	text, err := document()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	reply{http.StatusOK, text}.send(w)
}
