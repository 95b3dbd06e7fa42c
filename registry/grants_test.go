package registry

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

func TestAnAdvertisementLastsItsTTLAndNothingComesBack(t *testing.T) {
	u := newAdmin(t)
	const now = start + int64(MaxTTL)
	u.Advance(now)
	if a := result[Agent](u, ResolveOp("worker")); a.Expired || !a.Expires.IsZero() || !a.Has("org0/gpu") || a.Has("org1/gpu") {
		t.Fatalf("epoch 0: %+v", a)
	}
	u.changes(advertise("worker", 7, "shell", "org0/disk", "shell"), Change{Agent: "org0/worker", Epoch: 7, Changed: true})
	u.Advance(now + int64(time.Minute) - 1)
	u.changes(advertise("worker", 7, "disk", "shell"), Change{Agent: "org0/worker", Epoch: 7})
	live := u.as("worker").self()

	u.Advance(now + int64(time.Minute))
	a := result[Agent](u.as("neighbour"), ResolveOp("org0/worker"))
	if !a.Expired || !a.Expires.Equal(a.At) || len(a.Capabilities) > 0 || len(a.Advertisement.Capabilities) != 2 {
		t.Errorf("expired: %+v", a)
	}
	if !slices.Equal(live.Capabilities, []string{"disk", "shell"}) || u.as("worker").self().Capabilities != nil {
		t.Errorf("it had %q, and has %q", live.Capabilities, u.as("worker").self().Capabilities)
	}
	if left := u.orgs["org0"].holders; len(left) > 0 {
		t.Errorf("still indexed: %v", left)
	}
}

func TestASecondSetForAnEpochIsRefusedAndNoted(t *testing.T) {
	u := newAdmin(t)
	u.do(add("ann", chain.Admin), advertise("worker", 2, "read"))
	u.refused(advertise("worker", 1, "read"), ErrStaleEpoch, "epoch 2")
	e := u.as("ann").refused(advertise("worker", 2, "read", "shell"), ErrConflict, `held: ["read"] for 1m0s; offered: ["read" "shell"]`)
	if want := (Conflict{2, e.Held.Digest(), e.Offered.Digest(), "ann"}); *e.Conflict != want {
		t.Errorf("got %+v, want %+v", e.Conflict, want)
	}
	u.refused(AdvertiseOp("worker", Advertisement{2, []string{"read"}, "there", time.Minute}), ErrConflict, `at "there"`)
	u.refused(AdvertiseOp("worker", Advertisement{2, []string{"read"}, "", time.Hour}), ErrConflict, "for 1h")
	u.do(advertise("worker", 3))
	if a := result[Agent](u, ResolveOp("worker")); *a.Conflict != *e.Conflict {
		t.Errorf("noted: %+v", a.Conflict)
	}
}

func largest() Advertisement {
	ad := Advertisement{Epoch: 1, Endpoint: strings.Repeat("e", MaxEndpoint), TTL: MaxTTL}
	for i := range chain.MaxCapabilities {
		ad.Capabilities = append(ad.Capabilities, fmt.Sprintf("%0*d", chain.MaxCapabilityName, i))
	}
	return ad
}

func TestBadAdvertisementsAreExplained(t *testing.T) {
	u := newAdmin(t).withRoom(0)
	for _, c := range []struct {
		change func(*Advertisement)
		kind   error
		text   string
	}{
		{func(a *Advertisement) { a.Epoch = 0 }, ErrInvalid, "at least 1"},
		{func(a *Advertisement) { a.TTL = 0 }, ErrLimit, "TTL is 0s, but it must be from 1s"},
		{func(a *Advertisement) { a.TTL = -time.Hour }, ErrLimit, "TTL is -1h"},
		{func(a *Advertisement) { a.TTL++ }, ErrLimit, "to 87600h"},
		{func(a *Advertisement) { a.Endpoint += "e" }, ErrLimit, "to 2048 bytes"},
		{func(a *Advertisement) { a.Endpoint = "\xff" }, ErrInvalid, `"\xff"`},
		{func(a *Advertisement) { a.Capabilities = append(a.Capabilities, "a") }, ErrLimit, "is 257, but it must be from 0 to 256"},
		{func(a *Advertisement) { a.Capabilities[9] += "a" }, ErrLimit, "to 255 bytes"},
		{func(a *Advertisement) { a.Capabilities[9] = "" }, ErrLimit, "is 0 bytes"},
		{func(a *Advertisement) { a.Capabilities[9] = "org1/shell" }, ErrForbidden, `"org1/shell" is another organisation's`},
		{func(a *Advertisement) { a.Capabilities[9] = "org0/org1/shell" }, ErrInvalid, `no "/"`},
	} {
		ad := largest()
		c.change(&ad)
		u.refused(AdvertiseOp("worker", ad), c.kind, c.text)
	}
	u.do(AdvertiseOp("worker", largest()))
}

func TestResultsRespectTheirRoom(t *testing.T) {
	u := newAdmin(t)
	u.do(AdvertiseOp("reader", largest()))
	tight := u.withRoom(chain.MinRoom)
	tight.refused(ResolveOp("reader"), ErrNoRoom, "fewer others")
	if page := result[Page](tight, ListOp("", 9)); len(page.Agents) != 1 || page.Next != "admin" {
		t.Errorf("got %+v", page)
	}
	tight.refused(ListOp("admin", 9), ErrNoRoom, "fewer others")
	if e := tight.refused(advertise("reader", 1), ErrConflict, "held: digest"); e.Held != nil || e.Conflict.Held != largest().Digest() {
		t.Errorf("got %+v", e)
	}
	u.refused(advertise("reader", 1), ErrConflict, "and 240 more")
	u.refused(ListOp("", 0), ErrLimit, "from 1 to 10000")
	u.refused(FindOp("gpu", "", -1), ErrLimit, "is -1")
	u.refused(FindOp("org9/gpu", "", 1), ErrNotFound, `"org9"`)
}

// crowd enrols agents in random order, without the cost of proofs.
func crowd(u user, n int) (names []string) {
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(n) {
		names = append(names, fmt.Sprint("w", i))
		u.enrol("org0", names[len(names)-1], chain.Worker, fmt.Appendf(nil, "%32d", i))
	}
	return names
}

func TestPagesFollowThousandsOfChanges(t *testing.T) {
	u := newAdmin(t)
	names := crowd(u, 3000)
	for _, name := range names {
		u.do(advertise(name, 1, "disk"))
	}
	for i, name := range names {
		if u.do(advertise(name, 2)); i%500 != 499 {
			continue
		}
		want := slices.Sorted(slices.Values(names[i+1:]))
		if got := u.as("neighbour").withRoom(chain.MinRoom+i).all("org0/disk", MaxPage); !slices.Equal(got, want) {
			t.Fatalf("found %d agents, want %d", len(got), len(want))
		}
	}
	want := slices.Sorted(slices.Values(append(names, "admin", "submitter", "worker", "reader")))
	if got := u.all("", 128); !slices.Equal(got, want) || len(u.expiries) != len(names) {
		t.Errorf("listed %d agents, and %d will expire", len(got), len(u.expiries))
	}
}

func BenchmarkAmong100000Agents(b *testing.B) {
	u := newAdmin(b)
	names, epoch := crowd(u, 100_000), uint64(1)
	for _, name := range names {
		u.do(advertise(name, epoch, "disk", "net"))
	}
	call := chain.Call{Agent: u.self(), Room: u.room}
	for _, c := range []struct {
		name string
		op   func(agent string) []byte
	}{
		{"resolve", ResolveOp},
		{"find 100", func(agent string) []byte { return FindOp("disk", agent, 100) }},
		{"advertise", func(agent string) []byte { return advertise(agent, epoch, "disk", "net") }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				epoch++
				u.Apply(call, c.op(names[epoch%uint64(len(names))]))
			}
		})
	}
}
