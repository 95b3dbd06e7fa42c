package membership

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/cloudflare/circl/ecc/bls12381"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/registry"
)

func (w *world) registryOp(op []byte) error {
	_, err := registry.DecodeResult(w.registry.Apply(chain.Call{Agent: w.registry.Agent(agent("admin", "a", chain.Admin).Key)}, op))
	return err
}

// register makes the key with this label that of an agent of organisation a.
func (w *world) register(label string) error {
	return w.registryOp(registry.AddOp("new", chain.Worker, registry.Prove(w.local.ID, "a", "new", chaintest.AgentKey(label))))
}

func list(agents ...chain.Agent) func(*chain.Cluster) {
	return func(c *chain.Cluster) { c.Agents = agents }
}

func TestEveryRule(t *testing.T) {
	w := newWorld(t, trusting)
	w.change(rekey(4, "d1 second"))
	w.change(rekey(2, "b1 second"))
	w.change(remove("d1"))
	w.change(follow(joiner("f1", "f")))
	if err := w.registryOp(registry.RevokeOp("worker")); err != nil {
		t.Fatal(err)
	}
	altered := func(change func(*chain.Validator)) func(*chain.Cluster) {
		v := member("new", "a")
		change(&v)
		return follow(v)
	}
	returning := func(org string, fence uint64) func(*chain.Cluster) {
		v := withKeys(joiner("d1", org), "d1 third")
		v.Fence = fence
		return follow(v)
	}
	heavy := agent("admin", "g", chain.Admin)
	heavy.Capabilities = slices.Repeat([]string{strings.Repeat("c", 255)}, 256)
	for name, test := range map[string]struct {
		change func(*chain.Cluster)
		kind   error // nil if it is allowed
		text   string
	}{
		"another cluster":   {func(c *chain.Cluster) { c.ID[1]++ }, ErrInvalid, "another cluster"},
		"this epoch":        {func(c *chain.Cluster) { c.Epoch--; c.Limits.RequestOps-- }, ErrStaleEpoch, "epoch 6"},
		"a later epoch":     {func(c *chain.Cluster) { c.Epoch++ }, ErrStaleEpoch, "epoch 6"},
		"a start":           {func(c *chain.Cluster) { c.Start.State[0] = 1 }, ErrInvalid, `no "start"`},
		"no machine":        {func(c *chain.Cluster) { c.Machine = "" }, ErrInvalid, "not a valid"},
		"another machine":   {func(c *chain.Cluster) { c.Machine = "test/2" }, nil, ""},
		"a bad limit":       {requestOps(0), ErrInvalid, "not a valid"},
		"a negative limit":  {requestOps(-1), ErrInvalid, "not a valid"},
		"no room to undo":   {func(c *chain.Cluster) { c.Limits.RequestBytes = 1024 }, ErrLimit, "request_bytes"},
		"no validators":     {func(c *chain.Cluster) { c.Validators = nil }, ErrInvalid, "not a valid"},
		"no address":        {func(c *chain.Cluster) { c.Validators[0].PeerAddress = "" }, ErrInvalid, "not a valid"},
		"another address":   {func(c *chain.Cluster) { c.Validators[0].PeerAddress = "moved:1" }, nil, ""},
		"too large":         {list(slices.Repeat([]chain.Agent{heavy}, 16)...), ErrLimit, fmt.Sprint(MaxFileBytes)},
		"too many agents":   {list(slices.Repeat([]chain.Agent{agent("admin", "g", chain.Admin)}, MaxAgents+1)...), ErrLimit, "1024"},
		"another owner":     {func(c *chain.Cluster) { c.Validators[0].Org = "b" }, ErrInvalid, `"a1" belongs to another`},
		"another name":      {func(c *chain.Cluster) { c.Followers[0].Name = "e2" }, ErrKeyUsed, `"e2"`},
		"only a new key":    {func(c *chain.Cluster) { c.Validators[0].Key = member("new", "a").Key }, ErrInvalid, "replace both"},
		"only a new BLS":    {func(c *chain.Cluster) { c.Validators[0].BLSKey = member("new", "a").BLSKey }, ErrInvalid, "replace both"},
		"a rekey":           {rekey(2, "new"), nil, ""},
		"keys, no fence":    {func(c *chain.Cluster) { c.Validators[2] = withKeys(c.Validators[2], "new") }, ErrInvalid, "fence 2"},
		"a fence, no keys":  {func(c *chain.Cluster) { c.Validators[2].Fence++ }, ErrInvalid, "fence 1"},
		"a lower fence":     {func(c *chain.Cluster) { c.Validators[2].Fence-- }, ErrInvalid, "fence 1"},
		"two fences":        {func(c *chain.Cluster) { rekey(2, "new")(c); c.Validators[2].Fence++ }, ErrInvalid, "fence 2"},
		"its fenced keys":   {rekey(2, "b1"), ErrKeyUsed, `"b1"`},
		"removed keys":      {rekey(0, "d1 second"), ErrKeyUsed, `"a1"`},
		"swapped keys":      {func(c *chain.Cluster) { rekey(0, "a2")(c); rekey(1, "a1")(c) }, ErrKeyUsed, `"a1"`},
		"a fenced BLS key":  {altered(func(v *chain.Validator) { v.BLSKey = member("b1", "b").BLSKey }), ErrKeyUsed, `"new"`},
		"a fenced identity": {altered(func(v *chain.Validator) { v.Key = member("b1", "b").Key }), ErrKeyUsed, `"new"`},
		"an agent's key":    {altered(func(v *chain.Validator) { v.Key = agent("admin", "b", "").Key }), ErrKeyUsed, `"new"`},
		"a revoked key":     {altered(func(v *chain.Validator) { v.Key = agent("worker", "a", "").Key }), ErrKeyUsed, `"new"`},
		"a return":          {returning("d", 1), nil, ""},
		"a return, lower":   {returning("d", 0), ErrInvalid, "removed at fence 1"},
		"a return, seized":  {returning("a", 2), ErrInvalid, "another organisation"},
		"a new validator":   {func(c *chain.Cluster) { c.Validators = append(c.Validators, member("new", "a")) }, ErrInvalid, "joining follower"},
		"a hasty promotion": {func(c *chain.Cluster) {
			c.Validators, c.Followers = append(c.Validators, member("f1", "f")), c.Followers[:1]
		}, ErrInvalid, "joining follower"},
		"a follower joins":             {func(c *chain.Cluster) { c.Followers[0].Joining = true }, nil, ""},
		"a demotion":                   {func(c *chain.Cluster) { remove("c1")(c); follow(member("c1", "c"))(c) }, nil, ""},
		"a new admin":                  {list(agent("admin", "g", chain.Admin)), nil, ""},
		"a first admin":                {list(agent("admin", "f", chain.Admin)), nil, ""},
		"a new worker":                 {list(agent("worker", "g", chain.Worker)), ErrInvalid, `"g/worker" is not an admin`},
		"a planted admin":              {list(agent("mole", "b", chain.Admin)), ErrInvalid, `"b/mole"`},
		"a removed org's admin":        {list(agent("mole", "d", chain.Admin)), ErrInvalid, `"d/mole"`},
		"an admin with a member's key": {list(chain.Agent{Name: "admin", Org: "g", Role: chain.Admin, Key: member("d1", "d").Key}), ErrKeyUsed, `"g/admin"`},
	} {
		t.Run(name, func(t *testing.T) {
			w.t = t
			w.finish()
			next, before := w.draft(test.change), written(t, w.Snapshot())
			result := w.send("b", ProposeOp(next))
			if test.kind == nil {
				w.want(result, "b [b] 1/3")
				w.send("b", WithdrawOp(ID(next)))
				return
			}
			if w.refused(result, test.kind, test.text); !bytes.Equal(written(t, w.Snapshot()), before) {
				t.Error("the refusal changed the state")
			}
		})
	}
}

// Four of five close an epoch. If only the fifth stays, nobody is left to give it the last blocks.
func TestThoseWhoStayMustHoldTheClosingBlock(t *testing.T) {
	w := newWorld(t, trusting)
	keep := func(n int) *chain.Cluster { return w.draft(func(c *chain.Cluster) { c.Validators = c.Validators[:n] }) }
	w.refused(w.send("b", ProposeOp(keep(1))), ErrLimit, "two at a time")
	w.want(w.send("b", ProposeOp(keep(2))), "b [b] 1/4")
}

func TestAFenceDoesNotWrapAround(t *testing.T) {
	file := founding()
	file.Validators[0].Fence = math.MaxUint64
	w := worldOf(t, file, trusting)
	w.refused(w.send("a", ProposeOp(w.draft(rekey(0, "new")))), ErrInvalid, "fence")
}

func TestARemovedNameIsListedUntilItReturns(t *testing.T) {
	w := newWorld(t, trusting)
	w.change(rekey(4, "second"))
	if w.change(remove("d1")); !slices.Equal(w.state().Removed, []Removed{{"d1", "d", 1}}) || w.registry.Agent(agent("admin", "d", "").Key) == nil {
		t.Errorf("removed: %v", w.state().Removed)
	}
	back := withKeys(joiner("d1", "d"), "third")
	back.Fence = 2
	if w.change(follow(back)); len(w.state().Removed) != 0 {
		t.Errorf("removed: %v", w.state().Removed)
	}
}

// rogueKey returns the key that, added to the others', makes one whose secret is held.
func rogueKey(t *testing.T, held []byte, others []chain.Validator) []byte {
	point := func(key []byte) *bls12381.G2 {
		p := new(bls12381.G2)
		if err := p.SetBytes(key); err != nil {
			t.Fatal(err)
		}
		return p
	}
	rogue := point(held)
	for _, v := range others {
		other := point(v.BLSKey)
		other.Neg()
		rogue.Add(rogue, other)
	}
	return rogue.BytesCompressed()
}

func TestARogueKeyCannotJoin(t *testing.T) {
	w := newWorld(t, nil)
	rogue, unproven := joiner("f1", "f"), joiner("f1", "f")
	rogue.BLSKey, unproven.Possession = rogueKey(t, rogue.BLSKey, w.local.Validators), member("g1", "g").Possession
	for _, v := range []chain.Validator{rogue, unproven} {
		next := w.draft(follow(v))
		w.refused(w.send("a", ProposeOp(next)), ErrBadKeys, "proof of possession")
		if err := Check(next); !strings.Contains(fmt.Sprint(err), "not made with that BLS key") {
			t.Errorf("Check: %v", err)
		}
	}
	w.want(w.send("a", ProposeOp(w.draft(follow(joiner("f1", "f"))))), "a [a] 2/4")
}

func TestAKeyIsNeverBothAnAgentsAndAMembers(t *testing.T) {
	v := member("f1", "f")
	v.Key = chain.Hex(chaintest.AgentKey("both")[32:])

	w := newWorld(t, trusting)
	op := ProposeOp(w.draft(follow(v)))
	w.send("a", op)
	w.send("b", op)
	if err := w.register("both"); err != nil {
		t.Fatal(err)
	}
	w.refused(w.send("c", op), ErrKeyUsed, `"f1"`)
	w.refused(w.send("c", op), ErrBusy, "again")
	if w.finish() != nil {
		t.Error("an agent's key became a member's")
	}

	w = newWorld(t, trusting)
	for _, org := range []string{"a", "b", "c"} {
		w.send(org, op)
	}
	for range 2 { // in the rest of the closing block, and after it
		if err := w.register("both"); !errors.Is(err, registry.ErrKeyUsed) {
			t.Errorf("a member's key became an agent's: %v", err)
		}
		w.finish()
	}
}

func TestABlockChecksFewKeysAndOneOrganisationCannotUseThemUp(t *testing.T) {
	file := founding()
	for i := range 60 {
		v := chain.Validator{Name: fmt.Sprint("v", i), Org: fmt.Sprint("o", i), Key: fmt.Appendf(nil, "%32d", i)}
		v.PeerAddress, v.ClientAddress = v.Name+":1", v.Name+":2"
		file.Validators = append(file.Validators, v)
	}
	checks := 0
	w := worldOf(t, file, func(*chain.Cluster) error {
		checks++
		return ErrInvalid
	})
	op := ProposeOp(w.draft(requestOps(1)))
	for range 50 {
		w.send("a", op)
	}
	w.refused(w.send("a", op), ErrBusy, "again")
	if w.refused(w.send("b", op), ErrBadKeys, ""); checks != 2 {
		t.Errorf("%d checks for two organisations", checks)
	}
	for _, v := range file.Validators {
		w.send(v.Org, op)
	}
	if keys := checks * len(file.Members()); keys >= blockKeys+len(file.Members()) {
		t.Errorf("%d keys were checked in one block", keys)
	}
	w.finish()
	w.refused(w.send("a", op), ErrBadKeys, "")
}

func TestOneLargeFileInEveryBlockDoesNotShutOthersOut(t *testing.T) {
	w := newWorld(t, trusting)
	flood := ProposeOp(w.draft(list(slices.Repeat([]chain.Agent{agent("admin", "g", chain.Admin)}, blockKeys)...)))
	op := ProposeOp(w.draft(remove("d1")))
	for leader := range w.Cluster().Validators {
		w.Begin(&chain.Block{Leader: leader})
		w.refused(w.send("d", flood), ErrInvalid, "not a valid")
		w.send("b", op)
		w.finish()
	}
	if len(w.state().Proposals) != 1 {
		t.Error("every validator has led a block, and the proposal is not open")
	}
}

func TestTheLargestFileLeavesRoomForItsHandover(t *testing.T) {
	next := founding()
	bare := len(encode(next))
	next.Start = chain.Start{Height: 1 << 59, Time: math.MaxInt64}
	handover, _ := (&chain.Handover{Next: next, Signers: make([]byte, 32), Signature: make([]byte, 96)}).MarshalBinary()
	if MaxFileBytes+len(handover)-bare > chain.MaxHandoverBytes {
		t.Errorf("a handover adds %d bytes", len(handover)-bare)
	}
}
