package transport

import (
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

const warnInterval = 10 * time.Second

// A quietLog writes each warning at most once an interval, so that no peer can
// fill the disk, and one kind of trouble does not hide another.
type quietLog struct {
	hclog.Logger
	mu     sync.Mutex
	recent map[string]warning // by message, all of which are constants
}

type warning struct {
	written    time.Time
	suppressed int
}

func newQuietLog(logger hclog.Logger, peer Peer, lane Lane) *quietLog {
	return &quietLog{
		Logger: logger.With("peer", hclog.Quote(peer.Name), "lane", lane.String()),
		recent: make(map[string]warning),
	}
}

func (l *quietLog) warn(message string, err error) {
	l.mu.Lock()
	last := l.recent[message]
	due := time.Since(last.written) >= warnInterval
	if due {
		l.recent[message] = warning{written: time.Now()}
	} else {
		l.recent[message] = warning{last.written, last.suppressed + 1}
	}
	l.mu.Unlock()
	if !due {
		return
	}
	fields := []any{"error", hclog.Quote(err.Error())}
	if last.suppressed > 0 {
		fields = append(fields, "suppressed", last.suppressed)
	}
	l.Warn(message, fields...)
}
