// Package convention is how copies, migrations and checks learn what other programs mean by the
// nodes of a hierarchy. Each convention answers three questions: what is wrong with this node,
// how is its metadata converted, and which objects belong to it.
//
// To add one, embed [None] in a type, give it the methods that it needs, and put it in [Known].
package convention

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/metadata"
)

// A Convention gives Zarr nodes a meaning beyond the format's. It is asked about every node, and
// has nothing to say of those that are not its own. It is safe for concurrent use.
type Convention interface {
	// Check returns what breaks the convention's rules at a node of a hierarchy.
	Check(ctx context.Context, h *Hierarchy, n Node) ([]Problem, error)
	// Convert makes the metadata of a node's copy mean what the node's own does, and warns where
	// it cannot. An error refuses the copy.
	Convert(c *Conversion) error
	// Objects says which objects belong to a node. It has only the node's metadata to go by.
	Objects(n metadata.Node) Objects
}

// Known has every convention that needs nothing above package metadata.
var Known = Set{
	xarrayDatasets{},
	xarrayMasks{},
	gdalRasters{},
	netCDFStores{},
	bioformats{},
	datasets{},
}

// A Problem is a breach of a convention's rules.
type Problem struct {
	// Kind is a short, stable name for the rule.
	Kind string
	// Path is that of the node at fault, in the store.
	Path    string
	Message string
	// Damage is false for what plain Zarr allows, and only the convention's readers refuse.
	Damage bool
}

// Warning returns the problem as one with a result that is about to be published.
func (p Problem) Warning() gozarr.Warning {
	return gozarr.Warning{Kind: gozarr.WarnIncompatible, Path: p.Path, Message: p.Message}
}

// A Conversion is one node on its way into a copy, or into another version of Zarr.
type Conversion struct {
	// Source is the hierarchy that From is part of.
	Source *Hierarchy
	From   Node
	// To is the node as it will be written. A convention may replace it with one that has other
	// attributes, dimension names or another fill value, but the same layout and codecs.
	To metadata.Node
	// CanStoreEveryChunk reports whether the chunks that the source leaves out can be stored. Only
	// then may To get a fill value that reads differently. It may list the source, or be nil.
	CanStoreEveryChunk func() bool
	// KeepsV2 is set if the node's v2 documents stay beside the new one.
	KeepsV2 bool
	// Warnings has what the conventions have said so far.
	Warnings []gozarr.Warning
}

// Warnf adds a warning about the node.
func (c *Conversion) Warnf(kind gozarr.WarningKind, format string, args ...any) {
	c.Warnings = append(c.Warnings, gozarr.Warning{Kind: kind, Path: c.From.Path, Message: fmt.Sprintf(format, args...)})
}

// Objects describes what a node has in its store, where that differs from plain Zarr.
type Objects struct {
	// Files are the keys, relative to a group, of the files that its readers look for. They need
	// not exist. Knowing their names lets them be found in a store that cannot be listed.
	Files []string
	// AnyFile is set if any file beneath the group may be its own, as when its links lead there.
	AnyFile bool
	// Links are the paths, relative to the group, of arrays that point to files. The first string
	// of each row is a URL or a path, which starts from the group if it is relative.
	Links []string
	// EveryChunk is set if a missing chunk at or beneath the node is damage.
	EveryChunk bool
	// CommitsInRoot is set if the group's consolidated metadata is the authority on the arrays
	// beneath it, whose own documents may lag behind.
	CommitsInRoot bool
}

// None is the convention that has nothing to say.
type None struct{}

// Check finds nothing.
func (None) Check(context.Context, *Hierarchy, Node) ([]Problem, error) { return nil, nil }

// Convert changes nothing.
func (None) Convert(*Conversion) error { return nil }

// Objects claims nothing.
func (None) Objects(metadata.Node) Objects { return Objects{} }
