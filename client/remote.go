package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/equivocation"
	"github.com/hotgraph/hotgraph/internal/rpc"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/transport"
)

// The most that is read of a validator's answers.
const (
	proofBytes     = 1 << 20 // of a receipt, beyond its results
	statusBytes    = 64 << 10
	evidenceBytes  = 64 << 20
	complaintBytes = 2 << 10
)

const connectTimeout = 10 * time.Second

// remote is a validator across the network. Nothing that it returns is trusted.
type remote struct {
	url         string
	transport   *http.Transport
	answerBytes int
}

// newRemote returns a backend whose connections close when life ends.
func newRemote(life context.Context, v chain.Validator, key ed25519.PrivateKey, limits chain.Limits) (*remote, error) {
	tlsConfig, err := transport.ClientTLS(key, ed25519.PublicKey(v.Key), "h2")
	if err != nil {
		return nil, fmt.Errorf("validator %q: %w", v.Name, err)
	}
	t := &http.Transport{
		DialTLSContext:  func(_ context.Context, _, address string) (net.Conn, error) { return connect(life, address, tlsConfig) },
		MaxConnsPerHost: 1, MaxResponseHeaderBytes: complaintBytes, DisableCompression: true,
		Protocols: new(http.Protocols),
		HTTP2:     &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second},
	}
	t.Protocols.SetUnencryptedHTTP2(true) // the TLS is connect's, where the transport cannot see it
	return &remote{"https://" + v.ClientAddress, t, limits.AnswerBytes + proofBytes}, nil
}

// connect returns a connection once the validator has spoken on it. In TLS 1.3 a refusal of
// our key comes after the handshake, and HTTP/2 would bury it under a failure of its own.
func connect(life context.Context, address string, config *tls.Config) (net.Conn, error) {
	deadline := time.Now().Add(connectTimeout)
	raw, err := (&net.Dialer{Deadline: deadline}).DialContext(life, "tcp", address)
	if err != nil {
		return nil, err
	}
	secure := tls.Client(raw, config)
	conn := &ownedConn{secure, bufio.NewReader(secure), context.AfterFunc(life, func() { raw.Close() })}
	if err = raw.SetDeadline(deadline); err == nil {
		_, err = conn.in.Peek(1)
	}
	if err = cmp.Or(err, raw.SetDeadline(time.Time{})); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// ownedConn closes with its client. An http.Transport closes only the connections that are idle.
type ownedConn struct {
	net.Conn // a *tls.Conn
	in       *bufio.Reader
	release  func() bool
}

func (c *ownedConn) Read(p []byte) (int, error) { return c.in.Read(p) }

// Close sends no alert, which could wait for a validator that does not read.
func (c *ownedConn) Close() error {
	c.release()
	return c.Conn.(*tls.Conn).NetConn().Close()
}

func (r *remote) Do(ctx context.Context, request *chain.Request, _ bool) (*chain.Receipt, error) {
	body, err := r.exchange(ctx, http.MethodPost, rpc.PathRequest, request.Bytes(), r.answerBytes)
	if err != nil {
		return nil, err
	}
	receipt := new(chain.Receipt)
	return receipt, receipt.UnmarshalBinary(body)
}

func (r *remote) Read(ctx context.Context, op, unlike []byte) ([]byte, error) {
	return r.exchange(ctx, http.MethodPost, rpc.PathRead, wire.AppendBytes(wire.AppendBytes(nil, op), unlike), r.answerBytes)
}

func (r *remote) Status(ctx context.Context) (*Status, error) {
	body, err := r.exchange(ctx, http.MethodGet, rpc.PathStatus, nil, statusBytes)
	if err != nil {
		return nil, err
	}
	status := new(Status)
	if err := json.Unmarshal(body, status); err != nil {
		return nil, fmt.Errorf("its status is malformed: %w", err)
	}
	status.Condition, status.Problem = printable(status.Condition), printable(status.Problem)
	for i, name := range status.Culprits {
		status.Culprits[i] = printable(name)
	}
	return status, nil
}

func (r *remote) Evidence(ctx context.Context) (*equivocation.Dossier, error) {
	body, err := r.exchange(ctx, http.MethodGet, rpc.PathEvidence, nil, evidenceBytes)
	if err != nil {
		return nil, err
	}
	return equivocation.ParseDossier(body)
}

// exchange makes one round trip. It follows no redirect and uses no proxy.
func (r *remote) exchange(ctx context.Context, method, path string, body []byte, limit int) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return nil, connectionError(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, complaintBytes)) // any part of it is of use
		return nil, &complaint{rpc.Kind(response.StatusCode), printable(strings.TrimSpace(string(text)))}
	}
	if response.ContentLength < 0 || response.ContentLength > int64(limit) {
		return nil, fmt.Errorf("its answer is not within the limit of %d bytes", limit)
	}
	answer := make([]byte, response.ContentLength)
	_, err = io.ReadFull(response.Body, answer)
	return answer, err
}

func connectionError(err error) error {
	if errors.Is(err, transport.ErrWrongPeer) {
		return ErrWrongCluster
	}
	// crypto/tls has no type for an alert that the other end sent.
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" && strings.Contains(op.Error(), "bad certificate") {
		return ErrUnregistered
	}
	return &complaint{ErrUnavailable, printable(err.Error())}
}

// A complaint is an error of a known kind, in another's words.
type complaint struct {
	kind error
	text string
}

func (c *complaint) Error() string { return c.text }
func (c *complaint) Unwrap() error { return c.kind }

// printable keeps a validator's words from steering a terminal or forging a log line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
