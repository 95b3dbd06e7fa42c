package graphfile_test

import (
	"fmt"
	"strings"

	"github.com/hotgraph/hotgraph/graph/graphfile"
)

func ExampleRead() {
	file, err := graphfile.Read(strings.NewReader(`
tasks:
  - {id: 1.10, input: {target: linux}}
  - {id: ship, after: [1.10]}
`), "release.yaml")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%s: %s gets %s, and %s waits for %s\n", file.Name, file.Tasks[0].ID, file.Tasks[0].Input, file.Tasks[1].ID, file.Tasks[1].After)
	// Output: release: 1.10 gets {"target":"linux"}, and ship waits for [1.10]
}
