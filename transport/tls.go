package transport

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"
)

// ErrWrongPeer means that the other end does not hold an expected key.
var ErrWrongPeer = errors.New("the other end has the wrong key")

// ServerTLS returns a configuration that serves as key and accepts only clients
// whose key admit approves. A client that offers ALPN protocols must share one.
//
// Every connection makes a full handshake, so admit sees them all. It is called
// concurrently, and before the client has proved that it holds the key: it
// should answer the question and record nothing.
func ServerTLS(key ed25519.PrivateKey, admit func(ed25519.PublicKey) bool, protocols ...string) (*tls.Config, error) {
	if admit == nil {
		return nil, errors.New("admit is nil: pass a function that says which keys may connect")
	}
	return pinnedTLS(key, protocols, func(client ed25519.PublicKey) error {
		if !admit(client) {
			return fmt.Errorf("%w: %x is not admitted", ErrWrongPeer, client)
		}
		return nil
	})
}

// ClientTLS returns a configuration that connects as key, and fails with an
// error that wraps [ErrWrongPeer] unless the other end holds server.
//
// In TLS 1.3 the client finishes first, so it learns that it was not admitted
// from its first read and not from the handshake.
func ClientTLS(key ed25519.PrivateKey, server ed25519.PublicKey, protocols ...string) (*tls.Config, error) {
	if len(server) != ed25519.PublicKeySize {
		return nil, fmt.Errorf("the server's key has %d bytes, want %d", len(server), ed25519.PublicKeySize)
	}
	want := slices.Clone(server)
	return pinnedTLS(key, protocols, func(got ed25519.PublicKey) error {
		if !want.Equal(got) {
			return fmt.Errorf("%w: it has %x, want %x: check its address and key in the cluster file", ErrWrongPeer, got, want)
		}
		return nil
	})
}

// PeerKey returns the other end's key, or nil if it showed no Ed25519 key.
func PeerKey(state tls.ConnectionState) ed25519.PublicKey {
	if len(state.PeerCertificates) == 0 {
		return nil
	}
	key, _ := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey)
	return key
}

func pinnedTLS(key ed25519.PrivateKey, protocols []string, check func(ed25519.PublicKey) error) (*tls.Config, error) {
	certificate, err := selfSigned(key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{certificate},
		NextProtos:                  slices.Clone(protocols),
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		// These two turn off only the checks of chain, name and date.
		// The handshake still proves that the peer holds the key.
		ClientAuth:         tls.RequireAnyClientCert,
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			peer := PeerKey(state)
			if peer == nil {
				return fmt.Errorf("%w: it is not an Ed25519 key", ErrWrongPeer)
			}
			return check(peer)
		},
	}, nil
}

func selfSigned(key ed25519.PrivateKey) (tls.Certificate, error) {
	if len(key) != ed25519.PrivateKeySize {
		return tls.Certificate{}, fmt.Errorf("the private key has %d bytes, want %d", len(key), ed25519.PrivateKeySize)
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
	}
	template.Subject.CommonName = "hotgraph"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("make a self-signed certificate: %w", err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}
