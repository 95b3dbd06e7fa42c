package chain_test

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/chaintest"
)

var (
	cluster = chaintest.Real(4)
	model   = chaintest.Model(4)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func asJSON(v any) []byte { return must(json.MarshalIndent(v, "", "  ")) }

func asBinary(v encoding.BinaryMarshaler) []byte { return must(v.MarshalBinary()) }

func clone[T any](v *T) *T {
	copied := new(T)
	return must(copied, json.Unmarshal(asJSON(v), copied))
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// eachAlteration calls visit with copies of v that differ from it in one place each:
// every field, at any depth, and the length of every list.
func eachAlteration[T any](v *T, visit func(path string, altered *T)) {
	for target := 0; ; target++ {
		altered, left := clone(v), target
		path := alter(reflect.ValueOf(altered).Elem(), &left)
		if left >= 0 {
			return
		}
		visit(path, altered)
	}
}

// alter passes over *left places and changes the next, after which *left is negative.
func alter(v reflect.Value, left *int) (path string) {
	here := func() bool { *left--; return *left < 0 }
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := 0; i < v.NumField() && *left >= 0; i++ {
			path = "." + v.Type().Field(i).Name + alter(v.Field(i), left)
		}
	case kind == reflect.Slice && here():
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
	case kind == reflect.Slice && v.Len() > 0 && here():
		v.SetLen(v.Len() - 1)
	case kind == reflect.Slice || kind == reflect.Array:
		step := 1
		if v.Type().Elem().Kind() == reflect.Uint8 {
			step = max(1, v.Len()-1) // the first and the last byte
		}
		for i := 0; i < v.Len() && *left >= 0; i += step {
			path = fmt.Sprintf("[%d]%s", i, alter(v.Index(i), left))
		}
	case !here():
	case kind == reflect.Bool:
		v.SetBool(!v.Bool())
	case v.CanInt():
		v.SetInt(v.Int() + 1)
	case v.CanUint():
		v.SetUint(v.Uint() ^ 1)
	default:
		v.SetString(v.String() + "x")
	}
	return path
}

// history returns a history in which height h has h-1 outcomes, and its records from height 1 on.
func history(c *chaintest.Cluster, height int) (*chain.History, []*chain.Record) {
	h := new(chain.History)
	var records []*chain.Record
	for i, block := range c.Chain(height)[1:] {
		outcomes := make([]chain.Outcome, i)
		for j := range outcomes {
			outcomes[j] = chain.Outcome{Request: [32]byte{byte(i), byte(j)}, Status: chain.Ran, Results: []chain.Hex{{1, 2}, {byte(j)}}}
		}
		records = append(records, h.Append(block, outcomes))
	}
	return h, records
}

func receipt(c *chaintest.Cluster) *chain.Receipt {
	h, records := history(c, 7)
	return must(h.Prove(c.Set, records[5], 2, c.Certify(h.Statement())))
}
