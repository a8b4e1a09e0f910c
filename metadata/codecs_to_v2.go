package metadata

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// bloscShuffles are v3's names for v2's numbers.
var bloscShuffles = []string{"noshuffle", "shuffle", "bitshuffle"}

// A v2Layout is a chain of codecs in v2's terms.
type v2Layout struct {
	order     string
	byteOrder dtype.ByteOrder
	codecs    []extension // named by their ids
	unknown   string      // the name of a codec whose id or place in v2 was guessed
}

func (s ArraySpec) toV2Layout(chain []extension) (l v2Layout, err error) {
	if l.order, chain, err = takeOrder(chain, len(s.Shape)); err != nil {
		return l, err
	}
	l.byteOrder = s.ByteOrder
	elements, serialized := s.Type, false
	for _, e := range chain {
		id, guessed := e.v2ID()
		kind, _ := traitsOfV2ID(id)
		switch {
		case e.name == "transpose":
			return l, unsupportedf("Zarr v2 cannot transpose after another codec")
		case e.name == "bitround" && elements.Kind() != dtype.KindFloat:
			return l, unsupportedf("Zarr v2 has no codec bitround for %s", elements)
		case e.name == "bytes":
			if serialized || elements.Variable() {
				return l, fmt.Errorf(`the codec "bytes" needs elements of a fixed size, and comes once`)
			}
			if err := l.setByteOrder(e, elements); err != nil {
				return l, err
			}
			serialized = true
			continue
		case id == "":
			return l, unsupportedf("Zarr v2 has no codec %q", e.name)
		case slices.Contains(objectCodecs, id) && !elements.Variable():
			return l, fmt.Errorf("the codec %q needs elements of variable length, not %s", e.name, elements)
		case slices.Contains(objectCodecs, id), id == "json2", !serialized && kind == codectraits.ArrayToBytes:
			serialized = true
		case id == "categorize" && elements.Variable() && !slices.ContainsFunc(chain, isBytes):
			serialized = true
		case !serialized && kind == codectraits.BytesToBytes:
			return l, fmt.Errorf(`the codec %q must follow a serializer, such as "bytes"`, e.name)
		case guessed, e.name == "pcodec": // After another serializer it means nothing in v3.
			l.unknown = e.name
		}
		if id == "shuffle" && s.Format == 3 { // v2 would take 4, and v3 takes the type's size.
			e = e.withDefault("elementsize", jsondoc.Int(max(elements.Size(), 1)))
		}
		codec := withV2Settings(extension{id, e.config.Without("id")}, elements)
		l.codecs = append(l.codecs, codec)
		if !serialized && kind == codectraits.ArrayToArray {
			if _, elements, err = filterTypes(codec, elements); err != nil {
				return l, err
			}
		}
	}
	return l, nil
}

// v2Chain returns the chain that [Array.Codecs] gives for this layout, with its
// byte order stated.
func (l v2Layout) v2Chain(elements dtype.Type, rank int) ([]extension, error) {
	chain := l.transposition(rank)
	endian, err := endianOf(elements, l.byteOrder)
	if !elements.Variable() {
		chain = append(chain, named("bytes", "endian", endian))
	}
	for _, e := range l.codecs {
		chain = append(chain, e.fromNumcodecs())
	}
	return chain, err
}

func (l v2Layout) transposition(rank int) []extension {
	if l.order == "C" || rank < 2 {
		return nil
	}
	return []extension{named("transpose", "order", lengthsValue(reversedAxes(rank)))}
}

func isBytes(e extension) bool { return e.name == "bytes" }

// takeOrder folds the transposes at the start of a chain into a v2 order.
func takeOrder(chain []extension, rank int) (order string, rest []extension, err error) {
	reversed := reversedAxes(rank)
	identity := slices.Sorted(slices.Values(reversed))
	axes := identity
	for ; len(chain) > 0 && chain[0].name == "transpose"; chain = chain[1:] {
		v := chain[0].config.Get("order")
		step, _ := parseLengths("", v)
		switch string(v) {
		case `"C"`:
			step = identity
		case `"F"`:
			step = reversed
		}
		if !slices.Equal(slices.Sorted(slices.Values(step)), identity) {
			return "", nil, wrongField("the order of transpose", fmt.Sprintf("a permutation of %d axes", rank), v)
		}
		next := make([]int, rank)
		for i, from := range step {
			next[i] = axes[from]
		}
		axes = next
	}
	switch {
	case slices.Equal(axes, identity):
		return "C", chain, nil
	case slices.Equal(axes, reversed):
		return "F", chain, nil
	}
	return "", nil, unsupportedf("Zarr v2 has the orders C and F only, and no transpose to %v", axes)
}

func (l *v2Layout) setByteOrder(bytes extension, elements dtype.Type) error {
	switch endian := bytes.config.Get("endian"); {
	case string(endian) == `"little"`:
		l.byteOrder = dtype.LittleEndian
	case string(endian) == `"big"`:
		l.byteOrder = dtype.BigEndian
	case !endian.IsNull():
		return wrongField("endian", `"little" or "big"`, endian)
	}
	if len(l.codecs) == 0 {
		return nil
	}
	if elements.HasByteOrder() && l.byteOrder != dtype.LittleEndian {
		return unsupportedf("Zarr v2 cannot make big-endian what the filter %q gives", l.codecs[len(l.codecs)-1].name)
	}
	l.byteOrder = dtype.LittleEndian
	return nil
}

// withV2Settings respells a configuration for numcodecs, which takes no hint from
// the array's data type and refuses settings that it does not know.
func withV2Settings(e extension, elements dtype.Type) extension {
	numpy, _ := compacted(elements.NumPy(dtype.LittleEndian))
	switch e.name {
	case "zstd":
		// TensorStore refuses the setting in v2, and each frame says whether it has a checksum.
		e.config = e.config.Without("checksum")
		return e.withDefault("level", jsondoc.Int(0))
	case "blosc":
		shuffle := e.config.Get("shuffle")
		if name, _ := shuffle.Text(); slices.Contains(bloscShuffles, name) {
			shuffle = jsondoc.Int(slices.Index(bloscShuffles, name))
		}
		return e.bloscBasics().with("shuffle", shuffle).withDefault("shuffle", jsondoc.Int(1))
	case "delta", "fixedscaleoffset", "quantize", "categorize":
		if numpy != nil {
			return e.withDefault("dtype", numpy)
		}
	case "astype":
		if numpy != nil {
			return e.withDefault("decode_dtype", numpy)
		}
	case "vlen-array":
		if element, err := compacted(elements.Elem().NumPy(dtype.LittleEndian)); err == nil {
			return e.withDefault("dtype", element)
		}
	}
	return e
}

// bloscBasics keeps the settings that both formats spell alike, with numcodecs' defaults.
func (e extension) bloscBasics() extension {
	basics := extension{name: e.name}
	for _, setting := range [][2]string{{"cname", `"lz4"`}, {"clevel", "5"}, {"blocksize", "0"}} {
		basics = basics.with(setting[0], e.config.Get(setting[0])).withDefault(setting[0], jsondoc.Value(setting[1]))
	}
	return basics
}

// filtersAndCompressor spells the codecs. The last is the compressor unless it is
// known to be a filter.
func (l v2Layout) filtersAndCompressor() (filters, compressor jsondoc.Value) {
	spell := func(e extension) jsondoc.Value {
		return withExtras(named("", "id", jsondoc.Text(e.name)).config, e.config).Value()
	}
	filters, compressor = jsondoc.Null, jsondoc.Null
	codecs := l.codecs
	if n := len(codecs) - 1; n >= 0 && !codecs[n].isV2Filter() {
		codecs, compressor = codecs[:n], spell(codecs[n])
	}
	if len(codecs) > 0 {
		filters = jsondoc.List(codecs, spell)
	}
	return filters, compressor
}

// isV2Filter reports whether the codec with this id is known to belong among a v2 array's filters.
func (e extension) isV2Filter() bool {
	return e.v2Kind() == codectraits.ArrayToArray || e.name == "shuffle" || e.name == "json2" || slices.Contains(objectCodecs, e.name)
}

// filterTypes returns the types that an array filter takes and gives when it is fed
// with the given one.
func filterTypes(e extension, fed dtype.Type) (in, out dtype.Type, err error) {
	inSetting, outSetting := "dtype", "astype"
	switch e.name {
	case "bitround":
		return fed, fed, nil
	case "packbits":
		return dtype.Bool, dtype.Uint8, nil
	case "categorize":
		e = e.withDefault("astype", jsondoc.Text("|u1"))
	case "astype":
		inSetting, outSetting = "decode_dtype", "encode_dtype"
	}
	setting := func(name string, otherwise dtype.Type) (dtype.Type, error) {
		text, ok := e.config.Get(name).Text()
		if !ok || text == "|O" {
			return otherwise, nil
		}
		t, err := dtype.Parse(text)
		if err != nil {
			return t, inField(fmt.Sprintf("the %s of %s", name, e.name), err)
		}
		if strings.HasPrefix(text, ">") && t.HasByteOrder() {
			return t, unsupportedf("the filter %q works on big-endian %s, which only Zarr v2 can express", e.name, t)
		}
		return t, nil
	}
	if in, err = setting(inSetting, fed); err != nil {
		return in, out, err
	}
	out, err = setting(outSetting, in)
	return in, out, err
}
