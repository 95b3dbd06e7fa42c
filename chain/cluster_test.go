package chain_test

import (
	"encoding/binary"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/hotgraph/hotgraph/chain"
)

func TestClusterFileAsEditorsSaveIt(t *testing.T) {
	want := clone(cluster.File)
	want.Validators[0].Org = "Zürich"
	text := string(asJSON(want))
	windows := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	wide := func(order binary.ByteOrder) []byte {
		return must(binary.Append(nil, order, utf16.Encode([]rune(windows))))
	}
	for name, data := range map[string][]byte{
		"plain": []byte(text), "BOM and CRLF": []byte(windows), "UTF-16LE": wide(binary.LittleEndian), "UTF-16BE": wide(binary.BigEndian),
	} {
		if got, err := chain.ParseCluster(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestUnreadableClusterFilesAreExplained(t *testing.T) {
	good := string(asJSON(cluster.File))
	edit := func(old, text string) string { return strings.Replace(good, old, text, 1) }
	for _, c := range []struct{ file, want string }{
		{"", "line 1"},
		{"\xff\xff", "UTF-8"},
		{edit(`"epoch": 1,`, `"epoch": 1,,`), "line 4"},
		{good + "{}", "after top-level value"},
		{"[]", "other kind of file"},
		{"null", "other kind of file"},
		{`{"tasks": []}`, "other kind of file"},
		{`{"version": "1.5"}`, "other kind of file"},
		{`{"version": 2, "new": 1}`, "format version 2"},
		{edit(`"machine"`, `"mashine"`), "mashine"},
		{edit(`"epoch": 1`, `"epoch": -1`), "epoch"},
		{edit(`"id": "`, `"id": "0`), "64 hex digits"},
		{edit(`"key": "`, `"key": "zz`), `starts "zz`},
		{edit(`"5s"`, `"soon"`), `"soon"`},
		{string(asJSON(receipt(cluster))), "not a cluster file"},
	} {
		_, err := chain.ParseCluster([]byte(c.file))
		wantError(t, err, c.want)
	}
}

func TestInvalidClustersAreExplained(t *testing.T) {
	for want, change := range map[string]func(*chain.Cluster){
		"must be set":                  func(c *chain.Cluster) { c.Epoch = 0 },
		"lists 0 validators":           func(c *chain.Cluster) { c.Validators = nil },
		"lists 260 validators":         func(c *chain.Cluster) { c.Validators = slices.Repeat(c.Validators, 65) },
		`"node0" is listed twice`:      func(c *chain.Cluster) { c.Validators[1].Name = "node0" },
		`"a\nb" of "org0": names`:      func(c *chain.Cluster) { c.Validators[0].Name = "a\nb" },
		`of "a/b": names`:              func(c *chain.Cluster) { c.Agents[0].Org = "a/b" },
		"its key has 31 bytes":         func(c *chain.Cluster) { c.Agents[0].Key = c.Agents[0].Key[1:] },
		"a point of small order":       func(c *chain.Cluster) { c.Agents[0].Key = make([]byte, 32) },
		"its key is listed twice":      func(c *chain.Cluster) { c.Agents[0].Key = c.Validators[0].Key },
		`"host" is not HOST:PORT`:      func(c *chain.Cluster) { c.Validators[0].PeerAddress = "host" },
		`"host:" is not HOST:PORT`:     func(c *chain.Cluster) { c.Validators[0].PeerAddress = "host:" },
		`:70000" is not HOST:PORT`:     func(c *chain.Cluster) { c.Validators[0].ClientAddress = "host:70000" },
		`:7000" is listed twice`:       func(c *chain.Cluster) { c.Validators[1].ClientAddress = c.Validators[0].PeerAddress },
		`of "org0" is listed twice`:    func(c *chain.Cluster) { c.Agents[1].Name = "admin" },
		`role "root" is not`:           func(c *chain.Cluster) { c.Agents[0].Role = "root" },
		`no "/" in them`:               func(c *chain.Cluster) { c.Agents[0].Capabilities = []string{"org1/shell"} },
		"org_bytes is 1000:":           func(c *chain.Cluster) { c.Limits.OrgBytes = 1000 },
		"block_bytes is 25165824":      func(c *chain.Cluster) { c.Limits.BlockBytes = c.Limits.RequestBytes },
		"answer_bytes is 8388608":      func(c *chain.Cluster) { c.Limits.RequestOps = chain.MaxRequestOps },
		"request_lifetime is 1281023h": func(c *chain.Cluster) { c.Limits.Lifetime = 1 << 62 },
	} {
		c := clone(cluster.File)
		change(c)
		_, err := chain.ParseCluster(asJSON(c))
		wantError(t, err, want)
		if err != nil && strings.Count(err.Error(), "\n") > 10 {
			t.Errorf("%s: buried in %v", want, err)
		}
	}
}

func TestEveryLimitMustBeSet(t *testing.T) {
	for i := range reflect.TypeFor[chain.Limits]().NumField() {
		c := clone(cluster.File)
		limits := reflect.ValueOf(&c.Limits).Elem()
		limits.Field(i).SetZero()
		wantError(t, c.Validate(), "limits."+limits.Type().Field(i).Tag.Get("json")+" is 0")
	}
}

func TestSetChecksKeys(t *testing.T) {
	c := clone(cluster.File)
	if err := receipt(cluster).Verify(must(c.Set())); err != nil {
		t.Fatal(err)
	}
	c.Validators[2].Possession = c.Validators[1].Possession
	_, err := c.Set()
	wantError(t, err, "validator 2 has a proof of possession")
}

func TestDigestCoversAllButAddressesAndProofs(t *testing.T) {
	base := clone(cluster.File)
	base.Agents[0].Capabilities = []string{"ab", "c"}
	// A file of another version does not parse.
	uncovered := regexp.MustCompile(`Address$|Possession|^\.Version`)
	eachAlteration(base, func(path string, altered *chain.Cluster) {
		if same := altered.Digest() == base.Digest(); same != uncovered.MatchString(path) {
			t.Errorf("altering %s: same digest is %v", path, same)
		}
	})
	shifted := clone(base)
	shifted.Agents[0].Capabilities = []string{"a", "bc"}
	if shifted.Digest() == base.Digest() {
		t.Error("text can move from one field to the next")
	}
}

func TestRoles(t *testing.T) {
	all := []chain.Role{chain.Admin, chain.Submitter, chain.Worker, chain.Reader}
	for role, rights := range map[chain.Role][]chain.Role{
		chain.Admin: all, chain.Submitter: {chain.Submitter, chain.Reader}, chain.Worker: {chain.Worker, chain.Reader}, chain.Reader: {chain.Reader},
	} {
		for _, right := range all {
			if got := (&chain.Agent{Role: role}).May(right); got != slices.Contains(rights, right) {
				t.Errorf("%s as %s: %v", role, right, got)
			}
		}
	}
}
