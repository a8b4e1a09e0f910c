package blobstore

import (
	"context"
	"sync"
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
