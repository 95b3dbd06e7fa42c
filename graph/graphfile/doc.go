// Package graphfile reads task graphs from files: hotgraph's own format in JSON or YAML, and WfCommons WfFormat 1.0 to 1.5.
//
// It owns how a graph is spelt and the messages for misspelling one. What makes a graph valid is for package
// graph to say. It opens no file, talks to no cluster and executes nothing that a file holds.
package graphfile
