package fuzztest

import "testing"

type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Fatalf(string, ...any) { r.failed = true }

var sink []byte

func TestBoundAllocation(t *testing.T) {
	runs := 0
	for name, test := range map[string]struct {
		input  int
		decode func()
		fails  bool
	}{
		"nothing":          {0, func() {}, false},
		"in proportion":    {1 << 16, func() { sink = make([]byte, 30<<16) }, false},
		"one large object": {100, func() { sink = make([]byte, 1<<17) }, true},
		"many small objects": {100, func() {
			for range 1 << 12 {
				sink = make([]byte, 64)
			}
		}, true},
		"a cache filled once": {0, func() {
			if runs++; runs == 1 {
				sink = make([]byte, 1<<20)
			}
		}, false},
	} {
		r := &recorder{TB: t}
		if BoundAllocation(r, make([]byte, test.input), test.decode); r.failed != test.fails {
			t.Errorf("%s: failed is %t, want %t", name, r.failed, test.fails)
		}
	}
}
