package rechunk_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/rechunk"
)

// imagecodecs 2026.8.16 made each configuration and chunk, from the int16 values 1 to 4.
func TestImagecodecsNamesForPlainCompressors(t *testing.T) {
	store := func(compressor, chunk string) *blobstore.Store {
		document := strings.Replace(v2Document("<i2", "0", "", compressor), "[2]", "[4]", 1)
		return storeOf(t, map[string]string{".zarray": document, "0": string(must(hex.DecodeString(chunk)))})
	}
	want := []int16{1, 2, 3, 4}
	for _, c := range []struct{ compressor, chunk, v3 string }{
		{`{"id":"imagecodecs_zstd","level":null}`, "28b52ffd20084100000100020003000400", "zstd"},
		{`{"id":"imagecodecs_zlib","level":null}`, "789c636460626066606100000030000b", "numcodecs.zlib"},
		{`{"id":"imagecodecs_zlibng","level":2}`, "785e636460626066606100000030000b", "numcodecs.zlib"},
		{`{"id":"imagecodecs_deflate","level":12,"raw":false}`, "78da636460626066606100000030000b", "numcodecs.zlib"},
		{`{"id":"imagecodecs_bz2","level":null}`, "425a6839314159265359de59115b00000240007c0020002183419a02e04b8bb9229c28486f2c88ad80", "numcodecs.bz2"},
		{
			`{"id":"imagecodecs_lzma","level":null,"check":"crc32"}`,
			"fd377a585a0000016922de360200210116000000742fe5a30100070100020003000400001614999200011c0844602ac89042990d010000000001595a", "numcodecs.lzma",
		},
		{`{"id":"imagecodecs_lz4","level":null,"hc":false,"header":true}`, "08000000800100020003000400", "numcodecs.lz4"},
		{
			`{"id":"imagecodecs_blosc","level":3,"compressor":"zstd","typesize":null,"blocksize":null,"shuffle":"BITSHUFFLE","numthreads":null}`,
			"020193020800000008000000180000000100020003000400", "blosc",
		},
	} {
		src := store(c.compressor, c.chunk)
		wantValues(t, src, "", want)
		wantValues(t, copiedWithWarning(t, src, rechunk.Spec{Chunks: at(3)}, ""), "", want)
		must(group.Migrate(t.Context(), src, ""))
		wantCodecs(t, wantValues(t, src, "", want), "bytes "+c.v3)
	}
	// Without their framing, these are other formats.
	bare := store(`{"id":"imagecodecs_lz4","level":null,"hc":false,"header":false}`, "800100020003000400")
	wantValues(t, copiedWithWarning(t, bare, rechunk.Spec{Chunks: at(3)}, gozarr.WarnCodecsChanged, "imagecodecs_lz4"), "", want)
	raw := store(`{"id":"imagecodecs_deflate","level":null,"raw":true}`, "010800f7ff0100020003000400")
	wantError(t, must(array.Open(t.Context(), raw, "")).Supported(), gozarr.ErrUnsupported, "imagecodecs_")
}
