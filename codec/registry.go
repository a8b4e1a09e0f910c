package codec

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/codectraits"
)

var factories sync.Map // name to Factory

// Register makes a codec available under the name that metadata gives it. A v2
// codec with the id "x" is looked up as "numcodecs.x", and then as "x". Call
// Register from an init function; it panics if the name is taken or factory is nil.
//
// The codec has the zero [Traits]. To give it others, use [RegisterWithTraits].
func Register(name string, factory Factory) { RegisterWithTraits(name, factory, Traits{}) }

// RegisterWithTraits is like [Register], and also tells the rest of gozarr how to convert,
// copy and create arrays that have the codec. It also panics if another codec declares
// the same V2ID, or if the traits contradict each other.
func RegisterWithTraits(name string, factory Factory, t Traits) {
	if factory == nil {
		panic("codec: " + name + " is registered without a factory")
	}
	err := codectraits.Add(codectraits.Traits{
		Name: name, Kind: codectraits.Kind(t.Kind), V2ID: t.V2ID,
		Lossless: t.Lossless, Checksum: t.Checksum, DecodeOnly: t.DecodeOnly, Shorthand: t.Shorthand,
	})
	if err != nil {
		panic("codec: " + err.Error())
	}
	factories.Store(name, factory)
}

// Names lists the registered codecs in sorted order.
func Names() (names []string) {
	for name := range factories.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}

// find returns a codec's factory, and its name as the document has it.
func find(name string, format int) (Factory, string, error) {
	traits, known := codectraits.Find(name, format)
	if format == 2 {
		name = strings.TrimPrefix(name, codectraits.NumcodecsPrefix)
	}
	factory, ok := factories.Load(traits.Name)
	if !known || !ok {
		return nil, name, unknownCodecError(name)
	}
	return factory.(Factory), name, nil
}

// parseConfig decodes a codec's configuration, ignoring members it does not know.
func parseConfig[C any](raw json.RawMessage, config *C) error {
	if err := json.Unmarshal(raw, config); err != nil {
		return invalidf("configuration: %v", err)
	}
	return nil
}

// corruptf reports damaged stored bytes.
func corruptf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", gozarr.ErrCorrupt, fmt.Sprintf(format, args...))
}

// invalidf reports a configuration that cannot work.
func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", gozarr.ErrInvalid, fmt.Sprintf(format, args...))
}
