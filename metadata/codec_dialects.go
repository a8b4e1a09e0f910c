package metadata

import (
	"slices"
	"strings"

	"github.com/gozarr/gozarr/internal/jsondoc"
)

// withoutImagecodecs returns the numcodecs codec that stores the same bytes as one of the
// imagecodecs package, which has the same name in both Zarr versions. Any other codec is returned as it is.
func (e extension) withoutImagecodecs() extension {
	name, _ := e.numcodecsID()
	name, ok := strings.CutPrefix(name, imagecodecsPrefix)
	isSet := func(setting string) bool { return string(e.config.Get(setting)) == "true" }
	level := func(otherwise, least, most int) jsondoc.Value {
		if n := e.integer("level", otherwise); least <= n {
			return jsondoc.Int(min(n, most))
		}
		return jsondoc.Int(otherwise)
	}
	switch {
	case !ok:
		return e
	case name == "zstd":
		e = named("zstd", "level", level(3, -131072, 22))
	case name == "zlib", name == "zlibng", name == "deflate" && !isSet("raw"):
		e = named("zlib", "level", level(6, 0, 9))
	case name == "jpeg8", name == "spng": // other libraries for the same files
		e.name = strings.NewReplacer("jpeg8", "jpeg", "spng", "png").Replace(e.name)
		return e
	case name == "bz2":
		e = named("bz2", "level", level(9, 1, 9))
	case name == "lzma":
		e = named("lzma", "preset", level(6, 0, 9))
	case name == "lz4" && isSet("header"):
		e = named("lz4", "acceleration", jsondoc.Int(1))
	case name == "blosc":
		compressors := []string{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"}
		e = named("blosc", "cname", jsondoc.Text(compressors[e.member("compressor", compressors, 0)])).
			with("clevel", level(9, 0, 9)).
			with("shuffle", jsondoc.Int(e.member("shuffle", bloscShuffles, 1))).
			with("blocksize", jsondoc.Int(max(e.integer("blocksize", 0), 0)))
	default:
		return e
	}
	return e.fromNumcodecs()
}

// member returns the number of a setting that is a Python enum, stored by its name or its number.
func (e extension) member(setting string, names []string, otherwise int) int {
	name, _ := e.config.Get(setting).Text()
	if n := e.integer(setting, slices.Index(names, strings.ToLower(name))); 0 <= n && n < len(names) {
		return n
	}
	return otherwise
}

// netCDFMembers is how netCDF-C begins a .zarray. zarr-python 2 and TensorStore sort the members,
// and zarr-python 3 begins with shape and chunks.
var netCDFMembers = []string{"zarr_format", "shape", "dtype", "chunks", "fill_value", "order", "compressor", "filters"}

func (m *Array) spelledByNetCDF() bool {
	var members []string
	for name := range m.doc.All() {
		members = append(members, name)
	}
	return len(members) >= len(netCDFMembers) && slices.Equal(members[:len(netCDFMembers)], netCDFMembers)
}

// settleShuffle resolves a shuffle whose elementsize is 0, which means the size of a C value to
// netCDF and no shuffle to numcodecs. Without a sign of netCDF, a shuffle that no codec follows
// is numcodecs', and any other is left for the codec to refuse.
func (m *Array) settleShuffle(codecs []extension) {
	for i, e := range codecs {
		if e.name != numcodecsPrefix+"shuffle" || e.integer("elementsize", -1) != 0 {
			continue
		}
		_, quoted := e.config.Get("elementsize").Text()
		netCDF := quoted || m.spelledByNetCDF() || m.netCDFMark() != nil
		size := max(m.dataType.Size(), 1)
		// A netCDF string is a pointer, whatever its length in the store. A char is ">S1".
		if name, _ := m.doc.Get("dtype").Text(); netCDF && strings.HasPrefix(name, "|S") && (size > 1 || !quoted) {
			size = 8
		}
		switch {
		case netCDF || size == 1:
			codecs[i] = e.with("elementsize", jsondoc.Int(size))
		case i == len(codecs)-1:
			codecs[i] = e.with("elementsize", jsondoc.Int(1))
		}
	}
}
