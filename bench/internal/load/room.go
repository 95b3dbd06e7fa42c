package load

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	mebibyte = 1 << 20
	// assumedMemory is what a run may use where the system does not say what is free.
	assumedMemory = 6 << 30
)

// WatchRoom returns an [Options.Shortage] that speaks up before memory, or the disk of dir, runs out.
func WatchRoom(dir string) func() string {
	memory := watchSupply("memory", freeMemory)
	disk := watchSupply("disk space", func() int64 { return freeDisk(dir) })
	return func() string {
		if reason := memory(); reason != "" {
			return reason
		}
		return disk()
	}
}

// watchSupply keeps back an eighth of what is free now, for the calls in flight and for other programs.
func watchSupply(name string, free func() int64) func() string {
	reserve := max(free()/8, 256*mebibyte)
	return func() string {
		if left := free(); left < reserve {
			return fmt.Sprintf("only %d MiB of %s are left", max(left, 0)/mebibyte, name)
		}
		return ""
	}
}

// runtimeMemory is all that the Go runtime has taken from the system. It does not stop the world.
func runtimeMemory() int64 { return metric("/memory/classes/total:bytes") }

// LiveHeap collects the garbage, and returns how many bytes are left.
func LiveHeap() int64 {
	runtime.GC()
	return metric("/gc/heap/live:bytes")
}

// ForgetPeak hands back what earlier runs in this process have left, and takes the peak from here on.
func ForgetPeak() {
	debug.FreeOSMemory()
	resetPeak()
}

func metric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
