package blobstore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
)

// An adapter makes a new store of the file or the folder at which base is rooted. It takes base
// over, unless it fails.
type adapter func(ctx context.Context, base *Store, a address.Adapter) (*Store, error)

// adapters serve the parts of a URL pipeline between its root and a last "zarr:".
var adapters = map[string]adapter{"zip": adaptZip}

// parsePipeline refuses an unknown adapter before anything is opened.
func parsePipeline(text string) (address.Pipeline, error) {
	p, err := address.Parse(text)
	for _, a := range p.Adapters {
		if _, ok := registeredAdapters.Load(a.Name); !ok && adapters[a.Name] == nil {
			known := strings.Join(slices.Sorted(maps.Keys(adapters)), ", ")
			return p, fmt.Errorf(`%w: the adapter %q is not one of %s, zarr, zarr2 and zarr3; if the "|" is part of a name, use a URL and write it as %%7C`, gozarr.ErrUnsupported, a.Name, known)
		}
	}
	return p, err
}

func openPipeline(ctx context.Context, text string, c config) (*Store, error) {
	p, err := parsePipeline(text)
	if err != nil {
		if s := openLiteral(ctx, text, c); s != nil {
			return s, nil
		}
		return nil, err
	}
	t := target{adapted: len(p.Adapters) > 0}
	if !t.adapted {
		t.beneath = nodePath(p.Node)
	}
	s, err := openRoot(ctx, p.Root, t, c)
	if err != nil {
		return nil, err
	}
	for _, a := range p.Adapters {
		adapt := adapters[a.Name]
		if adapt == nil {
			adapt = adaptRegistered
		}
		next, err := adapt(ctx, s, a)
		if err != nil {
			_ = s.Close()
			return nil, err
		}
		s = next
	}
	if t.adapted {
		s.rootedAt(nodePath(strings.TrimSuffix(s.prefix+p.Node, "/")))
	}
	if err := s.requireFormat(ctx, p.Format); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// openLiteral opens a folder whose name only looks like a pipeline, as "run|lr:0.1" does.
// It returns nil if there is none.
func openLiteral(ctx context.Context, text string, c config) *Store {
	if !address.MayBeLiteral(text) {
		return nil
	}
	s, err := openRoot(ctx, text, target{}, c)
	if err != nil {
		return nil
	}
	if !s.holdsObjects(ctx, "") && !s.holdsNode(ctx, "") {
		_ = s.Close()
		return nil
	}
	return s
}

func adaptZip(ctx context.Context, base *Store, a address.Adapter) (*Store, error) {
	inside, err := a.Path()
	if err != nil {
		return nil, err
	}
	key := strings.TrimSuffix(base.prefix, "/")
	if key == "" {
		return nil, errArchiveIsFolder
	}
	return openArchive(ctx, base.rootedAt(""), key, inside)
}

var errArchiveIsFolder = fmt.Errorf(`%w: "zip:" must follow a file, and not a folder`, gozarr.ErrInvalid)

func adaptRegistered(ctx context.Context, at *Store, a address.Adapter) (*Store, error) {
	registered, _ := registeredAdapters.Load(a.Name)
	base, name := at.Parent()
	if base == nil {
		base = at.Sub("")
	}
	s, path, err := registered.(Adapter).Open(ctx, base, name, a.Text)
	if err != nil {
		return nil, err
	}
	if x, ok := s.backend.(*indexed); ok {
		x.owned = at
	}
	return s.rootedAt(path), nil
}
