package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/graph/graphfile"
)

const (
	// stopGrace is how long a command has between SIGTERM and SIGKILL, and how
	// long what it leaves behind may hold its output open.
	stopGrace = 2 * time.Second
	// tailBytes of standard error go into a failure's reason.
	tailBytes = graph.MaxReason / 4
	// exitPermanent is the exit status by which a command fails its task for good. It is EX_DATAERR of sysexits.h.
	exitPermanent = 65
)

var errLongResult = client.Permanent(fmt.Errorf(
	"the command's output is over the limit of %d bytes for a result: store it elsewhere, and print where", graph.MaxResult))

// A program is the user's CMD, which is run once for each attempt at a task.
type program struct {
	path   string
	args   []string
	stderr io.Writer

	env     []string // of every attempt
	scratch string   // the folder for checkpoints and spawned tasks
}

func findProgram(args []string, stderr io.Writer) (*program, error) {
	path, err := exec.LookPath(args[0])
	if err == nil {
		return &program{path: path, args: args, stderr: stderr}, nil
	}
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = lookup.Err
	}
	if strings.ContainsAny(args[0], " \t\n") {
		err = fmt.Errorf("%w. CMD is run without a shell: for one, write -- sh -c '...'", err)
	}
	return nil, fmt.Errorf("cannot run %q: %w", args[0], err)
}

// prepare comes before the first attempt. It gives the program a scratch folder, and the files by which it acts as the worker's agent.
func (p *program) prepare(scratch, clusterFile, keyFile string) (err error) {
	p.scratch, p.env = scratch, os.Environ()
	for variable, path := range map[string]string{clusterVariable: clusterFile, keyVariable: keyFile} {
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
		p.env = append(p.env, variable+"="+path)
	}
	return nil
}

func temporaryFolder(prefix string) (string, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return "", fmt.Errorf("no temporary folder: %w: set TMPDIR to one that can be written", err)
	}
	return filepath.Abs(dir)
}

// attempt runs the program on a task of the graph called name. The program and its
// children are asked to stop when ctx ends, and are killed when kill does.
func (p *program) attempt(ctx, kill context.Context, name string, claim *client.Claim) ([]byte, error) {
	if strings.ContainsRune(name+claim.Task, 0) {
		return nil, client.Permanent(errors.New("the task's id or its graph's name holds a NUL, which HSNODE_TASK and HSNODE_GRAPH cannot carry"))
	}
	token := strconv.FormatUint(claim.Token, 10)
	checkpoint, spawn := os.DevNull, filepath.Join(p.scratch, "spawn-"+token+".json")
	defer os.Remove(spawn)
	if len(claim.Checkpoint) > 0 {
		checkpoint = filepath.Join(p.scratch, "checkpoint-"+token)
		defer os.Remove(checkpoint)
		if err := os.WriteFile(checkpoint, claim.Checkpoint, 0o400); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	result, tail := &resultBuffer{overflow: cancel}, new(tailBuffer)
	cmd := &exec.Cmd{
		Path: p.path, Args: p.args,
		Env: append(slices.Clip(p.env), "HSNODE_GRAPH="+name, "HSNODE_TASK="+claim.Task, "HSNODE_TOKEN="+token,
			"HSNODE_ATTEMPT="+strconv.Itoa(claim.Attempt), "HSNODE_CHECKPOINT="+checkpoint, "HSNODE_SPAWN="+spawn),
		Stdin: bytes.NewReader(claim.Input), Stdout: result, Stderr: io.MultiWriter(tail, p.stderr),
		WaitDelay: stopGrace,
	}
	if err := supervise(ctx, kill, cmd); err != nil {
		if said := bytes.TrimSpace(tail.data); len(said) > 0 {
			err = fmt.Errorf("%w: %s", err, said)
		}
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitPermanent {
			err = client.Permanent(err)
		}
		return nil, err
	}
	return result.data, spawnFrom(spawn, claim)
}

// spawnFrom spawns the tasks that a command has left at path, if any.
func spawnFrom(path string, claim *client.Claim) error {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	tasks, err := graphfile.ReadTasks(file, "$HSNODE_SPAWN")
	claim.Spawn(tasks...)
	return client.Permanent(err)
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
