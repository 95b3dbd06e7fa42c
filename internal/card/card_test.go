package card

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/qc"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func key(i int) *qc.SecretKey { return qc.NewSecretKey([32]byte{byte(i)}) }

func details(i int, org string) Details {
	return Details{fmt.Sprint("node", i), org, fmt.Sprint("127.0.0.1:", 7000+2*i), fmt.Sprint("127.0.0.1:", 7001+2*i)}
}

func made(i int, org, admin string) *Card {
	return must(New(details(i, org), key(i), chaintest.AgentKey(admin)))
}

func text(v any) string { return string(must(json.MarshalIndent(v, "", " "))) }

var base = chain.Cluster{Epoch: 1, Machine: "test/1", Limits: chain.DefaultLimits()}

func TestACardReadsAsEditorsSaveIt(t *testing.T) {
	for _, want := range []*Card{made(0, "Zürich", "a"), must(New(details(0, "acme"), key(0), nil))} {
		windows := "\ufeff" + strings.ReplaceAll(text(want), "\n", "\r\n")
		for _, data := range [][]byte{[]byte(text(want)), []byte(windows), must(binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows))))} {
			if got, err := Parse(data); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v", got, err)
			}
		}
	}
}

func TestAChangedCardIsNoticed(t *testing.T) {
	other := made(1, "acme", "b")
	// resigned is what the holder of the card's Ed25519 keys can do.
	resigned := func(change func(*Card)) func(*Card) {
		return func(c *Card) {
			c.Admin, c.Signatures.Admin = nil, nil
			change(c)
			c.Signatures.Key, c.Signatures.BLS = key(0).SignIdentity(c.message()), key(0).SignShare(c.message())
		}
	}
	for name, change := range map[string]func(*Card){
		"version":                   func(c *Card) { c.Version++ },
		"name":                      func(c *Card) { c.Member.Name += "x" },
		"organisation":              func(c *Card) { c.Member.Org += "x" },
		"peer address":              func(c *Card) { c.Member.PeerAddress = "127.0.0.1:1" },
		"client address":            func(c *Card) { c.Member.ClientAddress = "127.0.0.1:1" },
		"key":                       func(c *Card) { c.Member.Key = other.Member.Key },
		"fence":                     func(c *Card) { c.Member.Fence++ },
		"joining":                   func(c *Card) { c.Member.Joining = true },
		"admin":                     func(c *Card) { c.Admin = other.Admin },
		"short admin":               func(c *Card) { c.Admin = c.Admin[1:] },
		"no admin":                  func(c *Card) { c.Admin, c.Signatures.Admin = nil, nil },
		"key's signature":           func(c *Card) { c.Signatures.Key = other.Signatures.Key },
		"BLS signature":             func(c *Card) { c.Signatures.BLS = nil },
		"admin's signature":         func(c *Card) { c.Signatures.Admin = other.Signatures.Admin },
		"signature of no admin":     resigned(func(c *Card) { c.Signatures.Admin = other.Signatures.Admin }),
		"admin that did not sign":   resigned(func(c *Card) { c.Admin = other.Admin }),
		"BLS key without its proof": resigned(func(c *Card) { c.Member.BLSKey = other.Member.BLSKey }),
		"BLS key with its proof":    resigned(func(c *Card) { c.Member.BLSKey, c.Member.Possession = other.Member.BLSKey, other.Member.Possession }),
	} {
		c := made(0, "acme", "a")
		change(c)
		if _, err := Parse([]byte(text(c))); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestTheSameCardsGiveTheSameFile(t *testing.T) {
	a, b, c := made(0, "acme", "a"), made(1, "acme", "a"), made(2, "beta", "b")
	want := must(Join(base, []*Card{a, b, c}))
	if got := must(Join(base, []*Card{c, b, a})); text(got) != text(want) || len(got.Validators) != 3 || len(got.Agents) != 2 {
		t.Errorf("got %s", text(got))
	}
	lower, moved := base, details(2, "beta")
	lower.Limits.RequestOps--
	moved.PeerAddress = "127.0.0.1:1"
	for _, other := range []*chain.Cluster{
		must(Join(base, []*Card{a, c})), must(Join(lower, []*Card{a, b, c})),
		must(Join(base, []*Card{a, b, must(New(moved, key(2), chaintest.AgentKey("b")))})),
	} {
		if other.ID == want.ID || other.Digest() == want.Digest() {
			t.Errorf("another cluster passes for it: %s", text(other))
		}
	}
}

func TestCardsThatClashAreRefused(t *testing.T) {
	first := made(0, "acme", "a")
	for want, second := range map[string]*Card{
		`"node0" is listed twice`:    first,
		`different admins of "acme"`: made(1, "acme", "b"),
		`"admin": its key is listed`: made(1, "beta", "a"),
		`"node1": its key is listed`: must(New(details(1, "beta"), key(0), nil)),
	} {
		if _, err := Join(base, []*Card{first, second}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	want := made(0, "acme", "a")
	f.Add([]byte(text(want)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var got *Card
		var err error
		fuzztest.BoundTextAllocation(t, data, func() { got, err = Parse(data) })
		if err == nil && text(got) != text(want) {
			t.Fatal("an altered card verifies")
		}
	})
}
