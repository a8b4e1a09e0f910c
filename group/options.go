package group

import (
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
)

// An Option changes how a group is opened, created or migrated. One that does not
// concern the function it is given to has no effect.
type Option func(*config)

type config struct {
	withoutConsolidated bool
	arrayOptions        []array.Option
	overwrite           bool
	removeV2            bool
	dryRun              bool
	onWarning           func(gozarr.Warning) // may be nil
}

func (c config) warn(warnings ...gozarr.Warning) {
	if c.onWarning == nil {
		return
	}
	for _, w := range warnings {
		c.onWarning(w)
	}
}

func (c config) with(opts []Option) config {
	for _, opt := range opts {
		opt(&c)
	}
	return c
}

// WithoutConsolidated reads each node's own documents, even if the group has a
// consolidated copy of them.
func WithoutConsolidated() Option { return func(c *config) { c.withoutConsolidated = true } }

// WithArrayOptions applies options to every array that is opened or created through
// the group or its subgroups.
func WithArrayOptions(opts ...array.Option) Option {
	return func(c *config) { c.arrayOptions = slices.Concat(c.arrayOptions, opts) }
}

// WithOverwrite lets a new group replace the node at its path, and all that lies
// beneath it. A folder that is not a Zarr node is never deleted.
func WithOverwrite() Option { return func(c *config) { c.overwrite = true } }

// WithV2Removed makes [Migrate] delete the v2 documents once all the v3 ones are stored.
func WithV2Removed() Option { return func(c *config) { c.removeV2 = true } }

// WithDryRun makes [Migrate] check and report without writing.
func WithDryRun() Option { return func(c *config) { c.dryRun = true } }

// WithWarnings makes [Migrate] and [Group.Consolidate] call report with each warning, before they
// write anything. Calls do not overlap.
func WithWarnings(report func(gozarr.Warning)) Option {
	return func(c *config) { c.onWarning = report }
}
