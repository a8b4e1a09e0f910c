package metadata

import (
	"slices"
	"strconv"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// v3Chain returns the v3 codecs that store the same bytes. In v2 a filter may take
// any bytes for elements; in v3 it must come before the serializer and match the type.
func (l v2Layout) v3Chain(elements dtype.Type, rank int) (chain []extension, err error) {
	chain = l.transposition(rank)
	endian, err := endianOf(elements, l.byteOrder)
	if err != nil {
		return nil, err
	}
	big, codecs := string(endian) == `"big"`, l.codecs
	for ; len(codecs) > 0 && codecs[0].v2Kind() == codectraits.ArrayToArray; codecs = codecs[1:] {
		e := codecs[0]
		in, out, err := filterTypes(e, elements)
		if err != nil {
			return nil, err
		}
		if in != elements || big {
			return nil, unsupportedf("the filter %q takes the bytes of %s for little-endian %s, which only Zarr v2 can express", e.name, elements, in)
		}
		chain, elements = append(chain, e.underV3Name()), out
	}

	itemSize := 1
	switch {
	case len(codecs) > 0 && (codecs[0].name == "vlen-utf8" || codecs[0].name == "vlen-bytes"):
		chain, codecs = append(chain, extension{name: codecs[0].name}), codecs[1:]
	case len(codecs) > 0 && !big && codecs[0].compressesElements() && (l.order == "C" || codecs[0].name == "pcodec"):
		// pcodec takes the elements as they lie. Other such codecs see the axes, and so order F, themselves.
		chain, codecs = append(chain, codecs[0].underV3Name()), codecs[1:]
	default:
		chain, itemSize = append(chain, named("bytes", "endian", endian)), elements.Size()
	}
	for _, e := range codecs {
		if e.v2Kind() != codectraits.BytesToBytes {
			return nil, unsupportedf("codec %q has no known form in Zarr v3 at its place in the chain", e.name)
		}
		if e.name == "shuffle" && e.integer("elementsize", -1) == 0 {
			return nil, unsupportedf("a shuffle with elementsize 0 has two meanings; set it to %d if netCDF wrote the array, or to 1", elements.Size())
		}
		chain, itemSize = append(chain, e.asV3BytesCodec(itemSize)), 1
	}
	return chain, nil
}

// compressesElements reports whether the codec with this id follows the bytes of fixed-size
// elements in v2, and takes the place of the serializer in v3.
func (e extension) compressesElements() bool {
	return e.v2Kind() == codectraits.ArrayToBytes && !slices.Contains(objectCodecs, e.name)
}

func (e extension) fromNumcodecs() extension { return extension{numcodecsPrefix + e.name, e.config} }

// asV3BytesCodec prefers the codecs that v3 specifies, which more programs read.
// Those demand settings in range, where numcodecs clamps or has a default.
func (e extension) asV3BytesCodec(itemSize int) extension {
	switch e.name {
	case "gzip":
		level := e.integer("level", 1)
		if level < 0 {
			level = 6 // zlib's default
		}
		return named("gzip", "level", jsondoc.Int(min(level, 9)))
	case "zstd":
		level := min(max(e.integer("level", 0), -131072), 22)
		// The setting binds only writers, which in v2 add the checksum by default.
		return named("zstd", "level", jsondoc.Int(level)).with("checksum", jsondoc.Value("true"))
	case "blosc":
		if itemSize < 1 || itemSize > 255 {
			itemSize = 1 // as Blosc itself decides
		}
		shuffle := e.integer("shuffle", 1)
		if shuffle < 0 || shuffle > 2 { // automatic
			if shuffle = 1; itemSize == 1 {
				shuffle = 2
			}
		}
		return e.bloscBasics().
			with("clevel", jsondoc.Int(min(max(e.integer("clevel", 5), 0), 9))).
			with("blocksize", jsondoc.Int(max(e.integer("blocksize", 0), 0))).
			with("shuffle", jsondoc.Text(bloscShuffles[shuffle])).
			with("typesize", jsondoc.Int(itemSize))
	case "crc32c":
		if string(e.config.Get("location")) != `"start"` {
			return extension{name: "crc32c"}
		}
	case "lzma":
		e.config = e.config.Without("delta") // GDAL's, which numcodecs refuses. The stream names its own filters.
	case "shuffle":
		e = e.with("elementsize", jsondoc.Int(e.integer("elementsize", 4)))
	}
	return e.underV3Name()
}

// integer returns a setting, which netCDF writes in quotes.
func (e extension) integer(setting string, otherwise int) int {
	v := e.config.Get(setting)
	if n, ok := v.Int(); ok {
		return n
	}
	text, _ := v.Text()
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return otherwise
}

// endianOf spells a byte order for the bytes codec.
func endianOf(t dtype.Type, order dtype.ByteOrder) (jsondoc.Value, error) {
	switch {
	case order == dtype.LittleEndian || !t.HasByteOrder():
		return jsondoc.Text("little"), nil
	case order == dtype.BigEndian:
		return jsondoc.Text("big"), nil
	}
	return nil, unsupportedf("Zarr v3 has no struct whose fields differ in byte order")
}
