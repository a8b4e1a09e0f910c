package rechunk_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

func TestRandomCopiesKeepTheirValues(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 9))
	indirect := 0
	for i := range 150 {
		rank := random.IntN(4)
		shape := make([]int, rank)
		for axis := range shape {
			shape[axis] = random.IntN([]int{0, 300, 120, 30}[rank])
		}
		layout := func(side int) (format int, chunks, shards []int) {
			format, chunks = 2+random.IntN(2), make([]int, rank)
			sharded := format == 3 && random.IntN(3) == 0
			for axis, length := range shape {
				// Most cases have long chunks where the other side has short ones.
				if chunks[axis] = 1 + random.IntN(3); (axis%2 == side) != (random.IntN(8) == 0) {
					chunks[axis] = 1 + length/2 + random.IntN(length+1)
				}
				if sharded {
					shards = append(shards, chunks[axis]*(1+random.IntN(3)))
				}
			}
			return format, chunks, shards
		}
		from := array.Spec{Shape: shape, Type: dtype.Int32}
		from.Format, from.Chunks, from.Shards = layout(0)
		fill := int32(-7 * random.IntN(2))
		if fill != 0 {
			from.Fill = must(dtype.ValueOf(dtype.Int32, fill))
		}
		format, chunks, shards := layout(1)
		spec := rechunk.Spec{Format: format, Chunks: at(chunks...), Shards: at(shards...), NoShards: shards == nil, MaxMemory: 1}
		spec.Compression = []string{"", "", "none", "blosc"}[random.IntN(4)]

		t.Run(fmt.Sprint(i), func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Logf("%+v to %+v", from, spec)
				}
			}()
			// Only the first rows are written, in half of the cases.
			src, want := blobstore.NewMemory(), counting(shape)
			a := must(array.Create(t.Context(), src, "", from))
			if rank > 0 && shape[0] > 0 && i%2 == 0 {
				rows := random.IntN(shape[0])
				written := len(want) / shape[0] * rows
				check(t, array.Write(t.Context(), a, want[:written], array.To(rows)))
				copy(want[written:], slices.Repeat([]int32{fill}, len(want)))
			} else {
				check(t, array.Write(t.Context(), a, want))
			}
			before := contents(t, src)

			plan, err := rechunk.NewPlan(t.Context(), src, spec)
			for ; err != nil && spec.MaxMemory < 1<<30; plan, err = rechunk.NewPlan(t.Context(), src, spec) {
				wantError(t, err, gozarr.ErrTooLarge)
				spec.MaxMemory *= 2
			}
			indirect += min(1, len(plan.Stages())-1)
			dst := copied(t, src, spec)
			b := wantValues(t, dst, "", want)
			if b.Metadata().Format() != format || !slices.Equal(b.Chunks(), chunks) || !slices.Equal(b.Shards(), shards) {
				t.Errorf("got v%d, chunks %v and shards %v", b.Metadata().Format(), b.Chunks(), b.Shards())
			}
			if got := must(dtype.As[int32](b.Metadata().Fill())); got != fill {
				t.Errorf("the fill value is %d, want %d", got, fill)
			}
			if litter := slices.IndexFunc(keys(t, dst), func(key string) bool { return strings.HasPrefix(key, "__") }); litter >= 0 {
				t.Errorf("%s is left", keys(t, dst)[litter])
			}
			wantContents(t, src, before)
		})
	}
	if indirect < 5 {
		t.Errorf("only %d cases went through an intermediate array", indirect)
	}
}

func codecNames(t *testing.T, a *array.Array) string {
	var names []string
	chain := a.Metadata().Codecs()
	for i := 0; i < len(chain); i++ {
		names = append(names, strings.TrimPrefix(chain[i].Name, "numcodecs."))
		var config struct{ Codecs []metadata.Codec }
		check(t, json.Unmarshal(chain[i].Config, &config))
		chain = append(chain, config.Codecs...)
	}
	return strings.Join(names, " ")
}

func TestWhatIsNotGivenComesFromTheSource(t *testing.T) {
	plain := array.Spec{Chunks: []int{4, 6}, Compression: "gzip"}
	sharded := array.Spec{Chunks: []int{4, 6}, Shards: []int{8, 12}}
	v2 := array.Spec{Chunks: []int{4, 6}, Format: 2, Compression: "blosc"}
	uneven := array.Spec{Edges: [][]metadata.Run{{{Length: 4, Count: 1}, {Length: 8, Count: 2}}, {{Length: 10}}}}
	const inShards = "sharding_indexed bytes zstd crc32c"
	for _, c := range []struct {
		name           string
		from           array.Spec
		spec           rechunk.Spec
		chunks, shards []int
		codecs         string
		undecoded      bool
	}{
		{"nothing", sharded, rechunk.Spec{}, []int{4, 6}, []int{8, 12}, inShards, true},
		{"all the same", sharded, rechunk.Spec{Chunks: at(4, 6), Shards: at(8, 12), Compression: "zstd", Format: 3}, []int{4, 6}, []int{8, 12}, inShards, true},
		{"chunks past the shape", plain, rechunk.Spec{Chunks: at(50, 7)}, []int{50, 7}, nil, "bytes gzip", false},
		{"a whole dimension", plain, rechunk.Spec{Chunks: at(rechunk.Whole, 2)}, []int{20, 2}, nil, "bytes gzip", false},
		{"chunks that divide the shards", sharded, rechunk.Spec{Chunks: at(2, 12)}, []int{2, 12}, []int{8, 12}, inShards, false},
		{"chunks that do not", sharded, rechunk.Spec{Chunks: at(5, 5)}, []int{5, 5}, nil, "bytes zstd crc32c", false},
		{"no shards", sharded, rechunk.Spec{NoShards: true}, []int{4, 6}, nil, "bytes zstd crc32c", false},
		{"shards", plain, rechunk.Spec{Shards: at(8, 30)}, []int{4, 6}, []int{8, 30}, "sharding_indexed bytes gzip", false},
		{"shards by name", plain, rechunk.Spec{Shards: rechunk.Lengths{ByName: map[string]int{"y": 10}}}, []int{4, 6}, []int{12, 6}, "sharding_indexed bytes gzip", false},
		{"compression", sharded, rechunk.Spec{Compression: "none"}, []int{4, 6}, []int{8, 12}, "sharding_indexed bytes", false},
		{"to v2", plain, rechunk.Spec{Format: 2}, []int{4, 6}, nil, "bytes gzip", true},
		{"shards to v2", sharded, rechunk.Spec{Format: 2}, []int{4, 6}, nil, "bytes zstd", false},
		{"to v3", v2, rechunk.Spec{Format: 3}, []int{4, 6}, nil, "bytes blosc", true},
		{"v2 to shards", v2, rechunk.Spec{Format: 3, Shards: at(8, 6)}, []int{4, 6}, []int{8, 6}, "sharding_indexed bytes blosc", false},
		{"rectilinear", uneven, rechunk.Spec{}, nil, nil, "bytes zstd crc32c", true},
		{"rectilinear, compression", uneven, rechunk.Spec{Compression: "gzip"}, nil, nil, "bytes gzip", false},
		{"rectilinear to regular", uneven, rechunk.Spec{Chunks: at(7, 7)}, []int{7, 7}, nil, "bytes zstd crc32c", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			src := blobstore.NewMemory()
			c.from.Shape, c.from.DimensionNames = []int{20, 30}, []string{"y", "x"}
			c.from.Attributes = must(metadata.NewAttributes(map[string]any{"scale": 2.0, "bad": math.NaN()}))
			source := createCounting(t, src, "", c.from)
			a := wantValues(t, copied(t, src, c.spec), "", counting(c.from.Shape))
			if !slices.Equal(a.Chunks(), c.chunks) || !slices.Equal(a.Shards(), c.shards) || codecNames(t, a) != c.codecs {
				t.Errorf("got chunks %v, shards %v and codecs %q", a.Chunks(), a.Shards(), codecNames(t, a))
			}
			if got := must(rechunk.NewPlan(t.Context(), src, c.spec)).Stages()[0].Passes[0].Undecoded; got != c.undecoded {
				t.Errorf("Undecoded is %t", got)
			}
			if m := a.Metadata(); !slices.Equal(m.DimensionNames(), c.from.DimensionNames) || m.Format() != cmp.Or(c.spec.Format, c.from.Format, 3) {
				t.Errorf("got v%d with the dimensions %q", m.Format(), m.DimensionNames())
			}
			for _, name := range source.Attributes().Keys() {
				want, _ := source.Attributes().Raw(name)
				if got, _ := a.Attributes().Raw(name); name != "_ARRAY_DIMENSIONS" && string(got) != string(want) {
					t.Errorf("the attribute %s is %s, want %s", name, got, want)
				}
			}
		})
	}
}

func storeOf(t *testing.T, objects map[string]string) *blobstore.Store {
	st := blobstore.NewMemory()
	for key, data := range objects {
		check(t, st.Put(t.Context(), key, []byte(data)))
	}
	return st
}

func v3Document(dataType, codecs string) string {
	return `{"zarr_format":3,"node_type":"array","shape":[4],"data_type":` + dataType + `,"fill_value":0,"chunk_key_encoding":{"name":"default"},
		"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[2]}},"codecs":` + codecs + `}`
}

func TestUnknownCodecsAndTypesAreCopiedUndecoded(t *testing.T) {
	long := strings.Repeat("longer than its values ", 500)
	for name, document := range map[string]string{
		"mystery": v3Document(`"uint8"`, `[{"name":"bytes"},{"name":"mystery"}]`),
		"quark":   v3Document(`"quark"`, `[{"name":"bytes"}]`),
	} {
		src := storeOf(t, map[string]string{"zarr.json": document, "c/1": long, "c/9": "past the shape"})
		got := contents(t, copied(t, src, rechunk.Spec{}))
		if len(got) != 2 || got["c/1"] != long || !strings.Contains(got["zarr.json"], name) {
			t.Errorf("%s: the copy is %q", name, got)
		}
		wantError(t, rechunk.Copy(t.Context(), src, blobstore.NewMemory(), rechunk.Spec{Chunks: at(4)}), gozarr.ErrUnsupported, name)
		dst := blobstore.NewMemory()
		wantError(t, rechunk.Copy(t.Context(), src, dst, rechunk.Spec{MaxMemory: 4 << 10}), gozarr.ErrTooLarge, "c/1", "least")
		wantNoNode(t, dst)
	}
}

func TestLenientCodecsAreWrittenStrictly(t *testing.T) {
	src := blobstore.NewMemory()
	a := must(array.Create(t.Context(), src, "", array.Spec{Shape: []int{4}, Chunks: []int{2}, Type: dtype.Uint8, Compression: "gzip"}))
	check(t, array.Write(t.Context(), a, []uint8{1, 2, 3, 4}))
	check(t, src.Put(t.Context(), "zarr.json", []byte(v3Document(`"uint8"`, `["bytes",{"name":"gzip","configuration":{"extra":1}}]`))))
	b := wantValues(t, copied(t, src, rechunk.Spec{Chunks: at(3)}), "", []uint8{1, 2, 3, 4})
	if config := string(b.Metadata().Codecs()[1].Config); !strings.Contains(config, "level") || strings.Contains(config, "extra") {
		t.Errorf("gzip has the settings %s", config)
	}
}

func TestBigEndianFortranArrayWithUndeclaredNestedKeys(t *testing.T) {
	src := storeOf(t, map[string]string{
		".zarray": `{"zarr_format":2,"shape":[2,400],"chunks":[2,2],"dtype":">u2","fill_value":0,"order":"F","compressor":null,"filters":null}`,
		"0/1":     "\x00\x01\x00\x02\x00\x03\x01\x00",
	})
	want := make([]uint16, 800)
	want[2], want[402], want[3], want[403] = 1, 2, 3, 256
	for _, spec := range []rechunk.Spec{
		{}, {Format: 3}, {Chunks: at(1, 3)}, {Format: 3, Shards: at(2, 4)}, {Compression: "zstd"}, {Format: 3, Compression: "zstd"},
	} {
		wantValues(t, copied(t, src, spec), "", want)
	}
}

func TestVariableLengthElements(t *testing.T) {
	src := blobstore.NewMemory()
	want := make([]string, 64*256)
	for i := range want {
		want[i] = strings.Repeat("é", i%90) + fmt.Sprint(i)
	}
	a := must(array.Create(t.Context(), src, "", array.Spec{Shape: []int{64, 256}, Chunks: []int{1, 256}, Type: dtype.String}))
	check(t, array.Write(t.Context(), a, want))
	spec := rechunk.Spec{Chunks: at(64, 4), Format: 2, MaxMemory: 300 << 10}
	stages := must(rechunk.NewPlan(t.Context(), src, spec)).Stages()
	if size := len(strings.Join(want, "")); len(stages) < 2 || stages[0].Passes[0].Bytes < size {
		t.Errorf("for %d bytes of text, the plan is %+v", size, stages)
	}
	wantValues(t, copied(t, src, spec), "", want)
}

func TestMissingChunksStayMissing(t *testing.T) {
	for _, format := range []int{2, 3} {
		src := blobstore.NewMemory()
		a := must(array.Create(t.Context(), src, "", array.Spec{Shape: []int{40}, Chunks: []int{4}, Type: dtype.Int32, Format: format}))
		check(t, array.Fill(t.Context(), a, int32(5), array.Range(8, 12)))
		check(t, array.Fill(t.Context(), a, int32(0), array.Range(32, 36)))
		for _, c := range []struct {
			spec   rechunk.Spec
			v2, v3 string // With no fill value, as in this v2 array, stored zeros must stay stored.
		}{
			{rechunk.Spec{}, ".zarray .zattrs 2 8", "c/2 zarr.json"},
			{rechunk.Spec{Compression: "gzip"}, ".zarray .zattrs 2 8", "c/2 zarr.json"},
			{rechunk.Spec{Chunks: at(2)}, ".zarray .zattrs 16 17 4 5", "c/4 c/5 zarr.json"},
			{rechunk.Spec{Chunks: at(8)}, ".zarray .zattrs 1 4", "c/1 zarr.json"},
		} {
			want := map[int]string{2: c.v2, 3: c.v3}[format]
			if got := strings.Join(keys(t, copied(t, src, c.spec)), " "); got != want {
				t.Errorf("v%d, %+v: the keys are %q, want %q", format, c.spec, got, want)
			}
		}
	}
}

func TestHugeSparseArrayCostsWhatItHolds(t *testing.T) {
	src := blobstore.NewMemory()
	a := must(array.Create(t.Context(), src, "", array.Spec{Shape: []int{1e9, 1e9}, Chunks: []int{10, 100}, Type: dtype.Int32}))
	points := [][]int{{0, 0}, {123456789, 987654321}, {1e9 - 1, 1e9 - 1}}
	check(t, array.Write(t.Context(), a, []int32{1, 2, 3}, array.Points(points...)))
	for _, spec := range []rechunk.Spec{{}, {Compression: "none"}, {Chunks: at(100, 10)}} {
		before := src.Stats().Requests
		dst := copied(t, src, spec)
		if requests := src.Stats().Requests - before + dst.Stats().Requests; requests > 200 || len(keys(t, dst)) != 4 {
			t.Errorf("%+v: %d requests made %q", spec, requests, keys(t, dst))
		}
		got := must(array.Read[int32](t.Context(), must(array.Open(t.Context(), dst, "")), array.Points(points...)))
		if !slices.Equal(got.Data, []int32{1, 2, 3}) {
			t.Errorf("%+v: got %v", spec, got.Data)
		}
	}
}

func TestDamagedChunkFailsTheCopy(t *testing.T) {
	src, spec := mapsToSeries(t)
	check(t, src.Put(t.Context(), "c/20/0/0", []byte("junk")))
	dst := blobstore.NewMemory()
	wantError(t, rechunk.Copy(t.Context(), src, dst, spec), gozarr.ErrCorrupt, "c/20/0/0")
	wantNoNode(t, dst)
}

func TestProgressCountsEveryByteOnce(t *testing.T) {
	src, spec := mapsToSeries(t)
	var reports []rechunk.Progress
	check(t, rechunk.Copy(t.Context(), src, blobstore.NewMemory(), spec, rechunk.WithProgress(func(p rechunk.Progress) { reports = append(reports, p) })))
	const size = 32 * 16 * 16 * 4
	ordered := slices.IsSortedFunc(reports, func(a, b rechunk.Progress) int { return cmp.Or(a.Stage-b.Stage, a.Done-b.Done) })
	if !ordered || len(reports) < 8 || reports[0] != (rechunk.Progress{Total: size}) || reports[len(reports)-1] != (rechunk.Progress{Stage: 1, Done: size, Total: size}) {
		t.Errorf("the reports are %v", reports)
	}
}
