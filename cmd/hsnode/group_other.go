//go:build !unix

package main

import (
	"os"
	"os/exec"
)

// Without process groups and signals, only the command itself can be stopped, and only at once.

func startGroup(cmd *exec.Cmd) error { return cmd.Start() }

func terminateGroup(leader *os.Process) { killGroup(leader) }

func killGroup(leader *os.Process) { _ = leader.Kill() }
