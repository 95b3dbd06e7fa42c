package textfile_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/internal/textfile"
)

type item struct {
	Kind string `json:"kind,omitempty"`
}

type file struct {
	Version int             `json:"version"`
	Items   []item          `json:"items"`
	Pair    [2]int          `json:"pair"`
	Extra   *item           `json:"extra"`
	ByName  map[string]item `json:"by_name"`
	Address netip.Addr      `json:"address"`
	Hidden  int             `json:"-"`
}

func TestJSONFillsEveryKindOfField(t *testing.T) {
	var f file
	err := textfile.JSON([]byte(`{"items": [{"kind": "a"}, {"kind": "b"}], "pair": [1, 2], "extra": {"kind": "c"},
		"by_name": {"x": {"kind": "d"}, "X": {}}, "address": "127.0.0.1", "version": 1}`), 1, &f)
	if err != nil || f.Items[1].Kind != "b" || f.Pair != [2]int{1, 2} || f.Extra.Kind != "c" || f.ByName["x"].Kind != "d" || !f.Address.IsLoopback() {
		t.Errorf("got %+v, %v", f, err)
	}
}

func TestJSONRefusesWhatAnotherReaderCouldSeeDifferently(t *testing.T) {
	for rest, want := range map[string]string{
		`"version": 1`: `line 2: the key "version" is repeated`,
		`"items": [{"kind": "a", "k\u0069nd": "b"}]`:        `the key "kind" is repeated`,
		`"extra": {"kind": "a", "Kind": "b"}`:               `unknown field "Kind": write it as "kind"`,
		`"extra": {"\u212aind": "b"}`:                       `write it as "kind"`,
		`"by_name": {"x": {}, "x": {}}`:                     `the key "x" is repeated`,
		`"version": 1.0`:                                    "line 2: the version must be a whole number",
		`"note": "approved"`:                                `unknown field "note"`,
		`"-": 1`:                                            `unknown field "-"`,
		`"pair": [1, 2, 3]`:                                 `"pair" must have 2 items, not 3`,
		`"pair": [1]`:                                       `"pair" must have 2 items, not 1`,
		`"address": {}`:                                     `"address" must be a string`,
		`"items": [[]]`:                                     `"items" has a "[" that does not belong`,
		`"extra": null} {"version": 1`:                      `line 2: invalid character '{' after top-level value`,
		`"items": [{}` + strings.Repeat(",{}", 1<<17) + `]`: `"items" is over the limit of 131072 items`,
	} {
		err := textfile.JSON([]byte("{\"version\": 1,\n"+rest+"}"), 1, new(file))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %v, want %s", rest, err, want)
		}
	}
}
