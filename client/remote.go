package client

import (
	"bytes"
	"context"
	"crypto/ed25519"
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
	const connectTimeout = 5 * time.Second
	t := &http.Transport{
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(life, network, address)
			if err != nil {
				return nil, err
			}
			return &ownedConn{conn, context.AfterFunc(life, func() { conn.Close() })}, nil
		},
		TLSClientConfig: tlsConfig, TLSHandshakeTimeout: connectTimeout,
		MaxConnsPerHost: 1, MaxResponseHeaderBytes: complaintBytes, DisableCompression: true,
		Protocols: new(http.Protocols),
		HTTP2:     &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second},
	}
	t.Protocols.SetHTTP2(true)
	return &remote{"https://" + v.ClientAddress, t, limits.AnswerBytes + proofBytes}, nil
}

// ownedConn closes with its client. An http.Transport closes only the connections that are idle.
type ownedConn struct {
	net.Conn
	release func() bool
}

func (c *ownedConn) Close() error {
	c.release()
	return c.Conn.Close()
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
