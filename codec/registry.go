package codec

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/gozarr"
)

var registry sync.Map // name to Factory

// Register makes a codec available under the name that metadata gives it. A v2
// codec with the id "x" is looked up as "numcodecs.x", and then as "x". Call
// Register from an init function; it panics if the name is taken or factory is nil.
func Register(name string, factory Factory) {
	if factory == nil {
		panic("codec: " + name + " is registered without a factory")
	}
	if _, taken := registry.LoadOrStore(name, factory); taken {
		panic("codec: " + name + " is registered twice")
	}
}

// Names lists the registered codecs in sorted order.
func Names() []string {
	names := map[string]bool{}
	for name := range registry.Range {
		names[name.(string)] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// find returns a codec's factory, and its name as the document has it.
func find(name string, format int) (Factory, string, error) {
	factory, ok := registry.Load(name)
	if format == 2 {
		if name = strings.TrimPrefix(name, "numcodecs."); !ok {
			factory, ok = registry.Load(name)
		}
	}
	if !ok {
		return nil, name, fmt.Errorf("%w codec %q", gozarr.ErrUnsupported, name)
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
