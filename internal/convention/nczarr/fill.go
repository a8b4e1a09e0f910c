package nczarr

import (
	"bytes"
	"encoding/base64"
	"strings"

	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// IsChar reports whether an array is of netCDF's type char. Only the byte order, which one byte
// has no need of, tells that from a string of length 1.
func IsChar(zarray jsondoc.Object) bool { return string(zarray.Get("dtype")) == `">S1"` }

// FillIsPlain reports whether the fill value of an array of fixed-length bytes is plain text, as
// netCDF writes it, and not the base64 that the specification asks for.
func FillIsPlain(zarray, zattrs jsondoc.Object) bool {
	fill, attribute := zarray.Get("fill_value"), zattrs.Get(xarray.FillValue)
	text, isText := fill.Text()
	netCDF := Mark(zarray, zattrs) != nil || IsChar(zarray)
	decoded, err := base64.StdEncoding.DecodeString(text)
	if fill.IsEmpty() {
		return false
	}
	// netCDF repeats the fill value in that attribute. Programs that follow the specification may
	// have turned one of the two into base64 since.
	if attribute == nil || !jsondoc.Same(fill, attribute) {
		repeated, ok := attribute.Text()
		return netCDF && isText && (!ok || err != nil || repeated != string(decoded))
	}
	// In its pure Zarr mode netCDF leaves no mark but that attribute. A few other writers repeat
	// base64 there, which shows by its padding, or by decoding to printable text.
	unprintable := func(r rune) bool { return r < ' ' || r > '~' }
	return netCDF || isText && (err != nil || !strings.HasSuffix(text, "=") && bytes.ContainsFunc(decoded, unprintable))
}

// StandardFill returns the fill value of an array of fixed-length bytes as the specification spells it.
func StandardFill(zarray, zattrs jsondoc.Object) jsondoc.Value {
	fill := zarray.Get("fill_value")
	if !FillIsPlain(zarray, zattrs) {
		return fill
	}
	text, isText := fill.Text()
	if !isText {
		text = string(fill) // netCDF writes a char that is a digit without quotes.
	}
	return jsondoc.Text(base64.StdEncoding.EncodeToString([]byte(text)))
}

// PlainFill spells a fill value as netCDF does.
func PlainFill(element []byte) jsondoc.Value {
	return jsondoc.Text(string(bytes.TrimRight(element, "\x00")))
}
