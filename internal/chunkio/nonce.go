package chunkio

import (
	"crypto/rand"
	"slices"
)

// A NonceAdder puts random bytes in a stored chunk, where decoders ignore them, so that it equals
// no other. It takes over the chunk, even if it fails, and may overwrite its spare capacity.
type NonceAdder func(Encoded) (Encoded, error)

const nonceSize = 8

// NewNonce returns new random bytes.
func NewNonce() []byte {
	nonce := make([]byte, nonceSize)
	rand.Read(nonce)
	return nonce
}

// AddNonce is a [NonceAdder] that leaves the nonce as unused space after the last inner chunk.
// That moves no inner chunk, so the shard may borrow a [ShardWriter]'s memory.
func (s *Shard) AddNonce(shard Encoded) (Encoded, error) {
	shard.Bytes = slices.Insert(shard.Bytes, len(shard.Bytes)+s.IndexOffset(), NewNonce()...)
	return shard, nil
}
