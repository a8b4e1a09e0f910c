package blobstore

import (
	"context"
	"net/url"

	"github.com/gozarr/gozarr"
)

func openRemote(context.Context, *url.URL, config) (*Store, error) { return nil, gozarr.ErrUnsupported }
func openArchive(context.Context, *Store, string, string, config, bool) (*Store, error) {
	return nil, gozarr.ErrUnsupported
}

// CreateZip starts a new archive.
func CreateZip(context.Context, string, ...Option) (*Store, error) { return nil, gozarr.ErrUnsupported }
