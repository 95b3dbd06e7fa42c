package graphfile

import (
	"slices"
	"strings"
	"testing"
)

func TestReadTasks(t *testing.T) {
	tasks, err := ReadTasks(strings.NewReader(`{"tasks": [{"id": "b", "after": ["elsewhere"]}]}`), "f")
	if err != nil || len(tasks) != 1 || !slices.Equal(tasks[0].After, []string{"elsewhere"}) {
		t.Errorf("a parent outside the file: %+v, %v", tasks, err)
	}
	if tasks, err := ReadTasks(strings.NewReader(`{"tasks": []}`), "f"); err != nil || len(tasks) != 0 {
		t.Errorf("no tasks: %+v, %v", tasks, err)
	}
	for text, want := range map[string]string{
		`{"readers": ["x"], "tasks": []}`: `"readers"`,
		`{"tasks": [{"idd": "a"}]}`:       `"idd"`,
		`{}`:                              `"tasks"`,
		`[]`:                              "a graph is an object",
	} {
		if _, err := ReadTasks(strings.NewReader(text), "f"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
