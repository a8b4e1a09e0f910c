package rechunk_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

// The codecs of this file are known to gozarr by these registrations alone.
func init() {
	invert := func(b byte) byte { return ^b }
	dropLowBit := func(b byte) byte { return ^b | 1 }
	noSettings := func([]string, dtype.Type) (json.RawMessage, error) { return nil, nil }
	codec.Register("test.plain", inverting(codec.BytesToBytes, invert))
	for name, c := range map[string]struct {
		encode func(byte) byte
		traits codec.Traits
	}{
		"test.compressor":  {invert, codec.Traits{Kind: codec.BytesToBytes, V2ID: "test_compressor", Lossless: true, Shorthand: noSettings}},
		"test.serializer":  {invert, codec.Traits{Kind: codec.ArrayToBytes, V2ID: "test_serializer", Lossless: true, Shorthand: noSettings}},
		"test.filter":      {invert, codec.Traits{Kind: codec.ArrayToArray, V2ID: "test_filter", Lossless: true}},
		"numcodecs.test_n": {invert, codec.Traits{Kind: codec.BytesToBytes, Lossless: true}},
		"test.v3only":      {invert, codec.Traits{Kind: codec.BytesToBytes, Lossless: true}},
		"test.kindless":    {invert, codec.Traits{V2ID: "test_kindless", Lossless: true}},
		"test.lossy":       {dropLowBit, codec.Traits{Kind: codec.BytesToBytes, V2ID: "test_lossy"}},
		"test.trusted":     {dropLowBit, codec.Traits{Kind: codec.BytesToBytes, V2ID: "test_trusted", Lossless: true}},
		"test.image":       {nil, codec.Traits{Kind: codec.ArrayToBytes, V2ID: "test_image", DecodeOnly: true}},
	} {
		codec.RegisterWithTraits(name, inverting(c.traits.Kind, c.encode), c.traits)
	}
}

// inverter decodes uint8 elements by inverting their bits. It cannot encode if encode is nil.
type inverter struct {
	out    codec.Spec
	encode func(byte) byte
}

type (
	invertingFilter     struct{ inverter }
	invertingSerializer struct{ inverter }
)

func inverting(kind codec.Kind, encode func(byte) byte) codec.Factory {
	return func(_ json.RawMessage, in codec.Spec) (codec.Codec, error) {
		switch {
		case in.Serialized: // as always in v2
			return inverter{in, encode}, nil
		case kind == codec.ArrayToArray:
			return invertingFilter{inverter{in, encode}}, nil
		}
		in.Serialized, in.Exact, in.MaxBytes = true, true, len(counting(in.Shape))
		return invertingSerializer{inverter{in, encode}}, nil
	}
}

func (c inverter) Encoded() codec.Spec { return c.out }

func (c inverter) Encode(dst, src []byte) ([]byte, error) {
	if c.encode == nil {
		return nil, fmt.Errorf("%w: the encoder was reached", gozarr.ErrUnsupported)
	}
	for _, b := range src {
		dst = append(dst, c.encode(b))
	}
	return dst, nil
}

func (c inverter) Decode(dst, src []byte) ([]byte, error) {
	for _, b := range src {
		dst = append(dst, ^b)
	}
	return dst, nil
}

func (c invertingFilter) EncodeArray(dst, src dtype.Buffer) error {
	_, err := c.Encode(dst.Bytes[:0], src.Bytes)
	return err
}

func (c invertingFilter) DecodeArray(dst, src dtype.Buffer) error {
	_, err := c.Decode(dst.Bytes[:0], src.Bytes)
	return err
}

func (c invertingSerializer) Serialize(dst []byte, src dtype.Buffer) ([]byte, error) {
	return c.Encode(dst, src.Bytes)
}

func (c invertingSerializer) Deserialize(dst dtype.Buffer, src []byte) error {
	_, err := c.Decode(dst.Bytes[:0], src)
	return err
}

var invertedValues = []uint8{1, 2, 3, 4}

// invertedArray returns a v3 array of invertedValues, as another program would store it.
func invertedArray(t *testing.T, codecs string) *blobstore.Store {
	return storeOf(t, map[string]string{"zarr.json": v3Document(`"uint8"`, codecs), "c/0": "\xfe\xfd", "c/1": "\xfc\xfb"})
}

func wantCodecs(t *testing.T, a *array.Array, want string) {
	t.Helper()
	var names []string
	for _, c := range a.Metadata().Codecs() {
		names = append(names, c.Name)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("the codecs are %q, want %q", got, want)
	}
}

func TestRegisteredCodecsAreConvertedBetweenVersions(t *testing.T) {
	for _, c := range []struct{ v3, v2 string }{
		{"bytes test.compressor", `"filters":null,"compressor":{"id":"test_compressor"}`},
		{"test.serializer", `"filters":null,"compressor":{"id":"test_serializer"}`},
		{"test.filter bytes", `"filters":[{"id":"test_filter"}],"compressor":null`},
		{"bytes numcodecs.test_n", `"filters":null,"compressor":{"id":"test_n"}`},
		{"test.image", `"filters":null,"compressor":{"id":"test_image"}`},
	} {
		src := invertedArray(t, string(must(json.Marshal(strings.Fields(c.v3)))))
		v2 := copied(t, src, rechunk.Spec{Format: 2})
		wantValues(t, v2, "", invertedValues)
		objects := contents(t, v2)
		if document := strings.Join(strings.Fields(objects[".zarray"]), ""); !strings.Contains(document, c.v2) || objects["0"] != "\xfe\xfd" {
			t.Errorf("%s: the v2 copy is %q", c.v3, objects)
		}
		wantCodecs(t, wantValues(t, copied(t, v2, rechunk.Spec{Format: 3}), "", invertedValues), c.v3)
		if c.v3 != "test.image" {
			wantCodecs(t, wantValues(t, copied(t, v2, rechunk.Spec{Format: 3, Chunks: at(3)}), "", invertedValues), c.v3)
		}
	}
	for name, text := range map[string]string{
		"test.plain": "no known form in Zarr v2", "test.kindless": "no known form in Zarr v2", "test.v3only": "Zarr v2 has no codec",
	} {
		v2 := copiedWithWarning(t, invertedArray(t, `["bytes","`+name+`"]`), rechunk.Spec{Format: 2}, gozarr.WarnCodecsChanged, name, text)
		wantCodecs(t, wantValues(t, v2, "", invertedValues), "bytes numcodecs.zstd")
	}
}

func TestRegisteredCodecIsChosenByItsShorthand(t *testing.T) {
	src := invertedArray(t, `["test.image"]`)
	for _, c := range []struct {
		spec rechunk.Spec
		want string
	}{
		{rechunk.Spec{Compression: "test.compressor"}, "bytes test.compressor crc32c"},
		{rechunk.Spec{Compression: "test.serializer"}, "test.serializer crc32c"},
		{rechunk.Spec{Compression: "test.serializer", Format: 2}, "bytes numcodecs.test_serializer"},
	} {
		wantCodecs(t, wantValues(t, copied(t, src, c.spec), "", invertedValues), c.want)
	}
	err := rechunk.Copy(t.Context(), src, blobstore.NewMemory(), rechunk.Spec{Compression: "test.filter"})
	wantError(t, err, gozarr.ErrInvalid, "gzip, test.compressor, test.serializer, zstd and none")
}

// The two codecs lose the same bit. Only the registration decides whether the copy looks.
func TestCopyReadsBackUnlessACodecIsRegisteredAsLossless(t *testing.T) {
	for _, format := range []int{2, 3} {
		spec := rechunk.Spec{Chunks: at(4), Format: format}
		src, dst := invertedArray(t, `["bytes","test.lossy"]`), blobstore.NewMemory()
		for range 2 { // Resuming does not get past it.
			wantError(t, rechunk.Copy(t.Context(), src, dst, spec), gozarr.ErrType, "would change values", "rechunk.Spec.Compression")
			wantNoNode(t, dst)
		}
		wantValues(t, copied(t, invertedArray(t, `["bytes","test.trusted"]`), spec), "", []uint8{0, 2, 2, 4})
	}
}

// decodeOnlyArrays returns arrays of invertedValues: plain, sharded and in v2.
func decodeOnlyArrays(t *testing.T) []*blobstore.Store {
	index := "\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00"
	sharded := storeOf(t, map[string]string{
		"zarr.json": v3Document(`"uint8"`, `[{"name":"sharding_indexed","configuration":{"chunk_shape":[2],"codecs":["test.image"],
			"index_codecs":[{"name":"bytes","configuration":{"endian":"little"}}]}}]`),
		"c/0": "\xfe\xfd" + index, "c/1": "\xfc\xfb" + index,
	})
	plain := invertedArray(t, `["test.image"]`)
	return []*blobstore.Store{plain, sharded, copied(t, plain, rechunk.Spec{Format: 2})}
}

func TestCopyReplacesADecodeOnlyCodecOnlyIfItMustEncode(t *testing.T) {
	for _, src := range decodeOnlyArrays(t) {
		same := wantValues(t, copied(t, src, rechunk.Spec{}), "", invertedValues).Metadata()
		wantError(t, codec.CheckEncodable(same.Codecs(), same.Format()), gozarr.ErrUnsupported, "test.image")
		for _, spec := range []rechunk.Spec{{Chunks: at(1)}, {Chunks: at(3), Format: 2}, {Shards: at(4), Format: 3}} {
			m := wantValues(t, copied(t, src, spec), "", invertedValues).Metadata()
			if chain := string(must(json.Marshal(m.Codecs()))); !strings.Contains(chain, "zstd") || strings.Contains(chain, "image") {
				t.Errorf("%+v: the copy has the codecs %s", spec, chain)
			}
		}
	}
}

func TestDecodeOnlyArraysAreNeitherWrittenNorCreated(t *testing.T) {
	ctx := t.Context()
	for _, st := range decodeOnlyArrays(t) {
		before := contents(t, st)
		a := wantValues(t, st, "", invertedValues)
		_, appendErr := array.Append(ctx, a, 0, []uint8{5})
		rows := must(array.NewRowWriterAt[uint8](a, 0))
		rowsErr := errors.Join(rows.Write(ctx, []uint8{9, 9}), rows.Close(ctx))
		fresh := blobstore.NewMemory()
		_, likeErr := array.CreateFromMetadata(ctx, fresh, "", a.Metadata())
		_, draftErr := rechunk.BeginDraft(ctx, fresh, a.Metadata())
		_, createErr := array.Create(ctx, fresh, "", array.Spec{
			Shape: a.Shape(), Type: a.Type(), Format: a.Metadata().Format(), Chunks: []int{2}, Codecs: a.Metadata().Codecs(),
		})
		for _, err := range []error{
			array.Write(ctx, a, slices.Repeat([]uint8{9}, 4)),
			array.Fill(ctx, a, uint8(0)), // This would delete chunks without encoding any.
			a.Resize(ctx, []int{1}),
			appendErr, rowsErr, likeErr, draftErr, createErr,
		} {
			wantError(t, err, gozarr.ErrUnsupported, "test.image can only decode")
		}
		wantContents(t, st, before)
		wantContents(t, fresh, nil)
		check(t, a.UpdateAttributes(ctx, func(old metadata.Attributes) (metadata.Attributes, error) { return old.With("seen", true) }))
	}
}
