package home

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/card"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/keyfile"
	"github.com/hotgraph/hotgraph/internal/store"
	"github.com/hotgraph/hotgraph/qc"
)

// secondFolder writes a cluster of two, and returns node1's folder.
func secondFolder(t *testing.T) string {
	dir := t.TempDir()
	addresses, err := Loopback(2, DefaultBasePort)
	if err == nil {
		err = Create(dir, addresses, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "node1")
}

func TestAFolderLoadsByAnyPath(t *testing.T) {
	dir := secondFolder(t)
	paths := []string{dir, dir + "/", ".", ""}
	if link := filepath.Join(t.TempDir(), "link"); runtime.GOOS != "windows" && os.Symlink(dir, link) == nil {
		paths = append(paths, link)
	}
	t.Chdir(dir)
	want := defaults
	want.HTTPListen = "127.0.0.1:7352"
	for _, path := range paths {
		if v, err := Load(path); err != nil || v.Cluster.Member(v.Keys[0].Public().Identity) != 1 || !reflect.DeepEqual(v.Settings, want) {
			t.Errorf("%q: got %+v, %v", path, v, err)
		}
	}
	if _, err := Load(".."); err == nil || !strings.Contains(err.Error(), "not a validator's folder") {
		t.Errorf("the cluster's folder: got %v", err)
	}
}

// After the loss of a disk, the kept key must not take over a new folder's unused mark.
func TestAKeyPutIntoAnothersFolderIsRefused(t *testing.T) {
	old, dir := secondFolder(t), t.TempDir()
	made, err := Keygen(dir, card.Details{Name: "a", Org: "a", PeerAddress: "a:1", ClientAddress: "a:2"}, "")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(old, "..", ClusterFile), filepath.Join(dir, ClusterFile)); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(dir); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(old, keyFile), made.KeyFile); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), "delete signing.mark") {
		t.Errorf("got %v", err)
	}
	if err := os.Remove(filepath.Join(dir, store.MarkFile)); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(made.CardFile); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(dir); err != nil {
		t.Errorf("after what it advises: %v", err)
	}
}

func TestTheSettingsInCommentsAreTheDefaults(t *testing.T) {
	text := regexp.MustCompile(`(?m)^# (\w+ = )`).ReplaceAll(settingsText(defaults.Cluster, Addresses{Peer: "p:1", Client: "c:2"}), []byte("$1"))
	want := defaults
	want.PeerListen, want.ClientListen = "p:1", "c:2"
	want.PeerAddresses = map[string]string{"partner": "127.0.0.1:7400"}
	if got, err := parseSettings(text); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err := parseSettings([]byte("\ufeffhold_window = '2m'\r\n"))
	if err != nil || got.HoldWindow != chain.Duration(2*time.Minute) {
		t.Errorf("as saved on Windows: got %+v, %v", got, err)
	}
}

func TestBadFilesAreNamedAndExplained(t *testing.T) {
	agentKey, otherKey := string(keyfile.Encode(keyfile.Agent, [32]byte{})), string(keyfile.Encode(keyfile.Validator, [32]byte{}))
	for _, test := range []struct{ file, text, want string }{
		{settingsFile, "\ntimeout = \"1s\"", `line 2: unknown key "timeout"`},
		{settingsFile, "\n\ncluster = cluster.json", "line 3"},
		{settingsFile, `http_listen = "7350"`, "HOST:PORT"},
		{settingsFile, "version = 2", "format version 2"},
		{settingsFile, "version = 2\nnew_key = 1", "format version 2"},
		{settingsFile, "timeout_min = 300", "unit"},
		{settingsFile, `hold_window = "90"`, "missing unit"},
		{settingsFile, `hold_window = "-1s"`, "at least 10ms"},
		{settingsFile, `timeout_min = "1m"`, "raise timeout_max"},
		{settingsFile, `timeout_max = "2000000h"`, "at most 24h"},
		{settingsFile, `cluster = "missing.json"`, "missing.json"},
		{settingsFile, `cluster = "validator.key"`, "not a cluster file"},
		{keyFile, "", "not a key file"},
		{keyFile, agentKey, `one of kind "validator" is needed`},
		{"validator-2.key", agentKey, `one of kind "validator" is needed`},
		{settingsFile, "[peer_addresses]\nnode0 = 'tunnel'", `"tunnel" of "node0" is not HOST:PORT`},
		{keyFile, strings.Replace(otherKey, "00", "", 1), "31 bytes"},
		{keyFile, strings.Replace(otherKey, "00", "0g", 1), "hex digits"},
		{keyFile, strings.Replace(otherKey, "{", `{"seed": "",`, 1), "repeated"},
	} {
		dir := secondFolder(t)
		if err := os.WriteFile(filepath.Join(dir, test.file), []byte(test.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), test.want) || !strings.Contains(err.Error(), test.file) {
			t.Errorf("%s with %q: got %v, want %s", test.file, test.text, err, test.want)
		}
	}
}

func TestNoErrorQuotesASecret(t *testing.T) {
	text := keyfile.Encode(keyfile.Agent, [32]byte(bytes.Repeat([]byte{0xab}, 32)))
	if _, err := keyfile.Parse(bytes.Replace(text, []byte(`ab"`), []byte(`a"`), 1), keyfile.Agent); err == nil || strings.Contains(err.Error(), "abab") {
		t.Errorf("got %v", err)
	}
}

func FuzzFiles(f *testing.F) {
	c := chaintest.Model(4)
	b := c.Child(c.Genesis(), 1)
	rival := chaintest.Rival(b)
	dossier, err := json.Marshal(equivocation.NewDossier(chain.Lineage{{Next: c.File}},
		[]*equivocation.Evidence{{A: c.Sign(3, b.Statement(qc.Vote)), B: c.Sign(3, rival.Statement(qc.Vote))}},
		&equivocation.Fork{A: c.QC(b), B: c.QC(rival)}))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(dossier)
	f.Add(settingsText(defaults.Cluster, Addresses{}))
	f.Add([]byte("timeout_min = '1s'\ntimeout_max = \"1m\"\n"))
	f.Add(keyfile.Encode(keyfile.Agent, [32]byte{1}))
	for _, item := range []string{`{}`, `0`, `null`, `{"view":0}`} {
		f.Add([]byte(`{"version":1,"evidence":[` + strings.Repeat(item+",", 5000) + item + `]}`))
	}
	f.Add([]byte("a=[" + strings.Repeat("0,", 2000) + "]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzztest.BoundTextAllocation(t, data, func() { _, _ = parseSettings(data) })
		fuzztest.BoundTextAllocation(t, data, func() { _, _ = keyfile.Parse(data, keyfile.Agent) })
		fuzztest.BoundTextAllocation(t, data, func() { _, _ = equivocation.ParseDossier(data) })
		if s, err := parseSettings(data); err == nil && (s.TimeoutMin <= 0 || s.TimeoutMax < s.TimeoutMin || s.HoldWindow <= 0) {
			t.Errorf("accepted %+v", s)
		}
		if seed, err := keyfile.Parse(data, keyfile.Agent); err == nil {
			if again, err := keyfile.Parse(keyfile.Encode(keyfile.Agent, seed), keyfile.Agent); err != nil || again != seed {
				t.Errorf("the key does not survive being written: %v", err)
			}
		}
		if d, err := equivocation.ParseDossier(data); err == nil && d.Verify(chain.Lineage{{Next: c.File}}, c.Set) == nil {
			for _, charge := range d.Evidence {
				if charge.Culprit != "node3" {
					t.Errorf("%q was convicted", charge.Culprit)
				}
			}
		}
	})
}
