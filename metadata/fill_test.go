package metadata_test

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func parseV2(fields, attributes string) *metadata.Array {
	return must(metadata.ParseV2Array([]byte(v2(fields)), []byte("{"+attributes+"}")))
}

func TestNullFillOfATimeIsNaT(t *testing.T) {
	for fields, want := range map[string]int64{
		`"dtype":"<M8[s]","fill_value":null`:  math.MinInt64,
		`"dtype":">m8[ms]","fill_value":null`: math.MinInt64,
		`"dtype":"<M8[s]","fill_value":0`:     0,
		`"dtype":"<i8","fill_value":null`:     0,
	} {
		m := parseV2(fields, "")
		converted := must(m.ToFormat(3))
		for _, m := range []*metadata.Array{m, must(metadata.NewArray(m.Spec())), converted, must(converted.ToFormat(2))} {
			if got := int64(binary.LittleEndian.Uint64(m.Fill().Bytes())); got != want {
				t.Errorf("%s: an absent chunk holds %d in v%d, want %d", fields, got, m.Format(), want)
			}
		}
	}
}

const netCDFMark = `"_nczarr_array":{"dimension_references":["/y","/g/x"],"storage":"chunked"}`

func TestPlainTextFills(t *testing.T) {
	for _, c := range []struct {
		dataType, fill, attributes, want string
		respelled                        bool
	}{
		{"|S128", `"none"`, `"_FillValue":"none",` + netCDFMark, "none", false},
		{"|S128", `"QUJD"`, `"_FillValue":"QUJD",` + netCDFMark, "QUJD", false},
		{"|S128", `"n/a"`, `"_FillValue":"n/a",` + netCDFMark, "n/a", false},
		{"|S128", `"NULL"`, netCDFMark, "NULL", false},
		{">S1", `"z"`, `"_FillValue":"z"`, "z", false},
		{">S1", `7`, `"_FillValue":7`, "7", false},
		{">S1", `0`, `"_FillValue":0`, "0", false},
		{">S1", `""`, netCDFMark, "", false},
		// netCDF's pure Zarr mode.
		{"|S128", `"none"`, `"_FillValue":"none"`, "none", false},
		{"|S128", `"none"`, `"_FillValue":"changed since",` + netCDFMark, "none", false},
		// What the first release made of netCDF's arrays when it rechunked them.
		{"|S128", `"bi9h"`, `"_FillValue":"n/a",` + netCDFMark, "n/a", false},
		// Other writers.
		{"|S3", `"none"`, ``, "\x9e\x89\xde", false},
		{"|S3", `"QUJD"`, `"_FillValue":"QUJD"`, "ABC", false},
		{"|S3", `"/w=="`, `"_FillValue":"/w=="`, "\xff", false},
		{"|S3", `0`, ``, "", true},
	} {
		fields := `"dtype":"` + c.dataType + `","fill_value":` + c.fill
		m := parseV2(fields, c.attributes)
		rebuilt, converted := must(metadata.NewArray(m.Spec())), must(m.ToFormat(3))
		for _, m := range []*metadata.Array{m, rebuilt, converted, must(converted.ToFormat(2))} {
			if got := strings.TrimRight(string(m.Fill().Bytes()), "\x00"); got != c.want {
				t.Errorf("%s, %s: the fill value is %q in v%d, want %q", fields, c.attributes, got, m.Format(), c.want)
			}
		}
		if !c.respelled {
			wantJSON(t, stored(rebuilt), stored(m))
		}
	}
}

func TestANewFillOfANetCDFArrayReadsBack(t *testing.T) {
	spec := parseV2(`"dtype":"|S8","fill_value":""`, netCDFMark).Spec()
	spec.Fill = must(dtype.ValueOf(spec.Type, []byte("abc")))
	if m := must(metadata.NewArray(spec)); !m.Fill().Equal(spec.Fill) || !strings.Contains(stored(m), `"abc"`) {
		t.Errorf("the fill value is %v in %s", m.Fill(), stored(m))
	}
}

func TestNetCDFsDimensionNamesAndMarksSurviveV3(t *testing.T) {
	for _, c := range []struct{ fields, attributes string }{
		{`"_NCZARR_ARRAY":{"dimrefs":["/y","/g/x"]}`, `"units":"K","_NCZARR_ATTR":{"types":{"units":"<U1"}}`},
		{`"_nczarr_array":{"dimrefs":["/y","/g/x"]}`, `"units":"K","_nczarr_attr":{"types":{"units":">S1"}}`},
		{`"order":"C"`, `"units":"K",` + netCDFMark},
	} {
		m := parseV2(`"fill_value":null,`+c.fields, c.attributes)
		wantJSON(t, must(metadata.NewArray(m.Spec())).Attributes().String(), m.Attributes().String())
		// xarray hides netCDF's attributes only in v2.
		converted := must(parse(stored(must(m.ToFormat(3)))))
		wantJSON(t, converted.Attributes().String(), `{"units":"K"}`)
		back := must(must(metadata.NewArray(converted.Spec())).ToFormat(2))
		wantJSON(t, back.Attributes().String(), `{"_ARRAY_DIMENSIONS":["y","x"],`+c.attributes+`}`)
		for _, m := range []*metadata.Array{m, converted, back} {
			if got := m.DimensionNames(); !slices.Equal(got, []string{"y", "x"}) {
				t.Errorf("%s: the dimensions are %q in v%d", c.fields, got, m.Format())
			}
		}
	}
	for _, mark := range []string{`7`, `{"dimrefs":["/x"]}`, `{"dimrefs":["/y",3]}`, `{"dimrefs":["/y","/x/"]}`, `{"dimrefs":[]}`} {
		if names := parseV2(`"_nczarr_array":`+mark, "").DimensionNames(); names != nil {
			t.Errorf("%s names the dimensions %q", mark, names)
		}
	}
}
