package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"time"
)

type process struct {
	*exec.Cmd
	doomed atomic.Bool
	done   chan struct{}
	// logFrom is where its part of the member's log starts.
	logFrom int64
}

func (m *Member) logPath() string { return m.Dir + ".log" }

// Start runs a member that is down. It does not wait for it to listen.
func (m *Member) Start() error {
	log, err := os.OpenFile(m.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	p := &process{Cmd: exec.Command(m.fleet.options.Program, "start", "--dir", m.Dir, "--json", "--log-level", "debug"), done: make(chan struct{})}
	p.Stderr = struct{ io.Writer }{log} // through a pipe, so that a full disk spares the log
	p.SysProcAttr = childAttributes()
	if p.logFrom, err = log.Seek(0, io.SeekEnd); err == nil {
		err = p.Start()
	}
	if err != nil {
		log.Close()
		return err
	}
	m.process = p
	go func() {
		defer close(p.done)
		defer log.Close()
		if err := p.Wait(); !p.doomed.Load() {
			said := m.saidBy(p)
			m.fleet.fail(fmt.Errorf("%s has stopped by itself (%w). Its log ends:\n%s", m.Name, err, said[max(0, len(said)-1000):]))
		}
	}()
	return nil
}

func (m *Member) saidBy(p *process) []byte {
	log, _ := os.ReadFile(m.logPath()) // without a log, it has said nothing
	return log[min(p.logFrom, int64(len(log))):]
}

// Kill is kill -9. It waits for the end, and reports whether the signal is what ended a process.
func (m *Member) Kill() bool {
	p := m.process
	if p == nil {
		return false
	}
	m.process = nil
	p.doomed.Store(true)
	_ = p.Process.Kill() // it may have ended already
	<-p.done
	return !p.ProcessState.Exited()
}

// Pause is SIGSTOP. It returns once the kernel shows the process as stopped.
func (m *Member) Pause(ctx context.Context) error { return pause(ctx, m.process.Process) }

// Resume is SIGCONT.
func (m *Member) Resume() error { return resume(m.process.Process) }

// Memory returns the resident bytes of a running member.
func (m *Member) Memory() (int64, error) { return resident(m.process.Process) }

// FillDisk makes each write beyond an offset of any file fail, until the next start. The process may then stop.
func (m *Member) FillDisk(offset uint64) error {
	m.process.doomed.Store(true)
	return limitFiles(m.process.Process, offset)
}

// StopsForDisk reports whether the process ends within some time. It is an error if it does not then blame its disk.
func (m *Member) StopsForDisk(ctx context.Context, within time.Duration) (bool, error) {
	p := m.process
	select {
	case <-p.done:
	case <-time.After(within):
		return false, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	if p.ProcessState.ExitCode() != 1 || !bytes.Contains(m.saidBy(p), []byte("file too large")) {
		return true, fmt.Errorf("on a full disk %s ended with %v, and not with status 1 and the reason", m.Name, p.ProcessState)
	}
	return true, nil
}

// An Entry is a line of a member's log.
type Entry struct {
	Message string        `json:"@message"`
	At      time.Time     `json:"@timestamp"`
	Took    time.Duration `json:"took"`
}

// The messages that the harness looks for.
const (
	WroteSnapshot   = "wrote a snapshot"
	FetchedSnapshot = "caught up to a snapshot"
)

// Logged returns the lines with this message, of all the member's processes so far.
func (m *Member) Logged(message string) (entries []Entry) {
	for line := range bytes.Lines(m.saidBy(new(process))) {
		var e Entry
		if bytes.Contains(line, []byte(message)) && json.Unmarshal(line, &e) == nil && e.Message == message {
			entries = append(entries, e)
		}
	}
	return entries
}
