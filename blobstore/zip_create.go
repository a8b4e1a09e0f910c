package blobstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

// CreateZip starts a new zip archive at a path or a cloud URL, which may go on to a folder
// inside it. The result is a full read-write store, kept in a temporary folder until
// [Store.Close] publishes the archive whole, or [Store.Discard] drops it. ctx covers both.
//
// An existing archive gives [gozarr.ErrExists], unless [WithOverwrite] is given. If Close
// fails, its error names the folder in which the objects remain.
//
// An archive named .ozx is laid out as OME-NGFF's RFC-9 recommends.
func CreateZip(ctx context.Context, url string, opts ...Option) (*Store, error) {
	s, err := createZip(ctx, url, newConfig(opts))
	if err != nil {
		return nil, fmt.Errorf("create archive %s: %w", withoutSecrets(url), err)
	}
	return s, nil
}

// WithOverwrite lets [CreateZip] replace an existing file.
func WithOverwrite() Option { return func(c *config) { c.overwrite = true } }

type newArchive struct {
	holder    *Store
	key       string
	inside    string
	overwrite bool
	staging   string // a folder
}

func createZip(ctx context.Context, text string, c config) (*Store, error) {
	p, err := parsePipeline(text)
	if err != nil {
		return nil, err
	}
	a, err := placeArchive(ctx, p, &c)
	if err != nil {
		return nil, err
	}
	if err := a.checkPlace(ctx); err != nil {
		return nil, errors.Join(err, a.holder.Close())
	}
	c.noSync = true
	// Both are made while the folder exists, so that neither takes its loss for emptiness.
	s, staged := newLocal(a.staging, c), newLocal(a.staging, c)
	names := newStagedNames()
	s.backend.(*local).names, staged.backend.(*local).names = names, names
	s.location, s.adapters = a.holder.archiveAddress(a.key)
	s.format = p.Format
	s.finish = func(publish bool) error {
		defer a.holder.Close()
		if publish {
			if err := a.publish(ctx, staged); err != nil {
				return fmt.Errorf("%w; the objects remain in %s", err, a.staging)
			}
		}
		return openfiles.Brief.Use(context.WithoutCancel(ctx), func() error { return os.RemoveAll(a.staging) })
	}
	return s.rootedAt(a.inside), nil
}

var errNestedArchive = fmt.Errorf("%w: an archive cannot be written inside another file", gozarr.ErrUnsupported)

func placeArchive(ctx context.Context, p address.Pipeline, c *config) (*newArchive, error) {
	localName, u, err := parseRoot(p.Root, c)
	if err != nil {
		return nil, err
	}
	// Before "zip:", the whole of the root is the archive, whatever the names in it.
	piped, beneath := len(p.Adapters) > 0, ""
	if piped {
		if len(p.Adapters) > 1 || p.Adapters[0].Name != "zip" {
			return nil, errNestedArchive
		}
		if beneath, err = p.Adapters[0].Path(); err != nil {
			return nil, err
		}
	}
	beneath = nodePath(joinKeys(beneath, p.Node))
	cut := func(root string) (key, inside string) {
		if piped {
			return root, beneath
		}
		whole := joinKeys(root, beneath)
		if key, inside, ok := cutArchive(whole); ok {
			return key, inside
		}
		return whole, ""
	}

	a := &newArchive{overwrite: c.overwrite}
	stagingName := ".gozarr-zip-" + rand.Text()[:13]
	if u != nil {
		a.key, a.inside = cut(nodePath(u.Path))
		a.staging = filepath.Join(os.TempDir(), stagingName)
		a.holder, err = openBucket(ctx, u, *c)
		return a, err
	}
	if !piped {
		localName, beneath = joinLocal(localName, beneath), ""
	}
	existing, info, rest, err := splitExisting(localName)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir() && rest != "":
		a.key, a.inside = cut(rest)
	case piped && rest != "":
		return nil, errNestedArchive
	default:
		existing, a.key, a.inside = filepath.Dir(existing), filepath.Base(existing), joinKeys(rest, beneath)
	}
	// The objects go beside the archive, since the temporary folder is often small or in memory.
	a.staging, a.holder = filepath.Join(existing, stagingName), newLocal(existing, *c)
	return a, nil
}

// checkPlace fails now where publishing would fail after all the work.
func (a *newArchive) checkPlace(ctx context.Context) error {
	if !a.holder.Writable() {
		return errReadOnly
	}
	switch _, err := a.holder.Stat(ctx, a.key); {
	case err == nil && !a.overwrite:
		return gozarr.ErrExists
	case err != nil && !errors.Is(err, gozarr.ErrNotFound):
		return err
	// A bucket can hold both, and the archive would then hide the folder from Open.
	case err != nil && a.holder.remote && a.holder.holdsObjects(ctx, a.key):
		return fmt.Errorf("%w: a folder has the archive's name", gozarr.ErrInvalid)
	}
	return os.Mkdir(a.staging, 0o700)
}

func (a *newArchive) publish(ctx context.Context, staged *Store) error {
	defer staged.Close()
	var keys []string
	for e, err := range staged.List(ctx, "") {
		if err != nil {
			return err
		}
		keys = append(keys, e.Key)
	}
	slices.Sort(keys)
	write := func(w io.Writer) error { return writeZip(ctx, w, staged, keys, address.IsOZX(a.key)) }
	if folder, ok := a.holder.backend.(*local); ok {
		return folder.stream(ctx, a.key, a.overwrite, write)
	}
	return spool(a.staging, write, func(data []byte) error {
		if a.overwrite {
			return a.holder.Put(ctx, a.key, data)
		}
		return a.holder.Create(ctx, a.key, data)
	})
}
