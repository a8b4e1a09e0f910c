package blobstore

import (
	"context"
	"fmt"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
)

// parsePipeline refuses an unknown adapter before anything is opened.
func parsePipeline(text string) (address.Pipeline, error) {
	p, err := address.Parse(text)
	for _, a := range p.Adapters {
		if a.Name == "zip" {
			continue
		}
		if _, err := findAdapter(a.Name); err != nil {
			return p, err
		}
	}
	return p, err
}

func openPipeline(ctx context.Context, text string, c config) (*Store, error) {
	if c.optionErr != nil {
		return nil, c.optionErr
	}
	p, err := parsePipeline(text)
	if err != nil {
		if s := openLiteral(ctx, text, c); s != nil {
			return s.detectable(), nil
		}
		return nil, err
	}
	t := target{adapted: len(p.Adapters) > 0}
	if !t.adapted {
		t.beneath = nodePath(p.Node)
	} else {
		t.set = p.Adapters[0].Name == kerchunkAdapter
	}
	s, err := openRoot(ctx, p.Root, t, c)
	if err != nil {
		return nil, err
	}
	for _, a := range p.Adapters {
		adapt := adaptRegistered
		if a.Name == "zip" {
			adapt = adaptZip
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
	if s, err = enterNamedSet(ctx, s); err == nil {
		err = s.requireFormat(ctx, p.Format)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s.detectable(), nil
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

// adaptZip opens the archive at which base is rooted. It takes base over, unless it fails.
func adaptZip(ctx context.Context, base *Store, a address.Adapter) (*Store, error) {
	inside, err := a.Path()
	if err != nil {
		return nil, err
	}
	key := base.dir()
	if key == "" {
		return nil, errArchiveIsFolder
	}
	return openArchive(ctx, base.rootedAt(""), key, inside)
}

var errArchiveIsFolder = fmt.Errorf(`%w: "zip:" must follow a file, and not a folder`, gozarr.ErrInvalid)
