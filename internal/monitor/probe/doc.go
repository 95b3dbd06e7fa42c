// Package probe owns a validator's monitoring port: /metrics, /livez, /readyz and, on request, /debug/pprof/.
// It speaks plain HTTP to anyone, and changes nothing.
//
// Only commands may import it: net/http/pprof adds its handlers to a program's default mux.
package probe
