package registry

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
)

const start = int64(1_800_000_000 * time.Second)

// file has admin, submitter, worker and reader of org0, neighbour of org1, and no agent of org2.
var file = func() *chain.Cluster {
	c := chaintest.Model(3).File
	c.Agents[2].Capabilities = []string{"gpu", "cpu", "gpu"}
	c.Validators[0].Key = publicKey("validator")
	return c
}()

// publicKeys spares deriving a key for every call.
var publicKeys = map[string]chain.Hex{}

func publicKey(key string) chain.Hex {
	if publicKeys[key] == nil {
		publicKeys[key] = chain.Hex(chaintest.AgentKey(key)[32:])
	}
	return publicKeys[key]
}

func prove(org, name, key string) Proof { return Prove(file.ID, org, name, chaintest.AgentKey(key)) }

// add registers an agent of org0 with the key of its name.
func add(name string, role chain.Role) []byte { return AddOp(name, role, prove("org0", name, name)) }

func rekey(name, key string) []byte { return RekeyOp(name, prove("org0", name, key)) }

func advertise(name string, epoch uint64, capabilities ...string) []byte {
	return AdvertiseOp(name, Advertisement{Epoch: epoch, Capabilities: capabilities, TTL: time.Minute})
}

// A user calls a registry with one key.
type user struct {
	*Registry
	t      testing.TB
	key    string
	room   int
	fences *[]string
}

func newAdmin(t testing.TB) user {
	fences := new([]string)
	r := New(file, func(org, name string) { *fences = append(*fences, org+"/"+name) })
	r.Advance(start)
	return user{r, t, "admin", 8 << 20, fences}
}

func (u user) as(key string) user {
	u.key = key
	return u
}

func (u user) withRoom(room int) user {
	u.room = room
	return u
}

func (u user) self() *chain.Agent { return u.Agent(publicKey(u.key)) }

func (u user) send(op []byte) []byte {
	u.t.Helper()
	b := u.Apply(chain.Call{Agent: u.self(), Room: u.room}, op)
	if len(b) > max(u.room, chain.MinRoom) || !Owns(b) {
		u.t.Fatalf("a result of %d bytes, which starts %.8x", len(b), b)
	}
	return b
}

func result[T any](u user, op []byte) *T {
	u.t.Helper()
	v, err := DecodeResult(u.send(op))
	if err != nil {
		u.t.Fatal(err)
	}
	return v.(*T)
}

func (u user) changes(op []byte, want Change) {
	u.t.Helper()
	if got := result[Change](u, op); *got != want {
		u.t.Fatalf("got %+v, want %+v", got, want)
	}
}

func (u user) do(ops ...[]byte) {
	u.t.Helper()
	for _, op := range ops {
		if !result[Change](u, op).Changed {
			u.t.Fatalf("%q changed nothing", op)
		}
	}
}

func (u user) refused(op []byte, kind error, text string) Error {
	u.t.Helper()
	_, err := DecodeResult(u.send(op))
	var refusal *Error
	if !errors.As(err, &refusal) || !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		u.t.Fatalf("got %v, want %q with %q", err, kind, text)
	}
	return *refusal
}

// all follows the pages of a list, or of a find if there is a capability.
func (u user) all(capability string, limit int) (names []string) {
	u.t.Helper()
	for after := ""; ; {
		op := ListOp(after, limit)
		if capability != "" {
			op = FindOp(capability, after, limit)
		}
		page := result[Page](u, op)
		if len(page.Agents) > limit || after != "" && len(page.Agents) == 0 {
			u.t.Fatalf("a page of %d agents after %q", len(page.Agents), after)
		}
		for _, a := range page.Agents {
			names = append(names, a.Name)
		}
		if after = page.Next; after == "" {
			return names
		}
	}
}
