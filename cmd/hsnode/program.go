package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
)

const (
	// stopGrace is how long a command has between SIGTERM and SIGKILL, and how
	// long what it leaves behind may hold its output open.
	stopGrace = 2 * time.Second
	// tailBytes of standard error go into a failure's reason.
	tailBytes = graph.MaxReason / 4
)

var errLongResult = client.Permanent(fmt.Errorf(
	"the command's output is over the limit of %d bytes for a result: store it elsewhere, and print where", graph.MaxResult))

// A program is the user's CMD, which is run once for each attempt at a task.
type program struct {
	path   string
	args   []string
	stderr io.Writer
}

func findProgram(args []string, stderr io.Writer) (*program, error) {
	path, err := exec.LookPath(args[0])
	if err == nil {
		return &program{path, args, stderr}, nil
	}
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = lookup.Err
	}
	if strings.ContainsAny(args[0], " \t\n") {
		err = fmt.Errorf("%w. CMD is run without a shell: for one, write -- sh -c '...'", err)
	}
	return nil, fmt.Errorf("cannot run %q: %w", args[0], err)
}

// attempt runs the program on a task of the graph called name. The program and its
// children are asked to stop when ctx ends, and are killed when kill does.
func (p *program) attempt(ctx, kill context.Context, name string, claim *client.Claim) ([]byte, error) {
	if strings.ContainsRune(name+claim.Task, 0) {
		return nil, client.Permanent(errors.New("the task's id or its graph's name holds a NUL, which HSNODE_TASK and HSNODE_GRAPH cannot carry"))
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	result, tail := &resultBuffer{overflow: cancel}, new(tailBuffer)
	cmd := &exec.Cmd{
		Path: p.path, Args: p.args,
		Env: append(os.Environ(), "HSNODE_GRAPH="+name, "HSNODE_TASK="+claim.Task,
			"HSNODE_TOKEN="+strconv.FormatUint(claim.Token, 10), "HSNODE_ATTEMPT="+strconv.Itoa(claim.Attempt)),
		Stdin: bytes.NewReader(claim.Input), Stdout: result, Stderr: io.MultiWriter(tail, p.stderr),
		WaitDelay: stopGrace,
	}
	if err := supervise(ctx, kill, cmd); err != nil {
		if said := bytes.TrimSpace(tail.data); len(said) > 0 {
			return nil, fmt.Errorf("%w: %s", err, said)
		}
		return nil, err
	}
	return result.data, nil
}

// supervise runs cmd in a process group of its own. A command that was stopped has failed, however it exits.
func supervise(ctx, kill context.Context, cmd *exec.Cmd) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := startGroup(cmd); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	var err error
	select {
	case err = <-exited:
	case <-ctx.Done():
		terminateGroup(cmd.Process)
		grace, cancel := context.WithTimeout(kill, stopGrace)
		defer cancel()
		defer context.AfterFunc(grace, func() { killGroup(cmd.Process) })()
		err = <-exited
	}
	if ctx.Err() != nil {
		killGroup(cmd.Process) // whatever it left behind
		return context.Cause(ctx)
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil // it succeeded, and left a process in the background
	}
	return err
}

// A resultBuffer calls overflow rather than hold more than a result may.
type resultBuffer struct {
	data     []byte
	overflow context.CancelCauseFunc
}

func (b *resultBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > graph.MaxResult {
		b.overflow(errLongResult)
		return 0, errLongResult
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// A tailBuffer keeps the last tailBytes that were written.
type tailBuffer struct{ data []byte }

func (b *tailBuffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	b.data = b.data[max(0, len(b.data)-tailBytes):]
	return len(p), nil
}
