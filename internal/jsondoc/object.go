package jsondoc

import (
	"iter"
	"maps"
	"slices"
)

// An Object is an ordered set of members. The zero Object is empty.
type Object struct {
	members []member
	index   map[string]int // nil while a search of members is as quick
}

type member struct {
	name   string
	quoted Value // the name as stored, since decoding a lone surrogate loses it
	value  Value
}

func (o Object) find(name string) (int, bool) {
	if o.index != nil {
		i, ok := o.index[name]
		return i, ok
	}
	i := slices.IndexFunc(o.members, func(m member) bool { return m.name == name })
	return i, i >= 0
}

func (o *Object) set(m member) {
	if i, ok := o.find(m.name); ok {
		o.members[i].value = m.value
		return
	}
	o.members = append(o.members, m)
	if o.index != nil {
		o.index[m.name] = len(o.members) - 1
	} else if len(o.members) > 16 {
		o.index = map[string]int{}
		for i, m := range o.members {
			o.index[m.name] = i
		}
	}
}

// Set adds or replaces a member in place. It is for building an Object that
// nothing shares yet.
func (o *Object) Set(name string, value Value) { o.set(member{name, Text(name), value}) }

// Len counts the members.
func (o Object) Len() int { return len(o.members) }

// Get returns a member's value, or nil.
func (o Object) Get(name string) Value {
	if i, ok := o.find(name); ok {
		return o.members[i].value
	}
	return nil
}

// All yields the members in order.
func (o Object) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, m := range o.members {
			if !yield(m.name, m.value) {
				return
			}
		}
	}
}

// With returns a copy in which a member is added or replaced.
func (o Object) With(name string, value Value) Object {
	o = Object{slices.Clone(o.members), maps.Clone(o.index)}
	o.Set(name, value)
	return o
}

// Without returns a copy that lacks the named members.
func (o Object) Without(names ...string) Object {
	var kept Object
	for _, m := range o.members {
		if !slices.Contains(names, m.name) {
			kept.set(m)
		}
	}
	return kept
}

// Value encodes o.
func (o Object) Value() Value {
	size := len("{}")
	for _, m := range o.members {
		size += len(m.quoted) + len(":,") + len(m.value)
	}
	out := append(make(Value, 0, size), '{')
	for i, m := range o.members {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, m.quoted...), ':'), m.value...)
	}
	return append(out, '}')
}
