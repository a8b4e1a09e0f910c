package metadata

import (
	"encoding/json"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// Attributes are the user's own metadata on a node: an immutable, ordered JSON
// object. Values keep their stored spelling, so that no integer is rounded and no
// float becomes an integer. The zero Attributes are empty.
type Attributes struct {
	members jsondoc.Object
}

// NewAttributes encodes values as [Attributes.With] does, in the order of their keys.
func NewAttributes(values map[string]any) (Attributes, error) {
	v, err := marshalAttribute(values)
	if err != nil {
		return Attributes{}, invalid(fmt.Errorf("attributes: %w", err))
	}
	return attributesFrom(v)
}

func marshalAttribute(v any) (jsondoc.Value, error) {
	return jsondoc.Marshal(v, func(v any) jsondoc.Value {
		if nested, ok := v.(Attributes); ok {
			return nested.members.Value()
		}
		return nil
	})
}

func parseAttributes(data []byte) (Attributes, error) {
	v, err := jsondoc.Parse(data)
	if err != nil {
		return Attributes{}, err
	}
	return attributesFrom(v)
}

func attributesFrom(v jsondoc.Value) (Attributes, error) {
	if v.IsEmpty() {
		return Attributes{}, nil
	}
	members, err := objectField("attributes", v)
	return Attributes{members}, err
}

// Len counts the attributes.
func (a Attributes) Len() int { return a.members.Len() }

// Keys returns the attributes' names in stored order.
func (a Attributes) Keys() []string {
	keys := make([]string, 0, a.Len())
	for key := range a.members.All() {
		keys = append(keys, key)
	}
	return keys
}

// Raw returns a copy of an attribute's JSON, which may hold a bare NaN or Infinity.
func (a Attributes) Raw(key string) (json.RawMessage, bool) {
	v := a.members.Get(key)
	return v.Raw(), v != nil
}

// Get decodes an attribute as [json.Unmarshal] would, and returns
// [gozarr.ErrNotFound] if there is none. A float also takes NaN and the infinities.
// An interface gets an integer as an int64, or if it is too large for that as a
// uint64 or a [json.Number].
func (a Attributes) Get(key string, into any) error {
	v := a.members.Get(key)
	if v == nil {
		return fmt.Errorf("attribute %q: %w", key, gozarr.ErrNotFound)
	}
	if err := v.Unmarshal(into); err != nil {
		return fmt.Errorf("attribute %q: %w: %w", key, gozarr.ErrType, err)
	}
	return nil
}

// With returns a copy with one attribute added or replaced. The value is encoded
// as [json.Marshal] would, except for floats, which are written as Python writes
// them: 2.0 and not 2, and NaN and Infinity bare. A [json.RawMessage] is kept as it is.
func (a Attributes) With(key string, v any) (Attributes, error) {
	one, err := marshalAttribute(map[string]any{key: v})
	if err != nil {
		return a, invalid(fmt.Errorf("attribute %q: %w", key, err))
	}
	members, _ := one.Object()
	return a.with(key, members.Get(key)), nil
}

func (a Attributes) with(key string, v jsondoc.Value) Attributes {
	return Attributes{a.members.With(key, v)}
}

// Without returns a copy that lacks one attribute.
func (a Attributes) Without(key string) Attributes { return Attributes{a.members.Without(key)} }

// String returns the attributes as compact JSON in which NaN and Infinity may be bare.
func (a Attributes) String() string { return string(a.members.Value()) }

// MarshalJSON returns strict JSON, so NaN and the infinities become strings.
// Stored documents keep them bare.
func (a Attributes) MarshalJSON() ([]byte, error) { return a.members.Value().Strict(), nil }

// UnmarshalJSON parses an object. Called directly, it also accepts a byte-order
// mark, UTF-16, and bare NaN and Infinity.
func (a *Attributes) UnmarshalJSON(data []byte) error {
	parsed, err := parseAttributes(data)
	if err != nil {
		return invalid(err)
	}
	*a = parsed
	return nil
}
