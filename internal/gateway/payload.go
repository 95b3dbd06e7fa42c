package gateway

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"unicode/utf8"

	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/graph/graphfile"
)

// payload returns the bytes of the argument name, or of name_base64. A string is its text, and
// any other JSON value is itself without white space, as an input is in a graph file.
func payload(name string, value json.RawMessage, binary []byte) ([]byte, error) {
	switch {
	case value == nil || string(value) == "null":
		return binary, nil
	case binary != nil:
		return nil, badRequest("give %q or %q, not both", name, name+"_base64")
	case value[0] != '"':
		var compact bytes.Buffer
		err := json.Compact(&compact, value)
		return compact.Bytes(), err
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1], nil
	}
	var text string
	err := json.Unmarshal(value, &text)
	return []byte(text), err
}

// textOrBinary returns data as text if JSON can hold that exactly, and otherwise for base64.
func textOrBinary(data []byte) (text *string, binary []byte) {
	if !utf8.Valid(data) {
		return nil, data
	}
	return new(string(data)), nil
}

// inputs says how a graph file's inputs are to be taken. The file is text, so other bytes need an encoding.
type inputs struct {
	Inputs string `json:"inputs"`
}

func (in inputs) decode(tasks []graph.Task) error {
	if in.Inputs == "" {
		return nil
	}
	if in.Inputs != "base64" {
		return badRequest(`"inputs" is %q: it must be "base64", or left out`, in.Inputs)
	}
	for i, task := range tasks {
		input, err := base64.StdEncoding.AppendDecode(nil, task.Input)
		if err != nil {
			return badRequest("the input of task %q is not base64: %v", task.ID, err)
		}
		tasks[i].Input = input
	}
	return nil
}

// readTasks reads a graph file of tasks to add or spawn.
func (in inputs) readTasks(file []byte, fileName string) ([]graph.Task, error) {
	tasks, err := graphfile.ReadTasks(bytes.NewReader(file), fileName)
	if err != nil {
		return nil, describeOr(codeBadRequest, err)
	}
	return tasks, in.decode(tasks)
}

// upload is the file of a call. It is the whole body, except in a pack.
type upload struct {
	File json.RawMessage `json:"file"`
}

func (u *upload) setFile(body []byte) { u.File = body }

func (u *upload) check() error {
	if len(u.File) == 0 {
		return badRequest(`the file is missing: send it as the body, or in a pack as "file"`)
	}
	return nil
}
