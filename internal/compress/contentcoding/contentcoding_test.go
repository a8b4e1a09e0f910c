package contentcoding

import (
	"bytes"
	"compress/gzip"
	"errors"
	"math"
	"runtime"
	"testing"

	"github.com/gozarr/gozarr"
)

func pack(data []byte) []byte {
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	_, _ = z.Write(data)
	_ = z.Close()
	return packed.Bytes()
}

func TestOf(t *testing.T) {
	for header, want := range map[string]string{
		"": "", "identity": "", "aws-chunked": "", "GZIP": "gzip", "x-gzip": "gzip", "gzip, aws-chunked": "gzip", "br,gzip": "br, gzip",
	} {
		if got := Of(header); got != want {
			t.Errorf("%q: got %q, want %q", header, got, want)
		}
	}
}

func TestContentOverTheLimitIsNeitherHeldNorFollowedToItsEnd(t *testing.T) {
	const limit = 16 << 20
	zeros := pack(make([]byte, 1<<20))
	// Its inner layer holds 20 GiB, and then turns out not to be gzip.
	stored := append(bytes.Repeat(pack(bytes.Repeat(zeros, 1<<10)), 20), pack([]byte("no gzip at all"))...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err := (&Request{OwnLayers: 1}).Undo(stored, limit)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, gozarr.ErrTooLarge) || allocated > limit {
		t.Errorf("got %v, after allocating %d bytes", err, allocated)
	}
}

func FuzzUndo(f *testing.F) {
	f.Add([]byte("a chunk"))
	f.Add([]byte("\x1f\x8b\x08 only begins like gzip"))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		if Of(Of(string(data))) != Of(string(data)) {
			t.Errorf("the codings of %q are not in their plainest form", data)
		}
		if _, valid := measure(data, 1, math.MaxInt64); valid {
			return
		}
		once, shard := pack(data), append(pack(data), "an index"...)
		for _, c := range []struct {
			ownLayers    int
			stored, want []byte
		}{{0, data, data}, {0, once, data}, {0, shard, shard}, {0, pack(shard), shard}, {1, once, once}, {1, pack(once), once}} {
			r := &Request{OwnLayers: c.ownLayers}
			for _, limit := range []int64{int64(len(c.want)), math.MaxInt64} {
				if got, _, err := r.Undo(c.stored, limit); err != nil || !bytes.Equal(got, c.want) || int64(len(c.stored)) > Bound(limit) {
					t.Errorf("%q: got %q, %v; want %q", c.stored, got, err, c.want)
				}
			}
			if _, _, err := r.Undo(c.stored, int64(len(c.want))-1); !errors.Is(err, gozarr.ErrTooLarge) {
				t.Errorf("%q over its limit: %v", c.stored, err)
			}
		}
	})
}
