package dag

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hotgraph/hotgraph/graph"
)

var fills = map[graph.State]string{
	graph.Blocked: "#ffffff", graph.Ready: "#fdeec2", graph.Running: "#b9d4fb", graph.Succeeded: "#c9ecd7",
	graph.Failed: "#f9bfbb", graph.Cancelled: "#e6dcf6", graph.Skipped: "#e8eaee",
}

// DOT returns a graph as Graphviz source. Users' text appears only in labels, where it stays text.
// A dashed edge leads from a task to one that it spawned.
func DOT(name string, tasks []graph.Vertex) string {
	var b strings.Builder
	fmt.Fprintf(&b, "digraph {\n  label=\"%s\"\n  labelloc=t\n  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\"]\n", dotText(name))
	for i, t := range tasks {
		fmt.Fprintf(&b, "  t%d [label=\"%s\\n%s\", fillcolor=%q]\n", i, dotText(t.Task), t.State, fills[t.State])
	}
	for i, t := range tasks {
		for _, parent := range sources(t) {
			style := ""
			if parent == t.Spawner {
				style = " [style=dashed]"
			}
			fmt.Fprintf(&b, "  t%d -> t%d%s\n", parent, i, style)
		}
	}
	return b.String() + "}\n"
}

// Graphviz reads escapes such as \N, and HTML entities, even in a quoted label.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotText(text string) string { return dotEscapes.Replace(visible(text)) }

// visible spells out what would not show, or would steer a terminal or the direction of text.
func visible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
