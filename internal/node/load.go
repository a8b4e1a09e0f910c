package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/metadata"
)

// ErrNoNode is the [gozarr.ErrNotFound] of a path that has no document of its own, as distinct
// from that of a node of the wrong kind.
var ErrNoNode = fmt.Errorf("%w", gozarr.ErrNotFound)

// Load reads the node at a path, in v3 if it has both formats, in one round trip
// for v3 and two for v2. It does not read .zmetadata.
func Load(ctx context.Context, st *blobstore.Store, path string) (metadata.Node, error) {
	return load(ctx, st, path, Zarray, Zgroup, Zattrs)
}

// LoadConsolidated is Load, and in the same round trips gives a v2 group the copy
// in its .zmetadata. One that cannot be parsed is passed over, as it is in v3.
func LoadConsolidated(ctx context.Context, st *blobstore.Store, path string) (metadata.Node, error) {
	return load(ctx, st, path, Zarray, Zgroup, Zattrs, Zmetadata)
}

func load(ctx context.Context, st *blobstore.Store, path string, v2Names ...string) (metadata.Node, error) {
	path, err := Clean(path)
	if err != nil {
		return metadata.Node{}, err
	}
	// Only a telling name or a missing node is worth the requests that show a repository or a set.
	place := st.URL()
	if slices.ContainsFunc(strings.Split(place, "/"), isTellingName) {
		if _, err := st.Detect(ctx); err != nil {
			return metadata.Node{}, err
		}
		place = st.URL()
	}
	n, err := loadClean(ctx, st, path, v2Names...)
	// A bucket that may not be listed answers for a missing node with a denial.
	if errors.Is(err, ErrNoNode) || errors.Is(err, errParquetReferences) || errors.Is(err, fs.ErrPermission) {
		if _, err := st.Detect(ctx); err != nil {
			return metadata.Node{}, err
		}
	}
	// This also holds if another goroutine found one while the documents were on their way.
	if st.URL() != place {
		return loadClean(ctx, st, path, v2Names...)
	}
	return n, err
}

func isTellingName(name string) bool {
	return address.IsRepository(name) || address.IsParquetName(name)
}

func loadClean(ctx context.Context, st *blobstore.Store, path string, v2Names ...string) (metadata.Node, error) {
	zarrJSON, err := Read(ctx, st, Key(path, ZarrJSON))
	if err != nil {
		return metadata.Node{}, err
	}
	return loadGiven(ctx, st, path, zarrJSON, v2Names...)
}

// loadGiven is load for a clean path whose zarr.json has been asked for.
func loadGiven(ctx context.Context, st *blobstore.Store, path string, zarrJSON []byte, v2Names ...string) (metadata.Node, error) {
	if zarrJSON != nil {
		n, err := metadata.ParseV3(zarrJSON)
		return n, inDocument(path, err)
	}
	n, err := parseV2(path, fetch(ctx, st, path, v2Names...))
	if err == nil && n == (metadata.Node{}) {
		err = notFound(st, path)
	}
	return n, err
}

func notFound(st *blobstore.Store, p string) error {
	where := st.Sub(p).URL()
	if where == "" {
		where = Describe(p)
	}
	if IsDocument(path.Base(p)) {
		return fmt.Errorf("%w: %s names a metadata document; give the folder that holds it", gozarr.ErrNotFound, where)
	}
	return fmt.Errorf("%w: no Zarr array or group at %s (no zarr.json, .zarray or .zgroup)", ErrNoNode, where)
}

// absent reports a definite "no such key", which includes one beneath a stray file.
func absent(err error) bool {
	return errors.Is(err, gozarr.ErrNotFound) || errors.Is(err, blobstore.ErrNotFolder)
}

// Read returns a document, or nil if and only if there is none.
func Read(ctx context.Context, st *blobstore.Store, key string) ([]byte, error) {
	data, err := st.Get(ctx, key, jsondoc.MaxBytes)
	switch {
	case absent(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return present(data, true), nil
}

// present tells an empty document from none.
func present(data []byte, exists bool) []byte {
	if !exists {
		return nil
	}
	if data == nil {
		return []byte{}
	}
	return data
}

// A source gives a node's document by name, as [Read] does.
type source func(name string) ([]byte, error)

// fetch gives the named documents of a node. From a remote store they are requested
// together, and otherwise when they are needed.
func fetch(ctx context.Context, st *blobstore.Store, path string, names ...string) source {
	reads := make(map[string]func() ([]byte, error), len(names))
	var requests sync.WaitGroup
	for _, name := range names {
		read := sync.OnceValues(func() ([]byte, error) { return Read(ctx, st, Key(path, name)) })
		if reads[name] = read; st.Remote() {
			requests.Go(func() { _, _ = read() }) // The outcome is kept for whoever needs it.
		}
	}
	requests.Wait()
	return func(name string) ([]byte, error) {
		if read, ok := reads[name]; ok {
			return read()
		}
		return nil, nil
	}
}

// parseV2 returns the zero Node if there is none.
func parseV2(path string, get source) (n metadata.Node, err error) {
	var zgroup, zattrs []byte
	zarray, err := get(Zarray)
	if err == nil && zarray == nil {
		zgroup, err = get(Zgroup)
	}
	if err == nil && (zarray != nil || zgroup != nil) {
		zattrs, err = get(Zattrs)
	}
	if err != nil {
		return n, err
	}
	if zarray != nil {
		n.Array, err = metadata.ParseV2Array(zarray, zattrs)
		return n, inDocument(path, err)
	}
	if zgroup != nil {
		if n.Group, err = metadata.ParseV2Group(zgroup, zattrs); err != nil {
			return n, inDocument(path, err)
		}
	}
	zmetadata, err := get(Zmetadata)
	if err != nil || zmetadata == nil {
		return n, err
	}
	if err := refuseReferences(zmetadata); err != nil {
		return metadata.Node{}, inDocument(path, err)
	}
	switch copied, err := metadata.ParseV2Consolidated(zmetadata); {
	case n.Group == nil: // Web servers are often given the copy alone.
		return metadata.Node{Group: copied}, inDocument(path, err)
	case err == nil:
		n.Group = n.Group.WithConsolidated(copied.Consolidated())
	}
	return n, nil
}

// firstPresent returns the first of the named documents that a path has, or "".
func firstPresent(ctx context.Context, st *blobstore.Store, path string, names ...string) (string, error) {
	errs := make([]error, len(names))
	var requests sync.WaitGroup
	for i, name := range names {
		stat := func() { _, errs[i] = st.Stat(ctx, Key(path, name)) }
		if st.Remote() {
			requests.Go(stat)
		} else {
			stat()
		}
	}
	requests.Wait()
	for i, err := range errs {
		if err == nil {
			return names[i], nil
		}
		if !absent(err) {
			return "", err
		}
	}
	return "", nil
}
