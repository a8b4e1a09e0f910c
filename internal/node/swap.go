package node

import (
	"bytes"
	"context"
	"crypto/rand"
	"slices"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// SwapDocument replaces a JSON document by what f makes of it, with a compare-and-swap. f is
// given nil for an absent document, and returns nil to leave it as it is.
func SwapDocument(ctx context.Context, st *blobstore.Store, key string, f func(old []byte) ([]byte, error)) error {
	return st.Update(ctx, key, jsondoc.MaxBytes, func(old []byte, exists bool) (blobstore.Change, error) {
		data, err := f(present(old, exists))
		if err != nil || data == nil {
			return blobstore.Change{Skip: true}, err
		}
		return blobstore.Change{Data: withNonce(st, data), NeverRepeats: true}, nil
	})
}

// withNonce returns a document as it is to be stored. Where versions repeat, it ends in 64 random
// bits as spaces and tabs, which JSON allows after a value.
func withNonce(st *blobstore.Store, document []byte) []byte {
	if !st.RepeatsVersions() {
		return document
	}
	nonce := make([]byte, 64)
	rand.Read(nonce)
	for i, b := range nonce {
		nonce[i] = " \t"[b&1]
	}
	return slices.Concat(document, nonce)
}

// sameText reports whether two documents have the same bytes, but for their nonces.
func sameText(a, b []byte) bool {
	return bytes.Equal(bytes.TrimRight(a, " \t"), bytes.TrimRight(b, " \t"))
}
