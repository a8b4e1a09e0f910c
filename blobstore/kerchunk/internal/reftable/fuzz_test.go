package reftable_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/kerchunk/internal/reftable"
)

// longRange finds a gen that may make so many references that fuzzing would crawl.
var longRange = regexp.MustCompile(`"(start|stop)"\s*:\s*-?[\d.]*(\d{3}|\d[eE])`)

func FuzzJSON(f *testing.F) {
	for _, text := range []string{
		`{".zgroup":"{}","a\/.zarray":{"fill_value":NaN},"a/0":["f.nc",10,2.0e1],"a/1":["\u00e9"],"a/2":"base64:AQI=","a/2":"\"","b/":""}`,
		`{"version":0,"g/h/zarr.json":{},"g/h/c/0/0":[null,0,1]}`,
		"\xef\xbb\xbf" + `{"refs":{".zmetadata":{"metadata":{"g/a/.zarray":"{}"}},"g/a/0":[ "f" , 0 , 9223372036854775807 ]}}`,
		"\xff\xfe{\x00}\x00",
		`{"version":1,"templates":{"u":"s3://b/","f":"{{u}}{{n + 1}}.nc"},"refs":{"0":["{{f(u=u, n=2)}}",0,1],"1":["{{ u ~ 'x' }}"]}}`,
		`{"gen":[{"key":"a/{{i}}.{{j}}","url":"{{'%03d%s'|format(-i**2//3, i~'x') ~ (i % 2)|int}}","offset":"{{(i+1)*8}}","length":8,` +
			`"dimensions":{"i":{"start":9,"stop":2,"step":-3},"j":[1,"b"]}}]}`,
		string(zstd.EncodeTo(nil, []byte(`{"a":"b"}`))),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "stop") && longRange.MatchString(text) {
			return
		}
		table, err := reftable.ReadJSON(t.Context(), strings.NewReader(text), int64(len(text)))
		if err == nil {
			err = table.List(t.Context(), "", false, func(e reftable.Entry) error {
				if ref, found := table.Find(e.Key); !found || ref.Length+int64(len(ref.Data)) != e.Size {
					t.Errorf("%+v is listed, and is found as %+v, %v", e, ref, found)
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, gozarr.ErrCorrupt) && !errors.Is(err, gozarr.ErrUnsupported) && !errors.Is(err, gozarr.ErrTooLarge) {
			t.Errorf("an error of no known kind: %v", err)
		}
	})
}
