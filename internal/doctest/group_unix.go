//go:build unix

package doctest

import (
	"os/exec"
	"syscall"
)

// runAlone runs a command in a process group of its own, and then kills what it has left running.
func runAlone(command *exec.Cmd) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return err
	}
	err := command.Wait()
	_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // fails if there is nothing
	return err
}
