package textfile_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/textfile"
)

const mark = "\ufeff"

func encode16(order binary.AppendByteOrder, text string) []byte {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return data
}

func checkMarkedEncodings(t *testing.T, text string) {
	t.Helper()
	for _, data := range [][]byte{[]byte(mark + text), encode16(binary.LittleEndian, mark+text), encode16(binary.BigEndian, mark+text)} {
		if got, err := textfile.UTF8(data); err != nil || string(got) != text {
			t.Errorf("%.40x: got %.40q, %v", data, got, err)
		}
	}
}

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	for _, text := range []string{"", "a", "é", "name = \"größe\"\r\n", "a" + mark, "\ufffd", strings.Repeat("任务😀a", 5000)} {
		if got, err := textfile.UTF8([]byte(text)); err != nil || string(got) != text {
			t.Errorf("%.40q: got %.40q, %v", text, got, err)
		}
		checkMarkedEncodings(t, text)
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for _, data := range []string{"gr\xf6\xdfe", mark + "gr\xf6\xdfe", "\xff", "cut \xe4\xbb", "\xed\xa0\x80"} {
		if got, err := textfile.UTF8([]byte(data)); err == nil {
			t.Errorf("%q became %q", data, got)
		}
	}
}

func FuzzUTF8(f *testing.F) {
	f.Add([]byte("größe 😀"))
	f.Add([]byte("\xff\xfea\x00\x00\xd8"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var text []byte
		var err error
		fuzztest.BoundAllocation(t, data, func() { text, err = textfile.UTF8(data) })
		if err != nil {
			return
		}
		if !utf8.Valid(text) {
			t.Fatalf("got %q, which is not UTF-8", text)
		}
		checkMarkedEncodings(t, string(text))
	})
}
