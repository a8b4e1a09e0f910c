package node

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
)

// ErrNoDocument is the [gozarr.ErrNotFound] of an update whose node is missing, as
// distinct from one that its function returned.
var ErrNoDocument = fmt.Errorf("%w", gozarr.ErrNotFound)

// UpdateArray replaces an array's metadata by what f makes of the stored one, with
// a compare-and-swap of each document that changes. f may run more than once, and
// its last result is the one stored and returned.
func UpdateArray(ctx context.Context, st *blobstore.Store, path string, format int, f func(*metadata.Array) (*metadata.Array, error)) (*metadata.Array, error) {
	n, err := update(ctx, st, path, format, Zarray, func(n metadata.Node) (_ metadata.Node, err error) {
		if n.Array == nil {
			return n, fmt.Errorf("%w: %s is no longer an array", gozarr.ErrConflict, Describe(path))
		}
		n.Array, err = f(n.Array)
		return n, err
	})
	return n.Array, err
}

// UpdateGroup is UpdateArray for a group. In v2, f is at first not shown the consolidated metadata.
// If it gives some, it runs again within the swap of .zmetadata, and is shown the copies there.
// Otherwise .zmetadata only has the group's own attributes brought up to date. An undotted one is
// treated alike, if it exists.
func UpdateGroup(ctx context.Context, st *blobstore.Store, path string, format int, f func(*metadata.Group) (*metadata.Group, error)) (*metadata.Group, error) {
	path, err := Clean(path)
	if err != nil {
		return nil, err
	}
	n, err := update(ctx, st, path, format, Zgroup, func(n metadata.Node) (_ metadata.Node, err error) {
		if n.Group == nil {
			return n, fmt.Errorf("%w: %s is no longer a group", gozarr.ErrConflict, Describe(path))
		}
		n.Group, err = f(n.Group)
		return n, err
	})
	if err != nil || format != 2 {
		return n.Group, err
	}
	if n.Group.Consolidated() == nil {
		f = nil
	}
	c, err := copyV2(ctx, st, path, Zmetadata, f)
	if err != nil {
		return nil, err
	}
	undotted, err := ReadUndotted(ctx, st, path)
	if undotted != nil {
		_, err = copyV2(ctx, st, path, UndottedZmetadata, f)
	}
	return n.Group.WithConsolidated(c), err
}

// copyV2 brings a v2 group's own attributes up to date in one of its consolidated documents, and
// replaces the copies there by those that f gives, unless f is nil. It returns the copies that it leaves.
func copyV2(ctx context.Context, st *blobstore.Store, path, name string, f func(*metadata.Group) (*metadata.Group, error)) (c *metadata.Consolidated, _ error) {
	err := updateZmetadata(ctx, st, path, name, func(old *metadata.Group) (*metadata.Group, error) {
		if c = nil; old != nil {
			c = old.Consolidated()
		} else if f == nil {
			return nil, nil
		}
		// Read within the swap, so that the last of racing updates copies the last attributes.
		fresh, err := parseV2(path, fetch(ctx, st, path, Zgroup, Zattrs))
		if fresh.Group == nil {
			return nil, cmp.Or(err, notFound(st, path))
		}
		if f != nil {
			changed, err := f(fresh.Group.WithConsolidated(c))
			if err != nil {
				return nil, err
			}
			c = changed.Consolidated()
		}
		return fresh.Group.WithConsolidated(c), nil
	})
	return c, err
}

// updateZmetadata stores the group that f returns under a name, unless that is nil. f is
// given nil if the document is absent or cannot be parsed.
func updateZmetadata(ctx context.Context, st *blobstore.Store, path, name string, f func(*metadata.Group) (*metadata.Group, error)) error {
	return SwapDocument(ctx, st, Key(path, name), func(stored []byte) ([]byte, error) {
		g, err := f(parseCopy(name, stored).Group)
		if g == nil {
			return nil, err
		}
		data, err := documentOf(metadata.Node{Group: g}, Zmetadata)
		if err != nil || sameText(data, stored) {
			return nil, inDocument(path, err)
		}
		return data, nil
	})
}

func documentOf(n metadata.Node, name string) ([]byte, error) {
	docs, err := n.Documents()
	for _, doc := range docs {
		if doc.Name == name {
			return doc.Data, err
		}
	}
	return nil, err
}

// An edit applies a change to a node's stored documents.
type edit struct {
	path   string
	own    string // the name of the node's own document
	change func(metadata.Node) (metadata.Node, error)

	stored  map[string][]byte // what the result is based on
	result  metadata.Node
	changed map[string][]byte // the result's documents that differ
}

func update(ctx context.Context, st *blobstore.Store, path string, format int, v2Name string, change func(metadata.Node) (metadata.Node, error)) (metadata.Node, error) {
	path, err := Clean(path)
	if err != nil {
		return metadata.Node{}, err
	}
	if err := CheckWritable(st); err != nil {
		return metadata.Node{}, err
	}
	e := &edit{path: path, own: ZarrJSON, change: change, stored: map[string][]byte{}}
	if format == 2 {
		e.own = v2Name
		err = e.applyV2(ctx, st)
	} else {
		err = e.swap(ctx, st, ZarrJSON)
	}
	if err != nil {
		return metadata.Node{}, err
	}
	return e.result, nil
}

// applyV2 runs the change once to learn which of the two documents to swap.
func (e *edit) applyV2(ctx context.Context, st *blobstore.Store) (err error) {
	names := []string{ZarrJSON, e.own, Zattrs}
	get := fetch(ctx, st, e.path, names...)
	for _, name := range names {
		if e.stored[name], err = get(name); err != nil {
			return err
		}
	}
	if e.stored[ZarrJSON] != nil {
		return fmt.Errorf("%w: %s now has a zarr.json, which hides its v2 metadata; open it again", gozarr.ErrConflict, Describe(e.path))
	}
	if err := e.run(); err != nil {
		return err
	}
	swapped := map[string]bool{}
	// A run during the swap of .zattrs may be the first to change the other.
	for _, name := range []string{e.own, Zattrs, e.own} {
		if e.changed[name] != nil && !swapped[name] {
			if err := e.swap(ctx, st, name); err != nil {
				return err
			}
			swapped[name] = e.changed[name] != nil
		}
	}
	return nil
}

func (e *edit) swap(ctx context.Context, st *blobstore.Store, name string) error {
	return SwapDocument(ctx, st, Key(e.path, name), func(old []byte) ([]byte, error) {
		if e.changed == nil || (old == nil) != (e.stored[name] == nil) || !bytes.Equal(old, e.stored[name]) {
			e.stored[name] = bytes.Clone(old)
			if err := e.run(); err != nil {
				return nil, err
			}
		}
		return e.changed[name], nil
	})
}

func (e *edit) run() error {
	before, err := e.parse()
	if err != nil {
		return err
	}
	if e.result, err = e.change(before); err != nil {
		return err
	}
	if e.result == (metadata.Node{}) || e.result.Format() != before.Format() {
		return fmt.Errorf("%w: an update of %s must give metadata in the same format", gozarr.ErrInvalid, Describe(e.path))
	}
	old, _ := before.Documents() // Without them, every document counts as changed.
	docs, err := e.result.Documents()
	if err != nil {
		return inDocument(e.path, err)
	}
	e.changed = map[string][]byte{}
	for _, doc := range docs {
		e.changed[doc.Name] = doc.Data
	}
	for _, doc := range old {
		if bytes.Equal(e.changed[doc.Name], doc.Data) {
			delete(e.changed, doc.Name)
		}
	}
	return nil
}

func (e *edit) parse() (metadata.Node, error) {
	switch {
	case e.stored[e.own] == nil:
		return metadata.Node{}, fmt.Errorf("%s: %w", Key(e.path, e.own), ErrNoDocument)
	case e.own == ZarrJSON:
		n, err := metadata.ParseV3(e.stored[ZarrJSON])
		return n, inDocument(e.path, err)
	}
	return parseV2(e.path, func(name string) ([]byte, error) { return e.stored[name], nil })
}
