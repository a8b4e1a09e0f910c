package codec

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

func bindBytes(name, config string, in Spec) (BytesCodec, error) {
	factory, _, _ := find(name, 3)
	c, err := factory(json.RawMessage(config), in)
	if err != nil {
		return nil, err
	}
	return c.(BytesCodec), nil
}

func mustBindBytes(t *testing.T, name, config string, in Spec) BytesCodec {
	t.Helper()
	c, err := bindBytes(name, config, in)
	if err != nil {
		t.Fatalf("%s %s: %v", name, config, err)
	}
	return c
}

func exactBytes(size int) Spec {
	return Spec{Shape: []int{size / 4}, Type: dtype.Int32, Serialized: true, MaxBytes: size, Exact: true, Format: 3}
}

func encodeBytes(t *testing.T, name string, plain []byte) []byte {
	t.Helper()
	stream, err := mustBindBytes(t, name, "{}", exactBytes(len(plain))).Encode(nil, plain)
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func TestOddStreamsAreRead(t *testing.T) {
	half := []byte("gozarr!!")
	plain := slices.Concat(half, half)
	twice := func(name, between string) []byte {
		return slices.Concat(encodeBytes(t, name, half), []byte(between), encodeBytes(t, name, half))
	}
	const skippable = "\x5a\x2a\x4d\x18\x03\x00\x00\x00abc"
	for _, c := range []struct {
		what, name string
		stream     []byte
	}{
		{"no content size", "zstd", slices.Concat([]byte("\x28\xb5\x2f\xfd\x00\x88\x81\x00\x00"), plain)},
		{"two frames", "zstd", twice("zstd", "")},
		{"skippable frames", "zstd", slices.Concat([]byte(skippable), twice("zstd", skippable), []byte(skippable))},
		{"two members", "gzip", twice("gzip", "")},
		{"zeros after", "gzip", append(encodeBytes(t, "gzip", plain), make([]byte, 7)...)},
		{"zlib as gzip", "gzip", encodeBytes(t, "numcodecs.zlib", plain)},
		{"gzip as zlib", "numcodecs.zlib", encodeBytes(t, "gzip", plain)},
		{"padding", "blosc", append(encodeBytes(t, "blosc", plain), make([]byte, 5000)...)},
		{"two streams", "numcodecs.bz2", twice("numcodecs.bz2", "")},
		{"two padded streams", "numcodecs.lzma", twice("numcodecs.lzma", "\x00\x00\x00\x00")},
		{"lines", "numcodecs.base64", []byte("Z296YXJyISFn\r\nb3phcnIhIQ==\n")},
	} {
		for _, in := range []Spec{exactBytes(len(plain)), {Type: dtype.String, Serialized: true, MaxBytes: 1 << 30}} {
			if got, err := mustBindBytes(t, c.name, "{}", in).Decode(nil, c.stream); err != nil || !bytes.Equal(got, plain) {
				t.Errorf("%s, %s: got %q, %v", c.name, c.what, got, err)
			}
		}
	}
}

func TestOddSettingsAreReadButNotWritten(t *testing.T) {
	const blosc = `"cname":"lz4","clevel":5,"blocksize":0`
	plain := bytes.Repeat([]byte("gozarr!!"), 100)
	for _, c := range []struct{ name, config, complaint string }{
		{"zstd", `{"level":-131072}`, ""},
		{"zstd", `{"level":null,"checksum":null}`, "level is missing"},
		{"zstd", `{"level":99}`, "level is 99"},
		{"zstd", `{"level":3.0}`, "level is 3.0"},
		{"zstd", `{"level":1,"checksum":1}`, "checksum is 1"},
		{"zstd", `{"level":1,"threads":4}`, "threads"},
		{"numcodecs.zstd", `{"id":"zstd"}`, ""},
		{"gzip", `{"level":-1}`, "level is -1"},
		{"gzip", `{"level":"fast"}`, "level is"},
		{"numcodecs.zlib", `{"level":1e400}`, "level is"},
		{"numcodecs.bz2", `{"level":0}`, "level is 0"},
		{"numcodecs.lz4", `{"acceleration":[]}`, "acceleration"},
		{"blosc", `{` + blosc + `,"shuffle":"noshuffle"}`, ""},
		{"blosc", `{` + blosc + `,"shuffle":"noshuffle","typesize":0}`, ""},
		{"blosc", `{` + blosc + `,"shuffle":"bitshuffle"}`, "typesize is missing"},
		{"blosc", `{` + blosc + `,"shuffle":-1,"typesize":4}`, "shuffle is -1"},
		{"numcodecs.blosc", `{"shuffle":-1,"typesize":null}`, ""},
		{"numcodecs.blosc", `{"shuffle":"shuffle"}`, "shuffle is"},
		{"numcodecs.blosc", `{"cname":"brotli","clevel":12,"blocksize":-1}`, "cname"},
		{"numcodecs.lzma", `{"preset":10}`, "preset is 10"},
		{"numcodecs.lzma", `{"format":2,"check":4}`, "check"},
		{"numcodecs.shuffle", `{"elementsize":0}`, ""},
		{"numcodecs.shuffle", `{"elementsize":"4"}`, "elementsize"},
		{"crc32c", `{"location":"start"}`, "location"},
	} {
		codec := mustBindBytes(t, c.name, c.config, exactBytes(len(plain)))
		err := codec.(Validator).Validate()
		if (err == nil) != (c.complaint == "") || err != nil && (!errors.Is(err, gozarr.ErrInvalid) || !strings.Contains(err.Error(), c.complaint)) {
			t.Errorf("%s %s: Validate gives %v, want %q", c.name, c.config, err, c.complaint)
		}
		// An array that already has such settings can still be written to.
		stream, err := codec.Encode(nil, plain)
		if err != nil {
			t.Fatalf("%s %s: %v", c.name, c.config, err)
		}
		if got, err := codec.Decode(nil, stream); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%s %s: got %d bytes, %v", c.name, c.config, len(got), err)
		}
	}
}

func TestSettingsThatDecodingNeedsAreChecked(t *testing.T) {
	for _, c := range []struct {
		name, config string
		want         error
	}{
		{"numcodecs.crc32", `{"location":"middle"}`, gozarr.ErrInvalid},
		{"numcodecs.shuffle", `{"elementsize":"wide"}`, gozarr.ErrInvalid},
		{"numcodecs.jenkins_lookup3", `{"initval":-1}`, gozarr.ErrInvalid},
		{"numcodecs.jenkins_lookup3", `{"prefix":"abc"}`, gozarr.ErrUnsupported},
		{"numcodecs.lzma", `{"format":3}`, gozarr.ErrInvalid},
		{"numcodecs.lzma", `{"format":3,"filters":[{"id":4},{"id":33}]}`, gozarr.ErrUnsupported},
	} {
		if _, err := bindBytes(c.name, c.config, exactBytes(16)); !errors.Is(err, c.want) {
			t.Errorf("%s %s: got %v, want %v", c.name, c.config, err, c.want)
		}
	}
}

func TestVersion2Defaults(t *testing.T) {
	in := exactBytes(16)
	in.Format = 2
	if _, err := bindBytes("numcodecs.shuffle", `{"elementsize":0}`, in); !errors.Is(err, gozarr.ErrUnsupported) {
		t.Errorf("an ambiguous element size gives %v", err)
	}
	for config, want := range map[string]bool{`{}`: true, `{"checksum":false}`: false} {
		frame, err := mustBindBytes(t, "numcodecs.zstd", config, in).Encode(nil, make([]byte, 16))
		if err != nil || (frame[4]&4 != 0) != want {
			t.Errorf("zstd %s: frame %x, %v", config, frame, err)
		}
	}
}

func TestDecodingTakesNoMoreMemoryThanItsBound(t *testing.T) {
	decode := func(name string, in Spec, stream []byte, want error) {
		t.Helper()
		codec := mustBindBytes(t, name, "{}", in)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := codec.Decode(nil, stream)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, want) || used > 2<<20 {
			t.Errorf("%s: allocated %d bytes and gave %v, want %v", name, used, err, want)
		}
	}
	zeros := make([]byte, 4<<20)
	for _, name := range []string{"zstd", "gzip", "blosc", "numcodecs.lz4", "numcodecs.bz2", "numcodecs.lzma"} {
		stream := encodeBytes(t, name, zeros)
		decode(name, exactBytes(1000), stream, gozarr.ErrCorrupt)
		decode(name, Spec{Type: dtype.String, Serialized: true, MaxBytes: 1000}, stream, gozarr.ErrTooLarge)
	}
	// Headers that claim a gigabyte, which the limit would allow.
	for name, at := range map[string]int{"zstd": 5, "gzip": -4, "blosc": 4, "numcodecs.lz4": 0} {
		stream := encodeBytes(t, name, zeros[:70_000])
		binary.LittleEndian.PutUint32(stream[(at+len(stream))%len(stream):], 1<<30)
		decode(name, Spec{Type: dtype.String, Serialized: true, MaxBytes: 2 << 30}, stream, gozarr.ErrCorrupt)
	}
}

func TestWarmCompressorsAllocateNothing(t *testing.T) {
	if !bytestest.PoolsKeep {
		t.Skip("the race detector empties pools")
	}
	for _, size := range []int{4 << 10, 512 << 10} {
		var plain []byte
		for i := range uint32(size / 4) {
			plain = binary.LittleEndian.AppendUint32(plain, i%777*i%9999)
		}
		stream, decoded := make([]byte, 0, pool.CompressedRoom(size)), make([]byte, 0, size)
		for _, name := range []string{"zstd", "gzip", "blosc", "numcodecs.lz4", "crc32c"} {
			codec := mustBindBytes(t, name, "{}", exactBytes(size))
			if n := testing.AllocsPerRun(20, func() {
				encoded, _ := codec.Encode(stream, plain)
				if _, err := codec.Decode(decoded, encoded); err != nil {
					t.Fatal(err)
				}
			}); n > 0 {
				t.Errorf("%s, %d bytes: %v allocations", name, size, n)
			}
		}
	}
}
