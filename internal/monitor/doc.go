// Package monitor owns a node's Prometheus metrics: their names, labels and buckets. It keeps
// nothing global, and knows nothing of a node but what it is told. Package probe serves them.
package monitor
