// Package page draws latency against throughput, as one HTML file that loads nothing and runs no script.
//
// It owns the axes and the look. It measures nothing, and knows no system.
package page
