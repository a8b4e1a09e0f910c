package metadata_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/metadata"
)

// v3 and v2 give a sound document with more members. The last of two counts.
func v3(members string) string {
	return extended(`{"zarr_format":3,"node_type":"array","shape":[10,20],"data_type":"int16",
		"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[4,5]}},
		"chunk_key_encoding":{"name":"v2","configuration":{"separator":"."}},"fill_value":0,
		"codecs":[{"name":"bytes","configuration":{"endian":"little"}}],"attributes":{}`, members)
}

func v2(members string) string {
	return extended(`{"zarr_format":2,"shape":[10,20],"chunks":[4,5],"dtype":"<i2","fill_value":0,
		"order":"C","filters":null,"compressor":null,"dimension_separator":"."`, members)
}

func extended(start, members string) string {
	if members != "" {
		start += "," + members
	}
	return start + "}"
}

func parse(doc string) (*metadata.Array, error) {
	if strings.HasPrefix(doc, `{"zarr_format":2`) {
		return metadata.ParseV2Array([]byte(doc), nil)
	}
	n, err := metadata.ParseV3([]byte(doc))
	return n.Array, err
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// stored returns an array's own document.
func stored(m *metadata.Array) string {
	docs := must(m.Documents())
	return string(docs[len(docs)-1].Data)
}

func chain(m *metadata.Array) string {
	var parts []string
	for _, c := range m.Codecs() {
		parts = append(parts, c.Name+string(c.Config))
	}
	return strings.Join(parts, " ")
}

func attributes(text string) (a metadata.Attributes) {
	err := a.UnmarshalJSON([]byte(text))
	return must(a, err)
}

// wantJSON compares strict JSON, with the numbers as they are spelled.
func wantJSON(t *testing.T, got, want string) {
	t.Helper()
	var values [2]any
	for i, text := range []string{got, want} {
		d := json.NewDecoder(bytes.NewReader([]byte(text)))
		d.UseNumber()
		if err := d.Decode(&values[i]); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
	}
	if !reflect.DeepEqual(values[0], values[1]) {
		t.Errorf("got  %s\nwant %s", must(json.Marshal(values[0])), must(json.Marshal(values[1])))
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q with %q", err, kind, text)
	}
}
