package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotgraph/hotgraph/graph"
)

const (
	redrawEvery = 50 * time.Millisecond
	// plainEvery keeps the log of a long run short.
	plainEvery = 5 * time.Second
)

// showProgress shows the summary last given to update until stop is called: as a bar
// on a terminal, and elsewhere as a line now and then, if anything has changed.
func showProgress(c *console) (update func(*graph.Summary), stop func()) {
	var latest atomic.Pointer[graph.Summary]
	var drawing sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	began, every := time.Now(), plainEvery
	if c.columns != nil {
		every = redrawEvery
	}
	drawing.Go(func() {
		for said := ""; pause(ctx, every); {
			switch s := latest.Load(); {
			case s == nil:
			case c.columns != nil:
				c.setFooter(progressBar(s, time.Since(began), c.columns()))
			case progressText(s) != said:
				said = progressText(s)
				c.say("Working    %s", said)
			}
		}
		c.setFooter("")
	})
	return latest.Store, func() { cancel(); drawing.Wait() }
}

func endedTasks(s *graph.Summary) (ended int) {
	for state, n := range s.Counts {
		if state.Done() {
			ended += n
		}
	}
	return ended
}

func progressText(s *graph.Summary) string {
	text := grouped(endedTasks(s)) + "/" + grouped(s.Tasks)
	for _, state := range []graph.State{graph.Running, graph.Failed} {
		if n := s.Counts[state]; n > 0 {
			text += fmt.Sprintf(", %s %s", grouped(n), state)
		}
	}
	return text
}

// progressBar returns a line that is narrower than the terminal, since one that wraps cannot be redrawn.
func progressBar(s *graph.Summary, elapsed time.Duration, columns int) string {
	const widest, narrowest, besides = 30, 5, 50
	width := min(max(columns-besides, narrowest), widest)
	filled := int(int64(width) * int64(endedTasks(s)) / int64(max(s.Tasks, 1)))
	line := []rune(fmt.Sprintf("Working    %s%s %.1fs  %s",
		strings.Repeat("█", filled), strings.Repeat("░", width-filled), elapsed.Seconds(), progressText(s)))
	return string(line[:min(len(line), columns-1)])
}

// showUpload says how far a large graph has got. Off a terminal it says so for each quarter.
func showUpload(c *console, tasks, arrived, parts int) {
	const quarters = 4
	switch line := fmt.Sprintf("Sending    %d/%d", arrived, parts); {
	case parts == 0:
	case arrived == 0:
		c.say("Sending    %s in %s", count(tasks, "task"), count(parts, "part"))
	case arrived == parts:
		c.say("Sent       all parts, and waiting for the commit")
	case c.columns != nil:
		c.setFooter(line[:min(len(line), c.columns()-1)])
	case quarters*arrived/parts > quarters*(arrived-1)/parts:
		c.say("%s", line)
	}
}
