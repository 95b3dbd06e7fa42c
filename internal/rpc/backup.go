package rpc

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
)

// FetchBackup copies a backup of the running validator at address to w. keys are those
// of its folder, of which it serves under one. After an error, what w got is of no use.
func FetchBackup(ctx context.Context, w io.Writer, address string, keys ...ed25519.PrivateKey) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	for _, key := range slices.Backward(keys) {
		link, err := NewLink(ctx, address, key, key.Public().(ed25519.PublicKey))
		if err != nil {
			return err
		}
		if err := link.download(ctx, w, PathBackup); !errors.Is(err, ErrWrongCluster) {
			return err
		}
	}
	return &complaint{ErrWrongCluster, fmt.Sprintf("%s answers with a key that is not in this validator's folder", address)}
}

func (l *Link) download(ctx context.Context, w io.Writer, path string) error {
	response, err := l.open(ctx, http.MethodGet, path, plain(nil))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(w, response.Body); err != nil {
		return err
	}
	if outcome := response.Trailer.Get(TrailerOutcome); outcome != Complete {
		return fmt.Errorf("the validator did not send it all: %s", Printable(outcome))
	}
	return nil
}
