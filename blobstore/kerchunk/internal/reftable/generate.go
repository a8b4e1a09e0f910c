package reftable

import (
	"context"
	"fmt"
	"strings"

	"github.com/gozarr/gozarr/blobstore/kerchunk/internal/jinja"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// An expansion applies the templates and the generators of a version 1 set to its table.
type expansion struct {
	ctx   context.Context
	table *Table
	env   jinja.Environment
}

// A generator is one item of "gen". It makes a reference for each combination of its dimensions.
type generator struct {
	key, url, offset, length jinja.Template // the last two are nil for whole files
	names                    []string
	dimensions               []dimension
	count                    int64 // at most one more than the limit
}

// A dimension is a list of values, or else a range.
type dimension struct {
	values             []jinja.Value
	start, step, count int64
}

var (
	errTooManySteps = TooLarge("the templates take more than %d steps", maxRenderSteps)
	errGenTooLarge  = TooLarge("the references of gen would take more than %d MiB of memory", maxGeneratedBytes>>20)
)

func expand(ctx context.Context, t *Table, templates, gen jsondoc.Value) error {
	x := expansion{ctx: ctx, table: t, env: jinja.Environment{Named: map[string]string{}}}
	named, ok := templates.Object()
	if !ok && !templates.IsEmpty() {
		return Corrupt(`"templates" is not an object`)
	}
	for name, value := range named.All() {
		if x.env.Named[name], ok = value.Text(); !ok {
			return Corrupt("the template %.100q is not text", name)
		}
	}
	generators, err := parseGenerators(gen)
	if err != nil {
		return err
	}
	if err := x.renderURLs(); err != nil {
		return err
	}
	mostBytes := t.bytes + maxGeneratedBytes
	for i, g := range generators {
		if err := x.generate(g, mostBytes); err != nil {
			return fmt.Errorf("gen[%d]: %w", i, err)
		}
	}
	return nil
}

func (x *expansion) render(t jinja.Template, variables jinja.Variables) (jinja.Value, error) {
	v, err := x.env.Render(t, variables)
	if err == nil {
		err = x.ctx.Err()
	}
	if x.env.Steps > maxRenderSteps {
		err = errTooManySteps
	}
	return v, err
}

// renderURLs renders each distinct URL once. In a set without templates, braces are part of the URL.
func (x *expansion) renderURLs() error {
	if len(x.env.Named) == 0 {
		return nil
	}
	t := x.table
	for i, url := range t.urls {
		if !strings.Contains(url, "{{") {
			continue
		}
		var v jinja.Value
		template, err := jinja.Parse(url)
		if err == nil {
			v, err = x.render(template, jinja.Variables{})
		}
		if err == nil && v.String() == "" {
			err = ErrEmptyURL
		}
		if err != nil {
			return fmt.Errorf("the URL %.100q: %w", url, err)
		}
		delete(t.targetByURL, url)
		t.urls[i] = v.String()
		if t.bytes += int64(len(t.urls[i]) - len(url)); t.bytes > maxTableBytes {
			return errTableTooLarge
		}
	}
	return nil
}

// generate counts through the dimensions, the last one fastest. The table may grow to mostBytes.
func (x *expansion) generate(g generator, mostBytes int64) error {
	// The first references tell early of a generator that would pass a limit. Later keys and URLs
	// may repeat more than these do, so the estimate of memory has a margin until half are made.
	const sample = 10_000
	bytesBefore, stepsBefore := x.table.bytes, x.env.Steps
	variables := jinja.Variables{Names: g.names, Values: make([]jinja.Value, len(g.names))}
	for n := range g.count {
		rest := n
		for i := len(g.dimensions) - 1; i >= 0; i-- {
			d := &g.dimensions[i]
			variables.Values[i] = d.at(rest % d.count)
			rest /= d.count
		}
		if err := x.generateOne(&g, variables); err != nil {
			return err
		}
		switch {
		case x.table.bytes > mostBytes, n == g.count/2 && x.table.bytes-bytesBefore > maxGeneratedBytes/2:
			return errGenTooLarge
		case n+1 != sample:
		case (x.table.bytes-bytesBefore)/sample*g.count > 2*maxGeneratedBytes:
			return errGenTooLarge
		case (x.env.Steps-stepsBefore)/sample*g.count > maxRenderSteps-stepsBefore:
			return errTooManySteps
		}
	}
	return nil
}

func (x *expansion) generateOne(g *generator, variables jinja.Variables) error {
	key, err := x.render(g.key, variables)
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	at := location{length: -1}
	url, err := x.render(g.url, variables)
	if err == nil {
		at.target, err = x.table.target([]byte(url.String()))
	}
	if err != nil {
		return fmt.Errorf("url: %w", err)
	}
	if g.offset != nil {
		if at.offset, err = x.renderInteger(g.offset, variables); err != nil {
			return fmt.Errorf("offset: %w", err)
		}
		if at.length, err = x.renderInteger(g.length, variables); err != nil {
			return fmt.Errorf("length: %w", err)
		}
		if !ValidRange(at.offset, at.length) {
			return Corrupt("the key %.100q has the offset %d and the length %d", key, at.offset, at.length)
		}
	}
	return x.table.add([]byte(key.String()), at)
}

func (x *expansion) renderInteger(t jinja.Template, variables jinja.Variables) (int64, error) {
	v, err := x.render(t, variables)
	if err != nil {
		return 0, err
	}
	return v.Integer()
}

func (d *dimension) at(i int64) jinja.Value {
	if d.values != nil {
		return d.values[i]
	}
	return jinja.Int(d.start + i*d.step)
}
