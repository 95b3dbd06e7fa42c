package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
)

var errInterrupted = errors.New("interrupted")

// catchSignals returns contexts that end at the first and the second request to stop.
// A third ends the process. Commands with nothing to tidy up leave signals alone.
func catchSignals(ctx context.Context) (first, second context.Context, release func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader that has gone away, as head does, must not end the process before it has tidied up.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)

	second, endSecond := context.WithCancelCause(ctx)
	first, endFirst := context.WithCancelCause(second)
	go func() {
		defer signal.Stop(signals)
		for _, end := range []context.CancelCauseFunc{endFirst, endSecond} {
			select {
			case <-signals:
				end(errInterrupted)
			case <-second.Done():
			}
		}
	}()
	return first, second, func() { endSecond(nil); signal.Stop(brokenPipes) }
}
