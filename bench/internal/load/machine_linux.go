package load

import (
	"fmt"
	"math"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"
)

// InMemory reports whether dir is known to be on a file system with no disk behind it.
func InMemory(dir string) bool {
	const tmpfs = 0x01021994
	var fs syscall.Statfs_t
	return syscall.Statfs(dir, &fs) == nil && fs.Type == tmpfs
}

func freeDisk(dir string) int64 {
	var fs syscall.Statfs_t
	if syscall.Statfs(dir, &fs) != nil {
		return math.MaxInt64
	}
	return int64(fs.Bavail) * int64(fs.Bsize) //nolint:unconvert // the type depends on the architecture
}

func freeMemory() int64 {
	available, ok := number("/proc/meminfo", "MemAvailable:")
	if !ok {
		return assumedMemory - runtimeMemory()
	}
	return min(available<<10, groupLimit()-runtimeMemory()+metric("/memory/classes/heap/released:bytes"))
}

// groupLimit is the tightest memory limit of the process's control groups, which /proc/meminfo ignores.
var groupLimit = sync.OnceValue(func() int64 {
	files := []string{"/sys/fs/cgroup/memory/memory.limit_in_bytes", "/sys/fs/cgroup/memory.max"}
	for group := after("/proc/self/cgroup", "0::"); len(group) > 1; group = path.Dir(group) {
		files = append(files, path.Join("/sys/fs/cgroup", group, "memory.max"))
	}
	tightest := int64(math.MaxInt64)
	for _, file := range files {
		if limit, ok := number(file, ""); ok {
			tightest = min(tightest, limit)
		}
	}
	return tightest
})

// peakRSS avoids getrusage, whose peak includes that of the parent: under go run, the go command.
func peakRSS() int64 {
	if peak, ok := number("/proc/self/status", "VmHWM:"); ok {
		return peak << 10
	}
	return runtimeMemory()
}

// resetPeak asks the kernel to start VmHWM afresh. If it will not, the peak is only overstated.
func resetPeak() { _ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) }

// after returns the rest of a file's first line that starts with label, or "".
func after(file, label string) string {
	text, _ := os.ReadFile(file) // a file that is missing has no such line
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, label); ok {
			return strings.TrimSpace(rest)
		}
	}
	return ""
}

func number(file, label string) (n int64, ok bool) {
	_, err := fmt.Sscan(after(file, label), &n)
	return n, err == nil
}
