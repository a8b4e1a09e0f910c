package icechunk

import (
	"context"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/address"
)

func init() { blobstore.RegisterAdapter(blobstore.Adapter{Name: "icechunk", Open: openAddress}) }

func openAddress(ctx context.Context, base *blobstore.Store, name, text string) (*blobstore.Store, string, error) {
	version, path, err := address.Adapter{Name: "icechunk", Text: text}.Versioned()
	var v Version
	if err == nil && version != "" {
		v, err = ParseVersion(version)
	}
	if err != nil {
		return nil, "", err
	}
	r := newRepository(base.Sub(name))
	h, err := r.detect(ctx)
	if err != nil {
		return nil, "", err
	}
	s, err := r.storeAt(ctx, h, v)
	return s, path, err
}
