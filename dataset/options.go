package dataset

import "github.com/gozarr/gozarr/array"

// Option configures [Open], [Create] and [OpenWriter]. Each ignores those that do not concern it.
type Option func(*options)

type options struct {
	arrayOptions    []array.Option
	plainArrays     []string
	locations       []Location
	registry        *Registry
	overwrite       bool
	verifyLinks     bool
	linksUnresolved bool
}

func newOptions(opts []Option) options {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	if o.registry == nil {
		o.registry = new(Registry)
	}
	return o
}

// WithArrayOptions applies options, such as a budget or a cache, to every column's arrays.
// What a cache holds serves only the Dataset that read it, and may hide later updates from it.
func WithArrayOptions(opts ...array.Option) Option {
	return func(o *options) { o.arrayOptions = append(o.arrayOptions, opts...) }
}

// WithArrays names the arrays that are the columns of a group without a manifest. The
// default is all that have a first axis, which must then have one length.
func WithArrays(names ...string) Option {
	return func(o *options) { o.plainArrays = append(o.plainArrays, names...) }
}

// WithLocations allows links beneath the given locations to be opened. By default none is.
func WithLocations(locations ...Location) Option {
	return func(o *options) { o.locations = append(o.locations, locations...) }
}

// WithLinksVerified makes a writer read each link that it is given, and refuse the rows
// if one is dead or not allowed.
func WithLinksVerified() Option { return func(o *options) { o.verifyLinks = true } }

// WithLinksUnresolved makes a [Row] or a [Batch] hold each link itself, as two strings
// that [As] turns into a [Link], in place of the bytes that it points to.
func WithLinksUnresolved() Option { return func(o *options) { o.linksUnresolved = true } }

// WithRegistry gives a writer the transforms of linked columns that are not built in.
func WithRegistry(r *Registry) Option { return func(o *options) { o.registry = r } }

// WithOverwrite lets Create delete a Zarr node that is in its way. That node must have no writer.
func WithOverwrite() Option { return func(o *options) { o.overwrite = true } }
