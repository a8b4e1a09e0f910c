package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

type peer struct {
	name     string
	run      func(t testing.TB, script string, args ...string) []byte
	fixtures int // how many of them it has the features for
}

var peers = []peer{
	{"zarr-python", peertest.Zarr, 385},
	{"tensorstore", peertest.TensorStore, 295},
}

// A job is one array for generate/peer.py, and what the peer must find in it.
type job struct {
	Path     string          `json:"path"`
	Format   int             `json:"format"`
	Document json.RawMessage `json:"document,omitempty"`
	Values   string          `json:"values,omitempty"`
	Region   [][2]int        `json:"region,omitempty"`
	Window   [][2]int        `json:"window,omitempty"`

	shape []int
	raw   []byte
}

func (p peer) do(t *testing.T, jobs []job) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "jobs.json")
	listing, err := json.Marshal(jobs)
	must(t, err)
	must(t, os.WriteFile(file, listing, 0o666))
	var results []struct {
		SHA256, Error string
		Shape         []int
	}
	must(t, json.Unmarshal(p.run(t, "generate/peer.py", p.name, file), &results))
	if len(results) != len(jobs) {
		t.Fatalf("%d results for %d arrays", len(results), len(jobs))
	}
	for i, result := range results {
		if name := filepath.Base(jobs[i].Path); result.Error != "" {
			t.Errorf("%s: %.300s", name, result.Error)
		} else if result.SHA256 != hash(jobs[i].raw) || !slices.Equal(result.Shape, jobs[i].shape) {
			t.Errorf("%s: %s reads other values, of shape %v", name, p.name, result.Shape)
		}
	}
}

// eachPeer runs a test under every peer that is installed, with a store on disk and its folder.
func eachPeer(t *testing.T, test func(t *testing.T, p peer, st *blobstore.Store, folder string)) {
	for _, p := range peers {
		t.Run(p.name, func(t *testing.T) {
			p.do(t, []job{}) // skips before anything is written
			t.Parallel()
			folder := t.TempDir()
			st, err := blobstore.Open(t.Context(), folder)
			must(t, err)
			defer st.Close()
			batch, _ := st.Batch()
			test(t, p, batch, folder)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A peer is excused only from the fixtures whose reference form it could not read either.
func TestPeersReadEveryCaseWeWrite(t *testing.T) {
	eachPeer(t, func(t *testing.T, p peer, st *blobstore.Store, folder string) {
		var jobs []job
		read, excused := 0, 0
		for _, f := range loadManifest(t).designed() {
			if f.Unread[p.name] != "" {
				excused++
				continue
			}
			read++
			for _, passes := range passCounts {
				name := fmt.Sprintf("%s-in-%d", f.Name, passes)
				if err := f.write(t.Context(), st.Sub(name), passes); err != nil {
					t.Errorf("%s: %v", name, err)
					continue
				}
				jobs = append(jobs, job{Path: filepath.Join(folder, name), Format: f.Recipe.Format, shape: f.Shape, raw: f.expected})
			}
		}
		p.do(t, jobs)
		if read != p.fixtures {
			t.Errorf("it was given %d cases, want %d", read, p.fixtures)
		}
		t.Logf("it read %d cases and lacks a feature for %d", read, excused)
	})
}

var coreTypes = []dtype.Type{
	dtype.Bool, dtype.Int8, dtype.Int16, dtype.Int32, dtype.Int64, dtype.Uint8, dtype.Uint16, dtype.Uint32, dtype.Uint64,
	dtype.Float16, dtype.Float32, dtype.Float64, dtype.Complex64, dtype.Complex128,
}

// compressions are values of array.Spec.Compression: each codec, and each of Blosc's compressors and shuffles.
var compressions = []string{
	"", "none", "crc32c", "zstd", "zstd:9", "gzip", "gzip:1", "blosc",
	"blosc:blosclz,5,shuffle", "blosc:lz4,5,bitshuffle", "blosc:lz4hc,9,noshuffle",
	"blosc:snappy,5,shuffle", "blosc:zlib,1,bitshuffle", "blosc:zstd,3,shuffle",
}

// has reports whether the peer has the codecs that a spec's compression stands for.
func (p peer) has(spec array.Spec) bool {
	if p.name == "tensorstore" {
		return spec.Format != 2 || spec.Compression != "crc32c"
	}
	return !strings.Contains(spec.Compression, "snappy")
}

// patterned returns compressible elements, none of them a NaN.
func patterned(t dtype.Type, count int) dtype.Buffer {
	b := dtype.NewBuffer(t, []int{count})
	for i := range b.Bytes {
		b.Bytes[i] = byte((i/29 + i%7) % 113)
		if t == dtype.Bool {
			b.Bytes[i] &= 1
		}
	}
	return b
}

func TestPeersReadWhatCreateMakes(t *testing.T) {
	layouts := map[string]array.Spec{
		"v2":           {Format: 2, Shape: []int{23, 41}, Chunks: []int{16, 16}},
		"v3":           {Format: 3, Shape: []int{23, 41}, Chunks: []int{16, 16}},
		"v3-sharded":   {Format: 3, Shape: []int{23, 41}, Chunks: []int{8, 16}, Shards: []int{16, 32}},
		"v2-chosen":    {Format: 2, Shape: []int{23, 41}},
		"v3-chosen":    {Format: 3, Shape: []int{23, 41}},
		"v2-large":     {Format: 2, Shape: []int{1_000_000, 100_000}},
		"v3-large":     {Format: 3, Shape: []int{1_000_000, 100_000}},
		"v2-unchecked": {Format: 2, Shape: []int{23, 41}, NoChecksum: true},
		"v3-unchecked": {Format: 3, Shape: []int{23, 41}, NoChecksum: true},
	}
	eachPeer(t, func(t *testing.T, p peer, st *blobstore.Store, folder string) {
		var jobs []job
		for layout, spec := range layouts {
			for _, spec.Compression = range compressions {
				if !p.has(spec) || spec.Chunks == nil && spec.Compression != "" {
					continue
				}
				for _, spec.Type = range coreTypes {
					name := strings.ReplaceAll(fmt.Sprintf("%s-%v-%s", layout, spec.Type, spec.Compression), ":", "-")
					a, err := array.Create(t.Context(), st.Sub(name), "", spec)
					must(t, err)
					// The first row stays as it was created.
					values := patterned(spec.Type, 22*41)
					must(t, a.WriteBuffer(t.Context(), values, array.Range(1, 23), array.Range(0, 41)))
					jobs = append(jobs, job{
						Path: filepath.Join(folder, name), Format: spec.Format, Window: [][2]int{{0, 23}, {0, 41}},
						shape: []int{23, 41}, raw: append(make([]byte, 41*spec.Type.Size()), values.Bytes...),
					})
				}
			}
		}
		p.do(t, jobs)
		t.Logf("it read %d arrays", len(jobs))
	})
}
