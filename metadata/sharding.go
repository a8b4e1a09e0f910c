package metadata

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/internal/jsondoc"
)

// ShardingName is the name of the codec that stores several chunks in one object.
const ShardingName = "sharding_indexed"

// Sharding is the configuration of the codec [ShardingName].
type Sharding struct {
	// ChunkShape is the shape of an inner chunk. Its axes are in the order in which the
	// codec gets them, which a transpose before the codec changes.
	ChunkShape []int
	// Codecs encode each inner chunk, and IndexCodecs the shard index.
	Codecs, IndexCodecs []Codec
	// IndexAtStart puts the index before the inner chunks, and not after them.
	IndexAtStart bool

	// parsed is the configuration that this one came from, for its unknown members.
	parsed jsondoc.Object
}

// ParseSharding parses the configuration of a sharding codec. It does not check that the
// codecs exist or that the shape fits an array. Along with an error it returns the
// members that it could read, so that an array that cannot be read can still be described.
func ParseSharding(config json.RawMessage) (Sharding, error) {
	e, err := Codec{ShardingName, config}.extension()
	if err != nil {
		return Sharding{}, invalid(err)
	}
	s := Sharding{parsed: e.config}
	var shapeErr, locationErr, codecsErr, indexErr error
	s.ChunkShape, shapeErr = e.innerChunkShape()
	s.IndexAtStart, locationErr = parseIndexLocation(e.config.Get("index_location"))
	s.Codecs, codecsErr = e.nestedCodecs("codecs")
	s.IndexCodecs, indexErr = e.nestedCodecs("index_codecs")
	return s, invalid(cmp.Or(shapeErr, locationErr, codecsErr, indexErr))
}

// Codec returns the sharding codec with this configuration. If s came from
// [ParseSharding], the members that it has no field for are kept.
func (s Sharding) Codec() (Codec, error) {
	// Marshalling would find the same faults, but would bury them in its own words.
	if _, err := importChain(slices.Concat(s.Codecs, s.IndexCodecs)); err != nil {
		return Codec{}, invalid(err)
	}
	codecs, codecsErr := json.Marshal(s.Codecs)
	indexCodecs, indexErr := json.Marshal(s.IndexCodecs)
	if err := cmp.Or(codecsErr, indexErr); err != nil {
		return Codec{}, invalid(err)
	}
	location := "end"
	if s.IndexAtStart {
		location = "start"
	}
	return extension{ShardingName, s.parsed}.
		withInnerChunkShape(s.ChunkShape).
		with("codecs", codecs).
		with("index_codecs", indexCodecs).
		with("index_location", jsondoc.Text(location)).
		codec(), nil
}

// innerChunkShape returns the chunk_shape of a sharding codec. If that is absent, it
// is the shape with no dimensions.
func (e extension) innerChunkShape() ([]int, error) {
	v := e.config.Get("chunk_shape")
	if v.IsNull() {
		return nil, nil
	}
	return parseLengths("chunk_shape", v)
}

func (e extension) withInnerChunkShape(shape []int) extension {
	return e.with("chunk_shape", lengthsValue(shape))
}

// nestedCodecs parses a member that is a list of codecs.
func (e extension) nestedCodecs(member string) ([]Codec, error) {
	v := e.config.Get(member)
	if v == nil {
		return nil, fmt.Errorf("%s is missing", member)
	}
	chain, err := parseChain(v)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", member, err)
	}
	return exportChain(chain), nil
}

func parseIndexLocation(v jsondoc.Value) (atStart bool, err error) {
	switch location, isText := v.Text(); {
	case location == "start":
		return true, nil
	case location == "end", v.IsNull(), isText && location == "":
		return false, nil
	}
	return false, fmt.Errorf("index_location is %s, want start or end", v)
}

// respellInnerChunkShapes writes the chunk_shape of each sharding codec in a chain, nested
// ones too, as a list of plain integers: other readers refuse a length such as 8.0. It
// reports whether it changed the chain. A malformed member is left for the codec to report.
func respellInnerChunkShapes(chain []extension) (changed bool) {
	for i, e := range chain {
		if e.name != ShardingName {
			continue
		}
		shape, err := e.innerChunkShape()
		if err == nil && shape != nil && !bytes.Equal(e.config.Get("chunk_shape"), lengthsValue(shape)) {
			chain[i], changed = e.withInnerChunkShape(shape), true
		}
		inner, _ := parseChain(e.config.Get("codecs"))
		if respellInnerChunkShapes(inner) {
			chain[i], changed = chain[i].with("codecs", jsondoc.List(inner, extension.value)), true
		}
	}
	return changed
}
