//go:build !linux

package load

import "math"

// InMemory reports whether dir is known to be on a file system with no disk behind it.
func InMemory(string) bool { return false }

// freeDisk is not known here. A run writes less than it keeps in memory, so assumedMemory bounds both.
func freeDisk(string) int64 { return math.MaxInt64 }

func freeMemory() int64 { return assumedMemory - runtimeMemory() }

func peakRSS() int64 { return runtimeMemory() }

// resetPeak can do nothing: the runtime never gives back address space.
func resetPeak() {}
