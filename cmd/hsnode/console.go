package main

import (
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"
)

const eraseLine = "\r\x1b[K"

// A console is standard error, shared by messages, commands' output and, on a
// terminal, one footer that is drawn over and over. It is safe for concurrent use.
type console struct {
	// columns is nil unless the console is a terminal.
	columns func() int

	mu      sync.Mutex
	w       io.Writer
	footer  bool // it is on the screen
	midLine bool // the last write did not end its line
}

func newConsole(file *os.File) *console {
	c := &console{w: file}
	if fd := int(file.Fd()); term.IsTerminal(fd) && os.Getenv("TERM") != "dumb" {
		c.columns = func() int {
			if columns, _, err := term.GetSize(fd); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return c
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.write(string(p))
	return len(p), nil
}

// say writes a message on a line of its own.
func (c *console) say(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.midLine {
		c.write("\n")
	}
	c.write(fmt.Sprintf(format, args...) + "\n")
}

// write ignores errors: work goes on when nobody reads its messages.
func (c *console) write(text string) {
	if text == "" {
		return
	}
	if c.footer {
		text = eraseLine + text
	}
	fmt.Fprint(c.w, text)
	c.footer, c.midLine = false, text[len(text)-1] != '\n'
}

// setFooter shows line until the next write, or removes the footer if line is empty. The line must fit the terminal.
func (c *console) setFooter(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.midLine && (c.footer || line != "") {
		fmt.Fprint(c.w, eraseLine+line)
		c.footer = line != ""
	}
}
