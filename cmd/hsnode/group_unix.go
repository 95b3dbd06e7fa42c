//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"
)

// startGroup starts cmd as the leader of a new process group, which a terminal's Ctrl-C does not reach.
func startGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd.Start()
}

// Signalling fails only if there is nothing left that we could stop.

func terminateGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
