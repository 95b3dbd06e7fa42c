package graph

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hotgraph/hotgraph/internal/wire"
)

var failureTexts = [...]string{
	leaseExpired: "the lease expired",
	timedOut:     "the attempt reached its timeout",
	holderFenced: "the holder was revoked or re-keyed",
}

// readTaskInfo also puts into words why the task is not running.
func readTaskInfo(r *wire.Reader) *TaskInfo {
	graph, task, status := readString(r), readString(r), readStatus(r)
	t := &TaskInfo{
		Graph: graph, Task: task, State: states[status],
		Queue: readString(r), Needs: readStrings(r, MaxNeeds), When: triggers[r.Int(len(triggers)-1)],
		Priority: int(r.Uint()), SpawnedBy: readString(r), Spawned: r.Int(MaxTasks),
		Attempt: r.Int(MaxAttempts), Attempts: r.Int(MaxAttempts),
		Holder: readString(r), Token: r.Uint(), Remaining: readDuration(r),
	}
	if failure, output := r.Int(len(failureTexts)-1), r.Bytes(); status == succeeded {
		t.Result = output
	} else {
		t.Reason = cmp.Or(failureTexts[failure], string(output))
	}
	unclaimable, total := r.Bool(), r.Int(MaxTasks)
	ids, parents := readObstacles(r, total)
	wait := t.Remaining.Round(time.Millisecond)
	switch status {
	case blocked:
		t.Waiting, t.WaitsFor, t.Why = total, ids, "waits for "+parents
		if t.When == AnySuccess {
			t.Why = "waits for the success of one of " + parents
		}
	case delayed:
		t.Why = fmt.Sprintf("is delayed; it may start in %v", wait)
	case backingOff:
		t.Why = fmt.Sprintf("attempt %d of %d failed; the next may start in %v", t.Attempt, t.Attempts, wait)
	case ready:
		t.Why = t.whyUnclaimed(unclaimable)
	case skipped:
		if t.Why = parents + " did not succeed"; t.When == AnySuccess {
			t.Why = "none of its parents succeeded"
		}
	}
	return t
}

// readObstacles returns the listed parents' ids, and words for all of total.
func readObstacles(r *wire.Reader, total int) (ids []string, text string) {
	var words []string
	for range r.Count(maxListed, 2) {
		id, word := readString(r), ""
		if r.Bool() {
			word = "what was spawned by "
		}
		ids, words = append(ids, id), append(words, word+strconv.Quote(id))
	}
	words = append(words, quoteAll(nil, int64(total-len(ids)))...)
	return ids, cmp.Or(strings.Join(words, ", "), "a task that is not shared")
}

func (t *TaskInfo) whyUnclaimed(unclaimable bool) string {
	needs := strings.Join(quoteAll(t.Needs, 0), ", ")
	if unclaimable {
		return "no agent can claim it: of the organisations that may, none issues all of " + needs
	}
	why := fmt.Sprintf("waits for a worker on queue %q", t.Queue)
	if needs != "" {
		why += " that has " + needs
	}
	if t.Priority != 0 {
		why += fmt.Sprintf(", behind any task with a priority above %d", t.Priority)
	}
	return why
}
