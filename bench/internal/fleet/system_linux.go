package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var errUnsupported error

// childAttributes keep Ctrl-C from a child, and end it if the harness is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func pause(ctx context.Context, p *os.Process) error {
	if err := p.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	for Sleep(ctx, time.Millisecond) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid))
		if err != nil || bytes.Contains(status, []byte("State:\tT")) {
			return err
		}
	}
	return context.Cause(ctx)
}

func resume(p *os.Process) error { return p.Signal(syscall.SIGCONT) }

func resident(p *os.Process) (int64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.Pid))
	if err != nil {
		return 0, err
	}
	var mapped, pages int64
	_, err = fmt.Sscan(string(text), &mapped, &pages)
	return pages * int64(os.Getpagesize()), err
}

// limitFiles takes a process that has ended for limited.
func limitFiles(p *os.Process, size uint64) error {
	if errors.Is(p.Signal(syscall.Signal(0)), os.ErrProcessDone) {
		return nil // and its id may be another's by now
	}
	if err := unix.Prlimit(p.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: size}, nil); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}
