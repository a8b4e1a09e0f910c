package metadata

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

const numcodecsPrefix = codectraits.NumcodecsPrefix

// A Codec names one stage of a chunk's encoding. The v2 codec with the id "x" is
// named "numcodecs.x".
type Codec struct {
	Name string
	// Config is a JSON object. It may be nil in a Codec given to this package, and
	// is at least {} in one that comes from it.
	Config json.RawMessage
}

// ParseCodecs parses a v3 list of codecs, such as those inside a shard. A bare
// name is a codec without configuration. Early names become today's: "endian" is
// "bytes", and "zlib", "bz2", "lz4", "lzma" and "fletcher32" are those of numcodecs.
func ParseCodecs(list json.RawMessage) ([]Codec, error) {
	v, err := jsondoc.Parse(list)
	if err != nil {
		return nil, invalid(fmt.Errorf("codecs: %w", err))
	}
	chain, err := parseChain(v)
	return exportChain(chain), invalid(err)
}

// MarshalJSON returns the codec as an element of a v3 list of codecs.
func (c Codec) MarshalJSON() ([]byte, error) {
	e, err := c.extension()
	if err != nil {
		return nil, invalid(err)
	}
	return e.value().Strict(), nil
}

// UnmarshalJSON parses an element of a v3 list of codecs.
func (c *Codec) UnmarshalJSON(data []byte) error {
	v, err := jsondoc.Parse(data)
	if err != nil {
		return invalid(err)
	}
	e, err := parseCodec(v)
	if err != nil {
		return invalid(err)
	}
	*c = e.codec()
	return nil
}

func parseCodec(v jsondoc.Value) (extension, error) {
	e, err := parseExtension("codec", v)
	return e.underCurrentName(), err
}

// underCurrentName replaces the names that v3's drafts and early writers used.
func (e extension) underCurrentName() extension {
	if name := path.Base(e.name); strings.HasPrefix(e.name, "https://codec.zarrs.dev/") && slices.Contains([]string{"bitround", "bz2", "fletcher32"}, name) {
		e.name = name
	}
	switch e.name {
	case "endian":
		e.name = "bytes"
	case "zlib", "bz2", "lz4", "lzma", "fletcher32":
		e.name = numcodecsPrefix + e.name
	}
	return e.withoutImagecodecs()
}

func parseChain(v jsondoc.Value) ([]extension, error) {
	items, _ := v.List()
	if len(items) == 0 {
		return nil, wrongField("codecs", `a list with at least a serializer, such as {"name": "bytes", "configuration": {"endian": "little"}}`, v)
	}
	chain := make([]extension, len(items))
	for i, item := range items {
		var err error
		if chain[i], err = parseCodec(item); err != nil {
			return nil, err
		}
	}
	return withoutTIFFDialects(chain), nil
}

func (e extension) codec() Codec {
	return Codec{e.name, json.RawMessage(e.config.Value().Strict())}
}

func (e extension) numcodecsID() (string, bool) { return strings.CutPrefix(e.name, numcodecsPrefix) }

func (c Codec) extension() (extension, error) {
	e := extension{name: c.Name}.underCurrentName()
	if c.Name == "" {
		return e, fmt.Errorf("a codec has no name")
	}
	if len(c.Config) == 0 {
		return e, nil
	}
	v, err := jsondoc.Parse(c.Config)
	if err == nil && !v.IsEmpty() {
		e.config, err = objectField("its configuration", v)
	}
	if err != nil {
		return e, fmt.Errorf("codec %q: %w", c.Name, err)
	}
	return e, nil
}

func exportChain(chain []extension) []Codec {
	var codecs []Codec
	for _, e := range chain {
		codecs = append(codecs, e.codec())
	}
	return codecs
}

func importChain(codecs []Codec) ([]extension, error) {
	chain := make([]extension, len(codecs))
	for i, c := range codecs {
		var err error
		if chain[i], err = c.extension(); err != nil {
			return nil, err
		}
	}
	return chain, nil
}
