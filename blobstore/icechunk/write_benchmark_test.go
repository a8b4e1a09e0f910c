package icechunk_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/dtype"
)

// BenchmarkLargeWrite writes 256 MiB to local disk, as plain Zarr and as a commit.
func BenchmarkLargeWrite(b *testing.B) {
	values := make([]float32, 64<<20)
	for i := range values {
		values[i] = float32(i%4096) + float32(rand.N(256))/256
	}
	write := func(st *blobstore.Store, chunk int) {
		a, err := array.Create(b.Context(), st, "a", array.Spec{Shape: []int{len(values)}, Chunks: []int{chunk / 4}, Type: dtype.Float32})
		expect.NoError(b, err)
		expect.NoError(b, array.Write(b.Context(), a, values))
	}
	for _, chunk := range []int{64 << 10, 1 << 20} {
		for _, kind := range []string{"zarr", "icechunk"} {
			b.Run(fmt.Sprintf("%dKiB/%s", chunk>>10, kind), func(b *testing.B) {
				b.SetBytes(int64(4 * len(values)))
				for b.Loop() {
					dir := b.TempDir()
					st, err := blobstore.Open(b.Context(), dir)
					expect.NoError(b, err)
					if kind == "zarr" {
						write(st, chunk)
					} else {
						s := begin(b, createIn(b, st))
						write(s.Store(), chunk)
						finish(b, s)
					}
					b.StopTimer()
					expect.NoError(b, st.Close())
					expect.NoError(b, os.RemoveAll(dir))
					b.StartTimer()
				}
			})
		}
	}
}

// BenchmarkChangeOneChunk opens a repository afresh, and commits one chunk of a large array.
func BenchmarkChangeOneChunk(b *testing.B) {
	for _, rows := range []int{100, 1000} {
		b.Run(fmt.Sprint(rows*1000, "chunks"), func(b *testing.B) {
			st := blobstore.NewMemory()
			s := begin(b, createIn(b, st), "zarr.json="+arrayJSON("", rows, 1000))
			for i := range rows * 1000 {
				expect.NoError(b, s.Store().Put(b.Context(), fmt.Sprint("c/", i/1000, "/", i%1000), fmt.Append(nil, rand.Uint64())))
			}
			finish(b, s)
			before := st.Stats()
			for b.Loop() {
				repo, err := icechunk.Open(b.Context(), st)
				expect.NoError(b, err)
				finish(b, begin(b, repo, fmt.Sprint("c/", rand.N(rows), "/", rand.N(1000), "=", nativeChunk)))
			}
			after := st.Stats()
			b.ReportMetric(float64(after.Reads+after.Writes-before.Reads-before.Writes)/float64(b.N), "requests/op")
			b.ReportMetric(float64(after.BytesRead+after.BytesWritten-before.BytesRead-before.BytesWritten)/float64(b.N), "moved-B/op")
		})
	}
}
