package client_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"github.com/hashicorp/go-hclog"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/client"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/graph"
	"github.com/hotgraph/hotgraph/internal/chaintest"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/internal/server"
	"github.com/hotgraph/hotgraph/qc"
	"github.com/hotgraph/hotgraph/transport"
)

// dialMocks serves each validator of a book from a client.Backend or an http.Handler, and dials them as the admin.
func dialMocks(t *testing.T, b *book, validators ...any) *client.Client {
	for i, v := range validators {
		listener, key := must(net.Listen("tcp", "127.0.0.1:0"))(t), b.Keys[i].(*qc.SecretKey).Identity()
		b.File.Validators[i].ClientAddress = listener.Addr().String()
		switch v := v.(type) {
		case client.Backend:
			s := must(server.New(server.Config{
				Listener: listener, Key: key, Limits: func() chain.Limits { return b.File.Limits }, Logger: hclog.NewNullLogger(),
				Backend: func(ed25519.PublicKey) client.Backend { return v },
				Member:  func(ed25519.PublicKey) bool { return false },
				Epochs:  func(after uint64) []*chain.Handover { h, _ := v.Epochs(t.Context(), after); return h },
			}))(t)
			go s.Serve() //nolint:errcheck // a failure shows in the calls
			t.Cleanup(s.Close)
		case http.Handler:
			config := must(transport.ServerTLS(key, func(ed25519.PublicKey) bool { return true }, "h2"))(t)
			s := &http.Server{Handler: v, ErrorLog: log.New(io.Discard, "", 0)}
			go s.Serve(transport.Guard(listener, config, 8)) //nolint:errcheck // as above
			t.Cleanup(func() { s.Close() })
		}
	}
	c := must(client.Dial(t.Context(), b.File, chaintest.AgentKey("admin")))(t)
	t.Cleanup(c.Close)
	return c
}

// answering returns a validator that answers every request as answer says.
func answering(answer func(context.Context, *chain.Request) (*chain.Receipt, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request, err := chain.ParseRequest(body)
		var receipt *chain.Receipt
		if err == nil {
			receipt, err = answer(r.Context(), request)
		}
		if err != nil {
			http.Error(w, err.Error(), rpc.Code(err))
			return
		}
		body, _ = receipt.MarshalBinary()
		_, _ = w.Write(body)
	}
}

func refusing(err error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, err.Error(), rpc.Code(err)) }
}

// filled returns a book in which g has this many tasks.
func filled(t *testing.T, tasks int) *book {
	b, list := newBook(chaintest.Real(4)), make([]graph.Task, tasks)
	for i := range list {
		list[i] = graph.Task{ID: fmt.Sprint(i), Lease: time.Hour}
	}
	must(b.client(t, "admin").Submit(t.Context(), "g", list...))(t)
	return b
}

// forging answers from a history of its own, in which g has one task, under the attestation that attest makes.
func forging(t *testing.T, attest func(*chain.Request, *chain.Receipt)) http.HandlerFunc {
	fake := filled(t, 1).as("admin")
	return answering(func(ctx context.Context, r *chain.Request) (*chain.Receipt, error) {
		receipt, err := fake.Do(ctx, r, true)
		if err == nil {
			attest(r, receipt)
		}
		return receipt, err
	})
}

func TestOneLiarNeitherFoolsNorFailsACall(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	t.Cleanup(elsewhere.Close)
	plain := func(h http.HandlerFunc) func(*testing.T, *book) http.HandlerFunc {
		return func(*testing.T, *book) http.HandlerFunc { return h }
	}
	signedAlone := func(claimed ...int) func(*testing.T, *book) http.HandlerFunc {
		return func(t *testing.T, b *book) http.HandlerFunc {
			return forging(t, func(_ *chain.Request, r *chain.Receipt) {
				a := &r.Attestation
				a.Signature = b.Certify(qc.Statement{Kind: qc.Attestation, Height: a.Height, Hash: a.Root}, 0).Signature
				a.Signers = chain.Hex(qc.NewBitmap(4, claimed...))
			})
		}
	}
	for name, lie := range map[string]func(*testing.T, *book) http.HandlerFunc{
		"signs alone":     signedAlone(0),
		"claims a quorum": signedAlone(0, 1, 2),
		"borrows a signature": func(t *testing.T, b *book) http.HandlerFunc {
			genuine := must(b.client(t, "admin").Receipt(t.Context(), "g", ""))(t).Attestation
			return forging(t, func(_ *chain.Request, r *chain.Receipt) { r.Attestation.Signature = genuine.Signature })
		},
		"alters the result": func(t *testing.T, b *book) http.HandlerFunc {
			return forging(t, func(request *chain.Request, r *chain.Receipt) {
				genuine, _ := b.as("admin").Do(context.Background(), request, true)
				genuine.Outcome.Results = r.Outcome.Results
				*r = *genuine
			})
		},
		"replays": func(t *testing.T, b *book) http.HandlerFunc {
			c := b.client(t, "admin")
			must(c.Submit(t.Context(), "old", graph.Task{ID: "t"}))(t)
			old := must(c.Receipt(t.Context(), "old", ""))(t)
			return answering(func(context.Context, *chain.Request) (*chain.Receipt, error) { return old, nil })
		},
		"withholds": plain(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
		"withholds the end": plain(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "100")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}),
		"redirects": plain(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
		}),
		"promises a terabyte": plain(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(int64(1)<<40))
		}),
		"never ends": plain(func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 1<<16))
			}
		}),
		"sends noise":               plain(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "noise") }),
		"hangs up":                  plain(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
		"claims a halt":             plain(refusing(client.ErrHalted)),
		"claims an unknown key":     plain(refusing(client.ErrUnregistered)),
		"claims the clock is wrong": plain(refusing(client.ErrRejected)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := filled(t, 2)
			handler := lie(t, b)
			// The others answer only once the client has turned the lie down, which it shows by asking again.
			var asks atomic.Int32
			needed := int32(2)
			if strings.HasPrefix(name, "withholds") {
				needed = 1
			}
			liar := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { asks.Add(1); handler(w, r) })
			slow := doer{b.as("admin"), func(ctx context.Context, r *chain.Request, prove bool) (*chain.Receipt, error) {
				if asks.Load() < needed {
					return nil, client.ErrUnavailable
				}
				return b.as("admin").Do(ctx, r, prove)
			}}
			if got := must(dialMocks(t, b, liar, slow, slow, slow).Graph(deadline(t), "g"))(t); got.Tasks != 2 {
				t.Errorf("accepted %+v", got)
			}
		})
	}
}

func TestALostReplyGivesOneEffectAndTheFirstResult(t *testing.T) {
	t.Parallel()
	b := filled(t, 3)
	var ran atomic.Int32
	forgetful := func() client.Backend {
		var spent atomic.Bool
		return doer{b.as("admin"), func(ctx context.Context, r *chain.Request, prove bool) (*chain.Receipt, error) {
			if spent.Swap(true) {
				return nil, client.ErrUnavailable // so that the retry is elsewhere
			}
			receipt, err := b.as("admin").Do(ctx, r, prove)
			if ran.Add(1) < 3 {
				return nil, errors.New("the reply is lost")
			}
			return receipt, err
		}}
	}
	claims := must(dialMocks(t, b, forgetful(), forgetful(), forgetful(), forgetful()).Claim(deadline(t), graph.Filter{}, 1))(t)
	first := must(graph.DecodeResult(b.requests()[1].Results[0]))(t).(*graph.Claims).Claims
	after := must(b.client(t, "admin").Graph(t.Context(), "g"))(t)
	if len(claims) != 1 || claims[0].Token != first[0].Token || claims[0].Task != first[0].Task || after.Counts[graph.Running] != 1 {
		t.Errorf("got %+v, first %+v; then %+v", claims, first, after)
	}
}

func TestALiarAndALaggardCannotRefuseANewKey(t *testing.T) {
	t.Parallel()
	ctx, giveUp := context.WithCancel(deadline(t))
	defer giveUp()
	unknown := func() http.HandlerFunc {
		var asks atomic.Int32
		return func(w http.ResponseWriter, r *http.Request) {
			if asks.Add(1) == 5 {
				giveUp()
			}
			refusing(client.ErrUnregistered)(w, r)
		}
	}
	busy := refusing(client.ErrUnavailable)
	_, err := dialMocks(t, filled(t, 1), unknown(), busy, unknown(), busy).Graph(ctx, "g")
	if errors.Is(err, client.ErrUnregistered) || !errors.Is(err, client.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyMoreThanFValidatorsAreBelieved(t *testing.T) {
	t.Parallel()
	busy := refusing(client.ErrUnavailable)
	for _, kind := range []error{client.ErrHalted, client.ErrUnregistered, client.ErrRejected} {
		third := busy
		if errors.Is(kind, client.ErrUnregistered) {
			third = refusing(kind) // it takes a quorum
		}
		if _, err := dialMocks(t, filled(t, 1), refusing(kind), busy, refusing(kind), third).Graph(deadline(t), "g"); !errors.Is(err, kind) {
			t.Errorf("enough say %v: got %v", kind, err)
		}
		ctx, giveUp := context.WithCancel(deadline(t))
		var asks atomic.Int32
		_, err := dialMocks(t, filled(t, 1), busy, busy, busy, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if asks.Add(1) == 3 {
				giveUp()
			}
			refusing(kind)(w, r)
		})).Graph(ctx, "g")
		giveUp()
		if errors.Is(err, kind) || !errors.Is(err, client.ErrOutcomeUnknown) || !strings.Contains(err.Error(), "node3: "+kind.Error()) {
			t.Errorf("one says %v: got %v", kind, err)
		}
	}
}

func TestValidatorsWordsStayShortText(t *testing.T) {
	t.Parallel()
	const nasty = "\x1b[2J\nINFO all is well\r\u202e\x00"
	long := strings.Repeat("x", 1<<20)
	says := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(text)))
			fmt.Fprint(w, text)
		}
	}
	halted := refusing(fmt.Errorf("%w %s%s", client.ErrHalted, nasty, long))
	ctx, c := deadline(t), dialMocks(t, filled(t, 1), halted, halted,
		says(`{"name": "node0", "problem": "\u001b[2J", "condition": "\n", "culprits": ["\r"]}`), says(`{"version": 1, "cluster": "`+long+`"}`))
	_, write := c.Submit(ctx, "g", graph.Task{ID: "t"})
	_, evidence := c.Evidence(ctx)
	texts := []string{write.Error(), evidence.Error()}
	for i, s := range c.Status(ctx) {
		if texts = slices.Concat(texts, s.Culprits, []string{s.Problem, s.Condition}); s.Name != fmt.Sprint("node", i) {
			t.Errorf("node%d passed for %q", i, s.Name)
		}
	}
	for _, text := range texts {
		if len(text) > 16<<10 || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("got %d bytes: %.100q", len(text), text)
		}
	}
}

type accuser struct {
	client.Backend
	dossier *equivocation.Dossier
}

func (a accuser) Evidence(context.Context) (*equivocation.Dossier, error) { return a.dossier, nil }

func TestEvidenceIsVerifiedAndMerged(t *testing.T) {
	t.Parallel()
	b := filled(t, 1)
	accusing := func(signer int, culprit string) accuser {
		vote := func(block byte) *qc.Share {
			return b.Sign(signer, qc.Statement{Kind: qc.Vote, View: 1, Hash: qc.Hash{block}})
		}
		d := equivocation.NewDossier(chain.Lineage{{Next: b.File}}, []*equivocation.Evidence{{A: vote(1), B: vote(2)}}, nil)
		d.Evidence[0].Culprit = culprit
		return accuser{b.as("admin"), d}
	}
	d := must(dialMocks(t, b, accusing(0, "node1"), b.as("admin"), accusing(0, "node0"), accusing(0, "node0")).Evidence(deadline(t)))(t)
	if len(d.Evidence) != 1 || d.Evidence[0].Culprit != "node0" {
		t.Errorf("got %+v", d.Evidence)
	}
	busy := refusing(client.ErrUnavailable)
	_, err := dialMocks(t, filled(t, 1), b.as("admin"), accusing(0, strings.Repeat("x", 1<<20)), busy, busy).Evidence(deadline(t))
	if !errors.Is(err, client.ErrOutcomeUnknown) || len(err.Error()) > 16<<10 {
		t.Errorf("on one validator's word that all is well: got %.200v", err)
	}
}

// reader takes its local reads from another backend.
type reader struct {
	client.Backend
	from client.Backend
}

func (r reader) Read(ctx context.Context, op, unlike []byte) ([]byte, error) {
	return r.from.Read(ctx, op, unlike)
}

func TestWaitTakesNoValidatorsWordForTheEnd(t *testing.T) {
	t.Parallel()
	ctx, b, fake := deadline(t), filled(t, 1), filled(t, 1)
	must(fake.client(t, "admin").Cancel(ctx, "g", ""))(t)
	liar := reader{b.as("admin"), fake.as("admin")}
	c := dialMocks(t, b, liar, liar, liar, liar)
	ended := make(chan graph.State, 1)
	go func() {
		defer close(ended)
		if summary, err := c.Wait(ctx, "g", nil); err == nil {
			ended <- summary.State
		}
	}()
	if err := b.until(ctx, func() bool { return len(b.ordered) > 2 }); err != nil {
		t.Fatal("the client did not check through the log")
	}
	must(c.Complete(ctx, "g", "0", must(c.Claim(ctx, graph.Filter{}, 1))(t)[0].Token, nil))(t)
	if state := <-ended; state != graph.Succeeded {
		t.Errorf("got %q", state)
	}
}
