// Package dag draws a task graph: as boxes and lines for the live page, and as Graphviz source.
//
// It owns the layout, and how a task's id becomes a label. It does no I/O.
package dag
