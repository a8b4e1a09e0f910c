package choose_test

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits/choose"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// walk returns the bytes of a random walk of 32-bit integers.
func walk(n int) (data []byte) {
	random, value := rand.NewPCG(1, 2), uint32(1<<20)
	for range n {
		value += uint32(random.Uint64()%41) - 20
		data = binary.LittleEndian.AppendUint32(data, value)
	}
	return data
}

// These sizes hold in every build and on every processor. If a new version of a library changes
// them, a close choice may change too, and a copy begun by an earlier release may not resume.
func TestEstimatesAreTheSameInEveryBuild(t *testing.T) {
	const n = 80_000
	got, err := choose.Estimates(choose.Target{Shape: []int{n}, Chunks: []int{n}, Type: dtype.Int32, Format: 3}, walk(n))
	check(t, err)
	want := map[string]int{
		"blosc:lz4,5,noshuffle": 212109, "blosc:lz4,5,shuffle": 89134, "blosc:lz4,5,bitshuffle": 85879,
		"blosc:zstd,2,shuffle": 86671, "blosc:zstd,2,bitshuffle": 82379,
		"blosc:zstd,4,shuffle": 85750, "blosc:zstd,4,bitshuffle": 80675,
		"zstd:3": 119344, "zstd:7": 117560,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestEstimatesAreCloseToWhatIsStored(t *testing.T) {
	shape := []int{80_000}
	values := dtype.Buffer{Type: dtype.Int32, Shape: shape, Bytes: walk(shape[0])}
	estimates, err := choose.Estimates(choose.Target{Shape: shape, Chunks: shape, Type: values.Type, Format: 3}, values.Bytes)
	check(t, err)
	for compression, estimate := range estimates {
		st := blobstore.NewMemory()
		a, err := array.Create(t.Context(), st, "", array.Spec{Shape: shape, Chunks: shape, Type: values.Type, Compression: compression})
		check(t, err)
		check(t, a.WriteBuffer(t.Context(), values))
		info, err := st.Stat(t.Context(), "c/0")
		check(t, err)
		if stored := int(info.Size); 5*max(stored, estimate) > 6*min(stored, estimate) {
			t.Errorf("%s stores %d bytes, and the estimate is %d", compression, stored, estimate)
		}
	}
}

func TestPeersReadEveryCandidate(t *testing.T) {
	dir := t.TempDir()
	st, err := blobstore.Open(t.Context(), dir, blobstore.WithoutSync())
	check(t, err)
	defer st.Close()
	data := walk(4096)
	check(t, os.WriteFile(filepath.Join(dir, "values"), data, 0o600))
	arrays := 0
	for _, typ := range []dtype.Type{dtype.Uint8, dtype.Int32, dtype.Complex128} {
		values := dtype.Buffer{Type: typ, Shape: []int{len(data) / typ.Size()}, Bytes: data}
		chunks := []int{values.Len() * 3 / 4}
		for _, spec := range []array.Spec{{Format: 2}, {Format: 3}, {Format: 3, Shards: []int{2 * chunks[0]}}} {
			spec.Shape, spec.Chunks, spec.Type = values.Shape, chunks, typ
			for _, spec.Compression = range choose.Candidates(choose.Target{Shape: spec.Shape, Chunks: chunks, Type: typ, Format: spec.Format}) {
				a, err := array.Create(t.Context(), st.Sub(fmt.Sprintf("%d.zarr", arrays)), "", spec)
				check(t, err)
				check(t, a.WriteBuffer(t.Context(), values))
				arrays++
				if chain := a.Metadata().Codecs(); spec.Format == 3 && spec.Shards == nil && chain[len(chain)-1].Name != "crc32c" {
					t.Errorf("%s has no checksum", spec.Compression)
				}
			}
		}
	}
	if want := 3 * (6 + 9 + 9); arrays != want {
		t.Errorf("%d arrays, want %d", arrays, want)
	}
	for peer, run := range map[string]func(testing.TB, string, ...string) []byte{"zarr": peertest.Zarr, "tensorstore": peertest.TensorStore} {
		t.Run(peer, func(t *testing.T) {
			t.Parallel()
			if got := strings.TrimSpace(string(run(t, "testdata/read.py", peer, dir))); got != fmt.Sprint(arrays) {
				t.Errorf("it read %s of %d arrays", got, arrays)
			}
		})
	}
}
