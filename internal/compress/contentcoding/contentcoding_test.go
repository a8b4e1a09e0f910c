package contentcoding

import (
	"bytes"
	"compress/gzip"
	"errors"
	"math"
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

func FuzzUndo(f *testing.F) {
	f.Add([]byte("a chunk"))
	f.Add([]byte("\x1f\x8b\x08 only begins like gzip"))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, data []byte) {
		if Of(Of(string(data))) != Of(string(data)) {
			t.Errorf("the codings of %q are not in their plainest form", data)
		}
		if isGzip(bytes.NewReader(data), false) {
			return
		}
		once, shard := pack(data), append(pack(data), "an index"...)
		for _, c := range []struct {
			ownGzip      bool
			stored, want []byte
		}{{false, data, data}, {false, once, data}, {false, shard, shard}, {false, pack(shard), shard}, {true, once, once}, {true, pack(once), once}} {
			r := &Request{OwnGzip: c.ownGzip}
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
