package server

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/fuzztest"
	"github.com/hotgraph/hotgraph/internal/rpc"
)

// onlyAgent makes "agent" the one agent, and "member" the one member.
func onlyAgent(c *Config) {
	c.Member = func(key ed25519.PublicKey) bool { return key.Equal(public("member")) }
	c.Backend = func(key ed25519.PublicKey) client.Backend {
		if key.Equal(public("agent")) {
			return echo{}
		}
		return nil
	}
}

// handovers returns n unsigned ones, each of which takes at least size bytes.
func handovers(n, size int) (all []*chain.Handover) {
	for i := range n {
		all = append(all, &chain.Handover{Next: &chain.Cluster{Epoch: uint64(i + 2), Machine: strings.Repeat("m", size)}})
	}
	return all
}

func TestHandoversComeInPagesForAgentsAndMembers(t *testing.T) {
	for _, test := range []struct{ count, size, pages int }{{0, 0, 0}, {130, 0, 3}, {3, chain.MaxHandoverBytes - 400, 2}} {
		all := handovers(test.count, test.size)
		f := serve(t, nil, onlyAgent, func(c *Config) { c.Epochs = func(after uint64) []*chain.Handover { return all[after-1:] } })
		address := f.listener.Addr().String()
		for _, caller := range []string{"agent", "member"} {
			after, pages := uint64(1), 0
			for ; ; pages++ {
				page, err := rpc.FetchEpochs(t.Context(), address, chaintest.AgentKey(caller), after)
				if err != nil {
					t.Fatal(err)
				}
				if len(page) == 0 {
					break
				}
				after += uint64(len(page))
				if got := page[len(page)-1].Next.Epoch; got != after {
					t.Fatalf("a page ends at epoch %d, not %d", got, after)
				}
			}
			if pages != test.pages || after != uint64(test.count+1) {
				t.Errorf("%+v: %s got to epoch %d in %d pages", test, caller, after, pages)
			}
		}
		if _, err := rpc.FetchEpochs(t.Context(), address, chaintest.AgentKey("stranger"), 1); !errors.Is(err, rpc.ErrUnregistered) {
			t.Errorf("a stranger: got %v", err)
		}
	}
}

// Even a key that was fenced long ago may ask for handovers.
func TestAPageOfHandoversIsPaidForBeforeItIsMade(t *testing.T) {
	var f *fixture
	held, made := make(chan int64, 1), make(chan struct{})
	f = serve(t, nil, onlyAgent, func(c *Config) {
		c.Epochs = func(uint64) []*chain.Handover {
			<-made
			f.mu.Lock()
			defer f.mu.Unlock()
			held <- f.inFlight[string(public("member"))]
			return handovers(1, chain.MaxHandoverBytes-400)
		}
	})
	close(made)
	if _, err := rpc.FetchEpochs(t.Context(), f.listener.Addr().String(), chaintest.AgentKey("member"), 1); err != nil {
		t.Fatal(err)
	}
	if bytes := <-held; bytes < chain.MaxHandoverBytes {
		t.Errorf("the caller was charged %d bytes", bytes)
	}
}

func TestEachCallerGetsOnlyWhatIsItsOwn(t *testing.T) {
	f := serve(t, nil, onlyAgent)
	for _, test := range []struct{ caller, method, path, want string }{
		{"member", "POST", rpc.PathRequest, "403"},
		{"member", "POST", rpc.PathRead, "403"},
		{"member", "POST", rpc.PathReissue, "403"},
		{"member", "GET", rpc.PathStatus, "403"},
		{"member", "GET", rpc.PathEvidence, "403"},
		{"member", "GET", rpc.PathBackup, "403"},
		{"agent", "GET", rpc.PathBackup, "403"},
		{"server", "POST", rpc.PathRead, "403"},
		{"agent", "GET", rpc.PathEpochs + "?after=-1", "400"},
		{"agent", "POST", rpc.PathReissue, "400 rejected: receipt is malformed"},
	} {
		if got := call(t.Context(), f.link(test.caller), test.method, site+test.path, 0, nil); !strings.HasPrefix(got, test.want) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestABackupIsWholeOrAnError(t *testing.T) {
	content := bytes.Repeat([]byte("state"), 2<<20)
	outcomes := make(chan error, 1)
	f := serve(t, nil, onlyAgent, func(c *Config) {
		c.Backup = func(w io.Writer) error {
			_, err := w.Write(content)
			return errors.Join(err, <-outcomes)
		}
	})
	fetch := func(keys ...string) (got bytes.Buffer, err error) {
		var secrets []ed25519.PrivateKey
		for _, name := range keys {
			secrets = append(secrets, chaintest.AgentKey(name))
		}
		err = rpc.FetchBackup(t.Context(), &got, f.listener.Addr().String(), secrets...)
		return got, err
	}
	outcomes <- nil
	if got, err := fetch("server", "next"); err != nil || !bytes.Equal(got.Bytes(), content) {
		t.Errorf("during a re-key: %d bytes, %v", got.Len(), err)
	}
	if err := f.SetKey(chaintest.AgentKey("next")); err != nil {
		t.Fatal(err)
	}
	if got, err := fetch("server"); !errors.Is(err, rpc.ErrWrongCluster) || got.Len() > 0 {
		t.Errorf("with the replaced key: %d bytes, %v", got.Len(), err)
	}
	outcomes <- errors.New("the disk\nfailed" + strings.Repeat("é", 4000))
	if _, err := fetch("next"); err == nil || !strings.Contains(err.Error(), "the disk") {
		t.Errorf("cut short: got %v", err)
	}
}

func FuzzPagesOfHandovers(f *testing.F) {
	for _, n := range []int{0, 1, 64} {
		page, err := rpc.EncodeEpochs(handovers(n, 3))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		var decoded []*chain.Handover
		var err error
		fuzztest.BoundAllocation(t, page, func() { decoded, err = rpc.DecodeEpochs(page) })
		if again, _ := rpc.EncodeEpochs(decoded); err == nil && len(page) < chain.MaxHandoverBytes && !bytes.Equal(again, page) {
			t.Fatal("a page has two encodings")
		}
	})
}
