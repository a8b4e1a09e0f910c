package blobstore

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
)

// An Adapter serves one part of a URL pipeline, such as "icechunk://branch.main/t2m".
type Adapter struct {
	// Name is what comes before the colon, in lower case.
	Name string
	// Open returns a new store of the file or folder called name in base. name is empty if that is
	// base itself, at the root of a bucket or an archive. text is what follows the colon, undecoded,
	// and is empty if the address has no adapter. path is the decoded path of the node that text
	// names in the new store, or "". base stays open until the new store is closed.
	Open func(ctx context.Context, base *Store, name, text string) (s *Store, path string, err error)
}

var registeredAdapters sync.Map // of Adapter, by name

// RegisterAdapter adds an adapter to [Open]. Call it from init. It panics if the name is taken,
// or if a has no Name or no Open.
//
// Those named "icechunk" and "kerchunk" also serve addresses that lead into a repository or a
// reference set without naming an adapter.
func RegisterAdapter(a Adapter) {
	if a.Name == "" || a.Open == nil {
		panic("blobstore: an adapter needs a Name and an Open function")
	}
	if _, taken := registeredAdapters.LoadOrStore(a.Name, a); taken || a.Name == "zip" {
		panic("blobstore: the adapter " + a.Name + " is registered twice")
	}
}

// The adapters of this module, each of which is in the package of its name.
const icechunkAdapter, kerchunkAdapter = "icechunk", "kerchunk"

var ourAdapters = map[string]string{icechunkAdapter: "an Icechunk repository", kerchunkAdapter: "a kerchunk reference set"}

func findAdapter(name string) (Adapter, error) {
	if a, ok := registeredAdapters.Load(name); ok {
		return a.(Adapter), nil
	}
	if what, ours := ourAdapters[name]; ours {
		return Adapter{}, fmt.Errorf(`%w: %s needs import _ "github.com/gozarr/gozarr/blobstore/%s"`, gozarr.ErrUnsupported, what, name)
	}
	known := []string{"zip"}
	for name := range registeredAdapters.Range {
		known = append(known, name.(string))
	}
	slices.Sort(known)
	return Adapter{}, fmt.Errorf(`%w: the adapter %q is not one of %s, zarr, zarr2 and zarr3; if the "|" is part of a name, use a URL and write it as %%7C`, gozarr.ErrUnsupported, name, strings.Join(known, ", "))
}

// mount opens what is called name in base through an adapter, at the node that text names.
func mount(ctx context.Context, adapter string, base *Store, name, text string) (*Store, error) {
	a, err := findAdapter(adapter)
	if err != nil {
		return nil, err
	}
	s, path, err := a.Open(ctx, base, name, text)
	if err != nil {
		return nil, err
	}
	return s.rootedAt(joinKeys(s.dir(), path)), nil
}

// mountAt is mount for the file or the folder at which a store is rooted.
func mountAt(ctx context.Context, adapter string, at *Store, text string) (*Store, error) {
	base, name := at.Parent()
	if base == nil {
		return mount(ctx, adapter, at.stored(), "", text)
	}
	s, err := mount(ctx, adapter, base.stored(), name, text)
	if err != nil {
		_ = base.Close()
		return nil, err
	}
	s.owned = append(s.owned, base)
	return s, nil
}

// adaptRegistered applies an adapter to the file or the folder at which a store is rooted. It takes
// that store over, unless it fails.
func adaptRegistered(ctx context.Context, at *Store, a address.Adapter) (*Store, error) {
	subject := at.stored()
	// An archive stands for the folder of its content, as it does where no adapter follows.
	if _, ours := ourAdapters[a.Name]; ours && address.IsArchive(at.dir()) {
		if archive, err := adaptZip(ctx, at.stored(), address.Adapter{}); err == nil {
			subject = archive
		}
	}
	s, err := mountAt(ctx, a.Name, subject, a.Text)
	if err != nil {
		_ = subject.Close()
		return nil, err
	}
	s.owned = append(s.owned, subject, at)
	return s, nil
}
