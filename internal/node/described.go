package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
)

// CannotList reports whether a listing failed because the store has none, or denies it to
// credentials that may still read.
func CannotList(st *blobstore.Store, err error) bool {
	return errors.Is(err, gozarr.ErrUnsupported) || st.Remote() && errors.Is(err, fs.ErrPermission)
}

// Describing a node by consolidated metadata other than its own zarr.json or .zmetadata takes
// requests that most stores do not need. So both functions below are for after a failure, which
// they are given as the cause, and return if they find nothing.

// FindCopies returns a group that could not be listed, with the copies of the nodes beneath it.
// They come from its undotted document, or else from the nearest group above that describes it.
func FindCopies(ctx context.Context, st *blobstore.Store, path string, own *metadata.Group, cause error) (*metadata.Group, error) {
	found, err := search{format: own.Format()}.run(ctx, st.Sub(path), cause)
	if err != nil {
		return nil, err
	}
	return own.WithConsolidated(found.Group.Consolidated()), nil
}

// FindUndocumented returns a node that has no documents of its own, as [FindCopies] finds it.
// A group comes with the copies of the nodes beneath it.
func FindUndocumented(ctx context.Context, st *blobstore.Store, path string, cause error) (metadata.Node, error) {
	if ctx.Value(documentsOnly{}) != nil {
		return metadata.Node{}, cause
	}
	folder, s := st.Sub(path), search{}
	err := gozarr.ErrNotFound // of an empty folder
	for _, err = range folder.ListDir(ctx, "") {
		break
	}
	if s.listable = err == nil; !s.listable && !CannotList(st, err) {
		return metadata.Node{}, orCancelled(ctx, cause)
	}
	return s.run(ctx, folder, cause)
}

type documentsOnly struct{}

// DocumentsOnly returns a context in which [FindUndocumented] does not look.
func DocumentsOnly(ctx context.Context) context.Context {
	return context.WithValue(ctx, documentsOnly{}, true)
}

func orCancelled(ctx context.Context, cause error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return cause
}

// A search looks for the description of one node.
type search struct {
	format   int // of the group's own documents, or 0 if the node has none
	listable bool
}

// copyNames are the documents to try in each folder, by the node's format.
var copyNames = map[int][]string{
	0: {ZarrJSON, Zmetadata, UndottedZmetadata},
	2: {Zmetadata, UndottedZmetadata},
	3: {ZarrJSON},
}

func (s search) run(ctx context.Context, folder *blobstore.Store, cause error) (metadata.Node, error) {
	n, err := s.climb(ctx, folder)
	switch {
	case n != metadata.Node{}:
		return n, nil
	case errors.Is(err, errParquetReferences):
		return n, err
	case err != nil:
		// The cause keeps its kind: what went wrong above is only a remark.
		cause = fmt.Errorf("%w; looking for consolidated metadata failed too: %s", cause, err.Error())
	case s.format == 0:
		cause = ExplainReferences(ctx, folder, "", cause)
	}
	return n, orCancelled(ctx, cause)
}

// climb returns the zero Node if nothing describes the one in a folder.
func (s search) climb(ctx context.Context, folder *blobstore.Store) (none metadata.Node, _ error) {
	if s.format != 3 {
		n, err := firstCopy(ctx, folder, UndottedZmetadata)
		if n.Group != nil && s.listable {
			if contents, err := ListFolder(ctx, folder, ""); err != nil || contents.Unfinished != "" {
				return none, err
			}
		}
		if n.Group != nil || err != nil {
			return n, err
		}
	}
	for above, relative := folder, ""; ; {
		parent, name := above.Parent()
		if parent == nil {
			return none, nil
		}
		defer parent.Close()
		above, relative = parent, strings.TrimSuffix(name+"/"+relative, "/")
		holder, err := firstCopy(ctx, above, copyNames[s.format]...)
		if err != nil || holder.Array != nil {
			return none, err
		}
		if holder.Group == nil || holder.Group.Consolidated() == nil {
			continue
		}
		n, err := describedBy(holder.Group, relative)
		switch {
		case s.format != 0 && n.Group == nil:
			continue // The group's own documents show that this copy is out of date.
		case s.format == 0 && n != none:
			if ok, err := (survey{above, holder.Group.Consolidated(), s.listable}).confirms(ctx, relative, n); !ok {
				return none, err
			}
		}
		// The nearest copy has the last word on a node without documents, since a deletion
		// does not reach the copies above the store that it was made in.
		return n, err
	}
}

// firstCopy returns the first of a folder's named documents that parses. A denial or a web page
// is passed over like an absent document, since the folder may be no part of the hierarchy.
func firstCopy(ctx context.Context, folder *blobstore.Store, names ...string) (n metadata.Node, _ error) {
	for _, name := range names {
		data, err := Read(ctx, folder, name)
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, blobstore.ErrObstructed) {
			return n, err
		}
		if name == Zmetadata {
			if err := refuseReferences(data); err != nil {
				return n, fmt.Errorf("%s/%w", folder.URL(), err)
			}
		}
		if n = parseCopy(name, data); n != (metadata.Node{}) {
			break
		}
	}
	return n, nil
}

// describedBy returns a node as a consolidated group describes it, or the zero Node.
func describedBy(holder *metadata.Group, relative string) (metadata.Node, error) {
	n, err := holder.Consolidated().Node(relative)
	beneath := holder.Consolidated().Sub(relative)
	if errors.Is(err, gozarr.ErrNotFound) {
		if len(beneath.Paths()) == 0 {
			return n, nil
		}
		n.Group, err = metadata.NewGroup(holder.Format(), metadata.Attributes{}) // Some writers list only arrays.
	}
	if n.Group != nil {
		n.Group = n.Group.WithConsolidated(beneath)
	}
	return n, err
}
