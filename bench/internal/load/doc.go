// Package load puts a system under load and takes its figures.
//
// It owns the pace, the warm-up, the windows, the percentiles and the watch on memory and disk.
// It knows nothing of what it calls, so that every system is measured in the same way.
package load
