package conformance

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

// sizeAllowance is how much larger than a peer's a chunk may be, for the same settings.
const sizeAllowance = 1.2

func comparedCompressors(p peer) map[string]array.Spec {
	specs := map[string]array.Spec{}
	settings := []string{"zstd:1", "zstd:3", "zstd:9", "gzip:1", "gzip:6", "gzip:9"}
	for _, name := range []string{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"} {
		settings = append(settings, "blosc:"+name+",5,shuffle", "blosc:"+name+",1,bitshuffle", "blosc:"+name+",7,noshuffle")
	}
	for _, compression := range settings {
		if spec := (array.Spec{Compression: compression, NoChecksum: true}); p.has(spec) {
			specs[strings.ReplaceAll(compression, ":", "-")] = spec
		}
	}
	if p.name == "zarr-python" {
		for name, config := range map[string]string{"zlib": `{"level":6}`, "lz4": `{"acceleration":1}`, "bz2": `{"level":9}`, "lzma": `{"preset":1}`} {
			specs[name] = array.Spec{Codecs: []metadata.Codec{{Name: "bytes"}, {Name: "numcodecs." + name, Config: json.RawMessage(config)}}}
		}
	}
	return specs
}

func TestChunksAreAsSmallAsThePeers(t *testing.T) {
	eachPeer(t, func(t *testing.T, p peer, st *blobstore.Store, folder string) {
		var jobs []job
		for kind, values := range compressible(t) {
			must(t, st.Put(t.Context(), kind, values.Bytes))
			for compressor, spec := range comparedCompressors(p) {
				name := kind + "-" + compressor
				spec.Type, spec.Shape, spec.Chunks = values.Type, values.Shape, values.Shape
				a, err := array.Create(t.Context(), st.Sub("ours/"+name), "", spec)
				must(t, err)
				must(t, a.WriteBuffer(t.Context(), values))
				document, err := a.Store().Get(t.Context(), "zarr.json", 1<<20)
				must(t, err)
				jobs = append(jobs,
					job{Path: filepath.Join(folder, "ours", name), Format: 3, shape: values.Shape, raw: values.Bytes},
					job{
						Path: filepath.Join(folder, "theirs", name), Format: 3, shape: values.Shape, raw: values.Bytes,
						Document: document, Values: filepath.Join(folder, kind), Region: [][2]int{{0, values.Len()}},
					})
			}
		}
		p.do(t, jobs)
		arrays, err := os.ReadDir(filepath.Join(folder, "ours"))
		must(t, err)
		for _, entry := range arrays {
			size := func(writer string) int64 {
				info, err := st.Stat(t.Context(), writer+"/"+entry.Name()+"/c/0")
				must(t, err)
				return info.Size
			}
			ours, theirs := size("ours"), size("theirs")
			ratio := float64(ours) / float64(theirs)
			report := fmt.Sprintf("%s: %d bytes, %.2f times the peer's %d", entry.Name(), ours, ratio, theirs)
			if ratio > sizeAllowance {
				t.Error(report)
			} else {
				t.Log(report)
			}
		}
	})
}

// compressible returns data of three common kinds, a mebibyte of each.
func compressible(t *testing.T) map[string]dtype.Buffer {
	rng := rand.New(rand.NewPCG(1, 2))
	field, counts := make([]float32, 1<<18), make([]uint16, 1<<19)
	for i := range field {
		field[i] = float32(math.Round(32*(280+20*math.Sin(float64(i%512)/60)*math.Cos(float64(i/512)/45)+rng.NormFloat64()/20)) / 32)
	}
	for i := range counts {
		counts[i] = uint16(900 + i/4096 + int(4*rng.NormFloat64()))
	}
	words := strings.Fields("array chunk shard codec store group fill value index of the and a to in is metadata")
	var text []byte
	for len(text) < 1<<20 {
		text = append(append(text, words[rng.IntN(1+rng.IntN(len(words)))]...), ' ')
	}
	return map[string]dtype.Buffer{"field": view(t, field), "counts": view(t, counts), "text": view(t, text[:1<<20])}
}

func view[T any](t *testing.T, values []T) dtype.Buffer {
	element, err := dtype.Of[T]()
	must(t, err)
	binding, err := dtype.Bind[T](element)
	must(t, err)
	b := dtype.NewBuffer(element, []int{len(values)})
	must(t, binding.Encode(b, values))
	return b
}
