package rpc

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/hotgraph/hotgraph/transport"
)

// ComplaintBytes is the most that is read of a validator's reason for giving no answer.
const ComplaintBytes = 2 << 10

const connectTimeout = 10 * time.Second

// A Link leads to one client port. It connects when it is used, follows no redirect and uses no proxy.
type Link struct {
	url       string
	transport *http.Transport
}

// NewLink returns a link to the holder of server, whose connections close when life ends.
func NewLink(life context.Context, address string, key ed25519.PrivateKey, server ed25519.PublicKey) (*Link, error) {
	config, err := transport.ClientTLS(key, server, "h2")
	if err != nil {
		return nil, err
	}
	return newLink(life, address, config), nil
}

func newLink(life context.Context, address string, config *tls.Config) *Link {
	t := &http.Transport{
		DialTLSContext:  func(context.Context, string, string) (net.Conn, error) { return connect(life, address, config) },
		MaxConnsPerHost: 1, MaxResponseHeaderBytes: ComplaintBytes, DisableCompression: true,
		Protocols: new(http.Protocols),
		HTTP2:     &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 10 * time.Second},
	}
	t.Protocols.SetUnencryptedHTTP2(true) // the TLS is connect's, where the transport cannot see it
	return &Link{"https://" + address, t}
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

// Exchange makes one round trip, and reads an answer of at most limit bytes.
func (l *Link) Exchange(ctx context.Context, method, path string, body []byte, limit int) ([]byte, error) {
	return l.Send(ctx, method, path, plain(body), limit)
}

// A Body can be read any number of times, since a call is repeated if its connection turns out to have been closed.
type Body interface {
	Size() int
	Reader() io.Reader
}

type plain []byte

func (p plain) Size() int         { return len(p) }
func (p plain) Reader() io.Reader { return bytes.NewReader(p) }

// Send is [Link.Exchange] for a body that is not in one piece.
func (l *Link) Send(ctx context.Context, method, path string, body Body, limit int) ([]byte, error) {
	response, err := l.open(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.ContentLength < 0 || response.ContentLength > int64(limit) {
		return nil, fmt.Errorf("its answer is not within the limit of %d bytes", limit)
	}
	answer := make([]byte, response.ContentLength)
	_, err = io.ReadFull(response.Body, answer)
	return answer, err
}

// open returns a response that is no complaint.
func (l *Link) open(ctx context.Context, method, path string, body Body) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, l.url+path, body.Reader())
	if err != nil {
		return nil, err
	}
	if request.ContentLength = int64(body.Size()); request.ContentLength > 0 {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(body.Reader()), nil }
	}
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		return nil, connectionError(err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(response.Body, ComplaintBytes)) // any part of it is of use
		return nil, &complaint{Kind(response.StatusCode), Printable(strings.TrimSpace(string(text)))}
	}
	return response, nil
}

func connectionError(err error) error {
	if errors.Is(err, transport.ErrWrongPeer) {
		return ErrWrongCluster
	}
	// crypto/tls has no type for an alert that the other end sent.
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" && strings.Contains(op.Error(), "bad certificate") {
		return ErrUnregistered
	}
	return &complaint{ErrUnavailable, Printable(err.Error())}
}

// A complaint is an error of a known kind, in another's words.
type complaint struct {
	kind error
	text string
}

func (c *complaint) Error() string { return c.text }
func (c *complaint) Unwrap() error { return c.kind }

// Printable keeps a validator's words from steering a terminal or forging a log line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
