package graph

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
)

// A refusal is an Error as stored. The reader puts it into words: quoting depends
// on the Go release's Unicode tables, on which validators need not agree.
type refusal struct {
	cause            cause
	field            field
	graph, task      string
	got, limit, size int64
	names            []string
}

type cause uint8

const (
	malformed cause = iota
	outOfRange
	missing
	notText
	unknownTrigger
	reservedQueue
	cycle
	unknownParent
	duplicateTask
	nameTaken
	noGraph
	noTask
	noOrg
	otherOrg
	wrongRole
	notHolder
	staleToken
	taskCancelled
	noRoom
	slashInName
	spawnCycle
	twoOwners
	foreignSpawn
	overQuota
	overdrawn
	ownerOverQuota
	wrongRevision
	graphEnded
	nothingToRerun
	partsMissing
	wrongDigest
	badCursor
	compacted
	unknownState
	busy
	stillRunning
)

var causes = [...]struct {
	kind error
	text string
}{
	malformed:      {ErrInvalid, "the operation is malformed: use a client that speaks " + Version},
	outOfRange:     {ErrLimit, "{field}{name} is {got}, but the limit is {limit}"},
	missing:        {ErrInvalid, "{field} must not be {none}"},
	notText:        {ErrInvalid, "{field}{name} is not valid UTF-8"},
	unknownTrigger: {ErrInvalid, "unknown trigger{name}: use all_success, all_done or any_success"},
	reservedQueue:  {ErrInvalid, `a queue cannot be named "*", which stands for every queue in a claim`},
	cycle:          {ErrCycle, "dependency cycle of length {got}: {cycle}; remove one of these dependencies"},
	unknownParent:  {ErrUnknownParent, "unknown parent{name}: add that task, or correct the id"},
	duplicateTask:  {ErrDuplicateTask, "duplicate task id: give each task its own"},
	nameTaken:      {ErrExists, "a different graph already exists under this name: choose another name"},
	noGraph:        {ErrNotFound, "not found: check the name, or submit the graph first"},
	noTask:         {ErrNotFound, "not found: the graph has no task with this id"},
	noOrg:          {ErrForbidden, "forbidden: the caller belongs to no organisation with a valid name"},
	otherOrg:       {ErrForbidden, `forbidden: the part of the name before "/" is another organisation, which shares no such thing for this use`},
	wrongRole:      {ErrForbidden, "forbidden: this takes an agent with the role{name} or \"admin\""},
	notHolder:      {ErrStaleToken, "token {token} was issued to another agent: use the key that made the claim"},
	staleToken:     {ErrStaleToken, "token {token} is stale: its attempt is over, or never began; stop work on the task"},
	taskCancelled:  {ErrCancelled, "the task was cancelled: stop work on it"},
	noRoom:         {ErrNoRoom, "no room for a result of {got} bytes: send the operation again, with fewer others"},
	slashInName:    {ErrInvalid, `{field}{name} must not contain "/", which follows an organisation's name`},
	spawnCycle:     {ErrCycle, "the spawn would close a dependency cycle of length {got}: {cycle}; whatever waits for a task also waits for what that spawns"},
	twoOwners:      {ErrInvalid, "the queue{name} and the graph belong to different organisations: name the same one in both"},
	foreignSpawn:   {ErrForbidden, "forbidden: only agents of the graph's own organisation may spawn tasks; complete this one without"},
	overQuota:      {ErrQuota, "the organisation uses {got} bytes of its quota of {bound}, and this takes {size} more: delete graphs that have ended, store less, or have the quota raised"},
	overdrawn:      {ErrQuota, "the organisation uses {got} bytes, far over its quota of {bound}, and the result takes {size} more: keep it to at most 256 bytes, or have the quota raised"},
	ownerOverQuota: {ErrQuota, "the graph's owner has no quota left for this: do without a checkpoint, and keep the result to 256 bytes"},
	wrongRevision:  {ErrRevision, "the graph is at revision {got}, not {bound}: read it again, and decide afresh"},
	graphEnded:     {ErrState, "the graph's state is{name}, and only a running one can grow: submit another, or run a failed one again first"},
	nothingToRerun: {ErrState, "the graph's state is{name}, and only a failed or cancelled one can be run again"},
	partsMissing:   {ErrIncomplete, "{got} of the graph's {bound} parts are missing, or have expired: send them all again with one agent's key, then the seal"},
	wrongDigest:    {ErrInvalid, "the staged parts do not have the seal's digest: send them all again"},
	badCursor:      {ErrInvalid, "{field}{name} was not issued for this: use one from an earlier page, or the empty one"},
	compacted:      {ErrCompacted, "the graph that this cursor belongs to has been deleted, with its events: the empty cursor watches whichever graph has the name now"},
	unknownState:   {ErrInvalid, "nothing here can be in the state{name}: a graph is running, succeeded, failed or cancelled, and a task also blocked, ready or skipped"},
	busy:           {ErrBusy, "the organisation has walked enough of its graphs in this block: send the operation again"},
	stillRunning:   {ErrState, "the graph is running, and only one that has ended can be deleted: cancel it first, or wait for its end"},
}

// A field is a part of an operation that has limits.
type field uint8

const (
	orgField field = iota
	graphField
	idField
	queueField
	needField
	inputField
	resultField
	reasonField
	sizeField
	tasksField
	needsField
	routesField
	attemptsField
	claimField
	partsField
	checkpointField
	sharedField
	priorityField
	pageField
	cursorField
	leaseField // this and all that follow are durations
	timeoutField
	backoffField
	delayField
)

var fields = [...]struct {
	noun     string
	min, max int64
	unit     string
}{
	orgField:        {"the organisation's name", 1, MaxName, " bytes"},
	graphField:      {"the graph's name", 1, MaxName, " bytes"},
	idField:         {"a task's id", 1, MaxName, " bytes"},
	queueField:      {"a queue's name", 1, MaxName, " bytes"},
	needField:       {"a capability's name", 1, MaxName, " bytes"},
	inputField:      {"the input", 0, MaxInput, " bytes"},
	resultField:     {"the result", 0, MaxResult, " bytes"},
	reasonField:     {"the reason", 0, MaxReason, " bytes"},
	sizeField:       {"the encoded graph", 0, MaxGraph, " bytes"},
	tasksField:      {"the number of tasks", 1, MaxTasks, ""},
	needsField:      {"the number of a task's needs", 0, MaxNeeds, ""},
	routesField:     {"the number of distinct combinations of queue, needs, priority and sharing", 0, MaxRoutes, ""},
	attemptsField:   {"the number of attempts", 1, MaxAttempts, ""},
	claimField:      {"the number of tasks to claim", 1, MaxClaim, ""},
	partsField:      {"the number of parts", 1, MaxParts, ""},
	leaseField:      {"the lease", int64(MinLease), int64(MaxLease), ""},
	checkpointField: {"the checkpoint", 0, MaxCheckpoint, " bytes"},
	sharedField:     {"the number of organisations in a list of workers or readers", 0, MaxShared, ""},
	priorityField:   {"the priority", -MaxPriority, MaxPriority, ""},
	pageField:       {"the number of entries in a page", 1, MaxPage, ""},
	cursorField:     {"the cursor", 0, MaxName, " bytes"},
	timeoutField:    {"the timeout", 0, int64(MaxWait), ""},
	backoffField:    {"the backoff", 1, int64(MaxWait), ""},
	delayField:      {"the delay", 0, int64(MaxWait), ""},
}

// check refuses a size or number that is outside the field's limits.
func (f field) check(got int64) *refusal {
	if got >= fields[f].min && got <= fields[f].max {
		return nil
	}
	if got == 0 {
		return &refusal{cause: missing, field: f}
	}
	return &refusal{cause: outOfRange, field: f, got: got}
}

// checkText refuses text that is outside the field's limits or not UTF-8.
func (f field) checkText(text []byte) *refusal {
	no := f.check(int64(len(text)))
	if no == nil {
		if utf8.Valid(text) {
			return nil
		}
		no = &refusal{cause: notText, field: f}
	}
	no.names = excerpt(text)
	return no
}

// excerpt returns enough of an unchecked name to recognise it by.
func excerpt(text []byte) []string {
	const keep = 64
	if len(text) > keep {
		return []string{string(text[:keep]) + "..."}
	}
	return []string{string(text)}
}

func (f field) format(n int64) string {
	if f >= leaseField {
		return time.Duration(n).String()
	}
	return strconv.FormatInt(n, 10) + fields[f].unit
}

// in names the graph that the refusal is about. The name must have been checked.
func (no *refusal) in(graph string) *refusal {
	no.graph = graph
	return no
}

// at names the task that the refusal is about. The id must have been checked.
func (no *refusal) at(task []byte) *refusal {
	no.task = string(task)
	return no
}

// encode drops the names that would take the refusal past chain.MinRoom.
func (no *refusal) encode() []byte {
	b := []byte{kindRefusal, byte(no.cause), byte(no.field)}
	b = wire.AppendBytes(wire.AppendBytes(b, no.graph), no.task)
	for _, n := range [...]int64{no.got, no.limit, no.size} {
		b = wire.AppendUint(b, uint64(n))
	}
	for _, name := range no.names {
		longer := wire.AppendBytes(b, name)
		if len(longer) > chain.MinRoom {
			break
		}
		b = longer
	}
	return b
}

func readRefusal(r *wire.Reader) *refusal {
	no := &refusal{cause: cause(r.Int(len(causes) - 1)), field: field(r.Int(len(fields) - 1))}
	no.graph, no.task = readString(r), readString(r)
	no.got, no.limit, no.size = int64(r.Uint()), int64(r.Uint()), int64(r.Uint())
	for r.Len() > 0 && len(no.names) < maxCycleShown {
		no.names = append(no.names, readString(r))
	}
	return no
}

func (no *refusal) explain() *Error {
	var subject []string
	if no.graph != "" {
		subject = append(subject, fmt.Sprintf("graph %q", no.graph))
	}
	if no.task != "" {
		subject = append(subject, fmt.Sprintf("task %q", no.task))
	}
	f := fields[no.field]
	name, got, none, limit := "", strconv.FormatInt(no.got, 10), "zero", no.field.format(f.max)
	if len(no.names) > 0 {
		name, none = " "+strconv.Quote(no.names[0]), "empty"
	}
	if no.cause == outOfRange {
		got = no.field.format(no.got)
	}
	if no.got < f.min {
		limit = "at least " + no.field.format(f.min)
	}
	message := strings.NewReplacer("{field}", f.noun, "{name}", name, "{got}", got, "{none}", none, "{limit}", limit,
		"{bound}", strconv.FormatUint(uint64(no.limit), 10), "{size}", strconv.FormatInt(no.size, 10),
		"{token}", strconv.FormatUint(uint64(no.got), 10), "{cycle}", no.cycleText()).Replace(causes[no.cause].text)
	if len(subject) > 0 {
		message = strings.Join(subject, ", ") + ": " + message
	}
	return &Error{Kind: causes[no.cause].kind, Graph: no.graph, Task: no.task, Message: message}
}

func (no *refusal) cycleText() string {
	if no.cause != cycle && no.cause != spawnCycle || len(no.names) == 0 {
		return ""
	}
	steps := quoteAll(no.names, no.got)
	return strings.Join(append(steps, steps[0]), " after ")
}

// quoteAll quotes the first few of total names, and counts the rest.
func quoteAll(names []string, total int64) []string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, strconv.Quote(name))
	}
	if more := total - int64(len(names)); more > 0 {
		quoted = append(quoted, fmt.Sprintf("(%d more)", more))
	}
	return quoted
}
