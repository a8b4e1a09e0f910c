package reftable

import (
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/kerchunk/internal/jinja"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

const maxDimensions = 32

// parseGenerators reads "gen", and checks the number of its references before any is made.
func parseGenerators(gen jsondoc.Value) (generators []generator, err error) {
	items, ok := gen.List()
	if !ok && !gen.IsEmpty() {
		return nil, Corrupt(`"gen" is not a list`)
	}
	var total int64
	for i, item := range items {
		g, err := parseGenerator(item)
		if err != nil {
			return nil, fmt.Errorf("gen[%d]: %w", i, err)
		}
		if total += g.count; total > maxGenerated {
			return nil, TooLarge("gen makes more than %d references", maxGenerated)
		}
		generators = append(generators, g)
	}
	return generators, nil
}

func parseGenerator(item jsondoc.Value) (g generator, err error) {
	members, _ := item.Object()
	for _, field := range []struct {
		name     string
		template *jinja.Template
	}{{"key", &g.key}, {"url", &g.url}, {"offset", &g.offset}, {"length", &g.length}} {
		if *field.template, err = parseTemplate(members.Get(field.name)); err != nil {
			return g, fmt.Errorf("%s: %w", field.name, err)
		}
	}
	dimensions, ok := members.Get("dimensions").Object()
	switch {
	case !ok || g.key == nil || g.url == nil:
		return g, Corrupt(`a generator needs "key", "url" and "dimensions"`)
	case (g.offset == nil) != (g.length == nil):
		return g, Corrupt(`a generator needs both "offset" and "length", or neither`)
	case dimensions.Len() > maxDimensions:
		return g, TooLarge("a generator has more than %d dimensions", maxDimensions)
	}
	g.count = 1
	for name, value := range dimensions.All() {
		d, err := parseDimension(value)
		if err != nil {
			return g, fmt.Errorf("dimension %.100q: %w", name, err)
		}
		g.names, g.dimensions = append(g.names, name), append(g.dimensions, d)
		g.count = min(g.count*d.count, maxGenerated+1)
	}
	return g, nil
}

// parseTemplate takes text or a bare integer, and gives nil for nothing.
func parseTemplate(value jsondoc.Value) (jinja.Template, error) {
	if value.IsNull() {
		return nil, nil
	}
	v, err := parseValue(value)
	if err != nil {
		return nil, err
	}
	return jinja.Parse(v.String())
}

func parseValue(value jsondoc.Value) (jinja.Value, error) {
	if text, ok := value.Text(); ok && len(text) <= jinja.MaxText {
		return jinja.Text(text), nil
	} else if ok {
		return jinja.Value{}, TooLarge("the text %v is longer than %d KiB", value, jinja.MaxText>>10)
	}
	// Python prints 1.0 with its point, so that is no integer here.
	n, err := jinja.Text(string(value)).Integer()
	if err != nil {
		return jinja.Value{}, fmt.Errorf("%w: %v, which is neither text nor an integer", gozarr.ErrUnsupported, value)
	}
	return jinja.Int(n), nil
}

func parseDimension(value jsondoc.Value) (d dimension, err error) {
	if items, ok := value.List(); ok {
		d.values, d.count = make([]jinja.Value, len(items)), int64(len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			d.values[i], err = parseValue(items[i])
		}
		return d, err
	}
	members, _ := value.Object()
	valid := members.Get("stop") != nil
	bound := func(name string, otherwise int64) int64 {
		if members.Get(name) == nil {
			return otherwise
		}
		n, ok := members.Get(name).Int()
		valid = valid && ok
		return int64(n)
	}
	stop := bound("stop", 0)
	d.start, d.step = bound("start", 0), bound("step", 1)
	if !valid || d.step == 0 {
		return d, Corrupt(`%v is not a list, nor a range of integers with a "stop" and a step other than 0`, value)
	}
	// Unsigned differences cannot overflow.
	low, high, stride := d.start, stop, uint64(d.step)
	if d.step < 0 {
		low, high, stride = stop, d.start, -stride
	}
	if low < high {
		d.count = int64(min((uint64(high-low)-1)/stride, maxGenerated)) + 1
	}
	return d, nil
}
