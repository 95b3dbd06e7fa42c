package home

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hotgraph/hotgraph/chain"
)

func TestAdoptKeepsOtherSettingsAndTheSharedFile(t *testing.T) {
	for _, text := range []string{
		"hold_window = '2m'\n[peer_addresses]\ncluster0 = 'h:1'\n",
		"\ufeff# cluster = 'no'\r\n 'cluster'=\"../cluster.json\" # shared\r\nhold_window = '2m'\r\n",
	} {
		dir := secondFolder(t)
		if err := os.WriteFile(filepath.Join(dir, settingsFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		v, err := Load(dir)
		if err != nil {
			t.Fatal(err)
		}
		next := *v.Cluster
		next.ID[0]++
		if err := v.Adopt(&next); err != nil {
			t.Fatal(err)
		}
		if got, err := Load(dir); err != nil || got.Cluster.ID != next.ID || got.HoldWindow != chain.Duration(2*time.Minute) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
		if other, err := Load(filepath.Join(dir, "..", "node0")); err != nil || other.Cluster.ID != v.Cluster.ID {
			t.Errorf("the neighbour has %+v, %v", other, err)
		}
	}
}

func TestMonitoringPortsAreOnLoopbackAndInRange(t *testing.T) {
	for n := 1; n <= ports/2; n++ {
		addresses, _ := Loopback(n, 7300)
		taken := map[int]bool{}
		for _, a := range addresses {
			for _, address := range []string{a.Peer, a.Client, a.Monitor} {
				_, port, ok := SplitAddress(address)
				if ok && (taken[port] || port < 7300 || port > 7399) || !ok && n <= 25 {
					t.Fatalf("%d validators: %+v", n, a)
				}
				taken[port] = true
			}
		}
	}
	for _, want := range []Addresses{
		{"acme.example:7300", "acme.example:7301", "127.0.0.1:7350"}, {"127.0.0.2:7300", "127.0.0.2:7350", "127.0.0.2:7351"}, {"h:65500", "h:65501", ""},
	} {
		if got := (Addresses{Peer: want.Peer, Client: want.Client}).withMonitor(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
