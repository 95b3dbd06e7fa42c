//go:build !unix

package doctest

import "os/exec"

func runAlone(command *exec.Cmd) error { return command.Run() }
