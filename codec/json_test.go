package codec_test

import (
	"errors"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

// decodeJSON reads a v2 chunk of shape 2 x 2.
func decodeJSON(typ dtype.Type, stored string, before ...metadata.Codec) (dtype.Buffer, error) {
	if !typ.Variable() {
		before = append(before, metadata.Codec{Name: "bytes"})
	}
	values := dtype.NewBuffer(typ, []int{2, 2})
	p, err := codec.NewPipeline(append(before, metadata.Codec{Name: "numcodecs.json2"}), codec.Spec{Shape: values.Shape, Type: typ, Format: 2})
	if err != nil {
		return values, err
	}
	return values, p.Decode(values, []byte(stored))
}

func TestJSONObjectsReadAsText(t *testing.T) {
	got, err := decodeJSON(dtype.String, `[["\ud83d\ude00\ufffd", 12345678901234567890], [null, [1, NaN]], "|O", [2, 2]]`)
	if want := []string{"😀\ufffd", "12345678901234567890", "", "[1,NaN]"}; err != nil || !slices.Equal(got.Items, want) {
		t.Errorf("got %q and %v, want %q", got.Items, err, want)
	}
}

var damagedJSON = []string{
	``, `{}`, `[[2,2]]`, `[[1,2],[3,4],"|i1",[2,2]`, `[[1,2],"|i1",[2,2]]`, `[[1,2],[3],"|i1",[2,2]]`, `[1,2,"|i1",[2,2]]`,
	`[[1,2,3,4],"|i1",[1,4]]`, `[[1,2],[3,4],"|u1",[2,2]]`, `[[1,2],[3,400],"|i1",[2,2]]`, `[[1,2],[3,4.5],"|i1",[2,2]]`,
	`[[1,2],[3,"4"],"|i1",[2,2]]`, `[[1,2],[3,null],"|i1",[2,2]]`, `[[1,2],[3,[4]],"|i1",[2,2]]`, `[1,"|i1",[]]`,
}

func TestJSONRefusesWhatItWouldMisread(t *testing.T) {
	for _, stored := range damagedJSON {
		if _, err := decodeJSON(dtype.Int8, stored); !errors.Is(err, gozarr.ErrCorrupt) {
			t.Errorf("%s: got %v", stored, err)
		}
	}
	if _, err := decodeJSON(dtype.String, `[["a","b"],["c","\ud83d"],"|O",[2,2]]`); !errors.Is(err, gozarr.ErrCorrupt) {
		t.Errorf("half of a surrogate pair: got %v", err)
	}
	orderF := metadata.Codec{Name: "transpose", Config: []byte(`{"order":[1,0]}`)}
	if _, err := decodeJSON(dtype.Int8, `[[1,2],[3,4],"|i1",[2,2]]`, orderF); !errors.Is(err, gozarr.ErrUnsupported) {
		t.Errorf("order F: got %v", err)
	}
}

func FuzzJSON(f *testing.F) {
	for _, stored := range append(damagedJSON, `[["a","\u00e9"],[0,null],"|O",[2,2]]`, `[1,2.5,NaN,-Infinity,"<f4",[4]]`) {
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		for _, typ := range []dtype.Type{dtype.String, dtype.Int8, dtype.Float32} {
			values, err := decodeJSON(typ, stored)
			if err != nil && !errors.Is(err, gozarr.ErrCorrupt) {
				t.Fatalf("%s: %v", typ, err)
			}
			if err == nil && slices.ContainsFunc(values.Items, func(s string) bool { return !utf8.ValidString(s) }) {
				t.Fatalf("the strings are %q", values.Items)
			}
		}
	})
}
