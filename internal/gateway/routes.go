package gateway

import (
	"context"
	"net/http"
	"time"
)

const prefix = "/v1/"

// A call is one operation's arguments. Their JSON names serve in a query too.
type call interface {
	// check refuses what is malformed before anything is sent, and works out what run needs.
	check() error
	run(ctx context.Context, s scope) (any, error)
}

// A scope is what a call runs in.
type scope struct {
	*Gateway
	// waiting ends when a long poll is to answer with what it has.
	waiting context.Context
}

// A waiter is a call that may be a long poll.
type waiter interface{ wait() time.Duration }

// A filer is a call whose body is a file, and whose arguments are therefore in the query.
type filer interface{ setFile(body []byte) }

// A route is a path under prefix. Names never go in a path: they may hold any text, and
// proxies and HTTP libraries rewrite "/", "." and "..".
type route struct {
	method string
	new    func() call
	packs  bool // it may go in a pack
}

func newCall[T any, P interface {
	*T
	call
}]() call {
	return P(new(T))
}

const get, post = http.MethodGet, http.MethodPost

var routes = map[string]route{
	"submit": {post, newCall[submitCall], true},
	"add":    {post, newCall[addCall], true},
	"rerun":  {post, newCall[rerunCall], true},
	"cancel": {post, newCall[cancelCall], true},
	"delete": {post, newCall[deleteCall], true},

	"graph":   {get, newCall[graphCall], true},
	"graphs":  {get, newCall[graphsCall], false},
	"task":    {get, newCall[taskCall], true},
	"tasks":   {get, newCall[tasksCall], false},
	"parents": {get, newCall[parentsCall], false},
	"watch":   {get, newCall[watchCall], false},
	"usage":   {get, newCall[usageCall], false},

	"claim":      {post, newCall[claimCall], true},
	"claimable":  {get, newCall[claimableCall], false},
	"complete":   {post, newCall[completeCall], true},
	"fail":       {post, newCall[failCall], true},
	"renew":      {post, newCall[renewCall], true},
	"checkpoint": {post, newCall[checkpointCall], true},

	"pack": {post, newCall[packCall], false},

	"whoami":          {get, newCall[whoamiCall], false},
	"agent":           {get, newCall[agentCall], false},
	"agents":          {get, newCall[agentsCall], false},
	"agent/add":       {post, newCall[addAgentCall], false},
	"agent/rekey":     {post, newCall[rekeyCall], false},
	"agent/revoke":    {post, newCall[revokeCall], false},
	"agent/advertise": {post, newCall[advertiseCall], false},

	"cluster":         {get, newCall[clusterCall], false},
	"members":         {get, newCall[membersCall], false},
	"member/propose":  {post, newCall[proposeCall], false},
	"member/approve":  {post, newCall[approveCall], false},
	"member/withdraw": {post, newCall[withdrawCall], false},

	"receipt":         {get, newCall[receiptCall], false},
	"reissue":         {post, newCall[reissueCall], false},
	"verify":          {post, newCall[verifyCall], false},
	"evidence":        {get, newCall[evidenceCall], false},
	"evidence/verify": {post, newCall[verifyEvidenceCall], false},
	"status":          {get, newCall[statusCall], false},
}
