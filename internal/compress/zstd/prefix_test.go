package zstd

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestPrefixAgreesWithTheContent(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	plain := make([]byte, 5*maxBlockSize+777)
	for i := range plain {
		plain[i] = []byte{byte(i / 50), 0, byte(rng.Uint32()), byte(rng.IntN(4))}[i/maxBlockSize%4]
	}
	for _, single := range []bool{false, true} {
		for _, checksum := range []bool{false, true} {
			writer, err := zstd.NewWriter(nil, zstd.WithSingleSegment(single), zstd.WithEncoderCRC(checksum))
			if err != nil {
				t.Fatal(err)
			}
			frame := writer.EncodeAll(plain, nil)
			for _, n := range []int{1, 777, 778, maxBlockSize, 2*maxBlockSize + 1, 4*maxBlockSize + 777, 4*maxBlockSize + 778, len(plain)} {
				dst := make([]byte, len(plain))
				stopped := DecodePrefix(dst, frame, n)
				if stopped != (!checksum && len(plain)-n >= maxBlockSize) || stopped && !bytes.Equal(dst[:n], plain[:n]) {
					t.Fatalf("single segment %t, checksum %t, %d bytes: stopped %t", single, checksum, n, stopped)
				}
			}
			dst := make([]byte, len(plain)+1)
			if DecodePrefix(dst, frame, 1) || DecodePrefix(dst[1:], frame[:len(frame)-1], 1) || DecodePrefix(dst[1:], append(frame, 0), 1) {
				t.Fatal("a frame of the wrong size, a cut one or one with a stray byte was accepted")
			}
		}
	}
}
