package journal

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// syncData leaves out the file's times, which would cost a second write.
func syncData(file *os.File) error {
	for {
		if err := unix.Fdatasync(int(file.Fd())); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("fdatasync "+file.Name(), err)
		}
	}
}

// uncache lets the kernel use a file's memory for the next writes. Few segments are ever read again.
func uncache(path string) {
	if file, err := os.Open(path); err == nil {
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) // only advice
		_ = file.Close()
	}
}
