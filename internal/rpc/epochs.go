package rpc

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/http"

	"github.com/hotgraph/hotgraph/chain"
	"github.com/hotgraph/hotgraph/internal/wire"
	"github.com/hotgraph/hotgraph/transport"
)

// A page of handovers ends at pageEpochs, or with the one that takes it to pageBytes.
const (
	pageEpochs = 64
	pageBytes  = 1 << 20
)

// EpochsBytes is the most that a page of handovers takes, their lengths included.
const EpochsBytes = pageBytes + chain.MaxHandoverBytes + 16

// EncodeEpochs returns the first page of handovers.
func EncodeEpochs(handovers []*chain.Handover) ([]byte, error) {
	var page []byte
	count := 0
	for ; count < min(len(handovers), pageEpochs) && len(page) < pageBytes; count++ {
		encoded, err := handovers[count].MarshalBinary()
		if err != nil {
			return nil, err
		}
		page = wire.AppendBytes(page, encoded)
	}
	return append(wire.AppendInt(nil, count), page...), nil
}

// DecodeEpochs is the inverse of [EncodeEpochs].
func DecodeEpochs(page []byte) (handovers []*chain.Handover, err error) {
	if err := wire.Decode("page of handovers", page, func(r *wire.Reader) {
		for range r.Count(pageEpochs, 1) {
			h := new(chain.Handover)
			if err := h.UnmarshalBinary(r.Bytes()); err != nil {
				r.Failf("%v", err)
			}
			handovers = append(handovers, h)
		}
	}); err != nil {
		return nil, err
	}
	return handovers, nil
}

// FetchEpochs returns one page of the handovers that lead on from an epoch, unverified.
// Once they are verified, ask again from the last, until there are none.
//
// It takes any key from the server, whose own may have been replaced since that epoch:
// handovers prove themselves. So the connection carries nothing else, and is closed on return.
func FetchEpochs(ctx context.Context, address string, key ed25519.PrivateKey, after uint64) ([]*chain.Handover, error) {
	// The two ends' configurations differ only in whom they admit.
	config, err := transport.ServerTLS(key, func(ed25519.PublicKey) bool { return true }, "h2")
	if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	page, err := newLink(ctx, address, config).Exchange(ctx, http.MethodGet, fmt.Sprintf("%s?after=%d", PathEpochs, after), nil, EpochsBytes)
	if err != nil {
		return nil, err
	}
	return DecodeEpochs(page)
}
