//go:build !linux

package fleet

import (
	"context"
	"errors"
	"os"
	"syscall"
)

var errUnsupported = errors.New("this needs Linux, for prlimit, /proc and a loopback address of its own")

func childAttributes() *syscall.SysProcAttr { return nil }

func pause(context.Context, *os.Process) error { return errUnsupported }

func resume(*os.Process) error { return errUnsupported }

func resident(*os.Process) (int64, error) { return 0, errUnsupported }

func limitFiles(*os.Process, uint64) error { return errUnsupported }
