package blobstore

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"
	"sync"

	"gocloud.dev/blob"

	"github.com/gozarr/gozarr"
)

// A Provider serves one URL scheme.
type Provider struct {
	Scheme string
	// Open returns the driver for a bucket. The URL has no path: that is the store's prefix.
	Open func(ctx context.Context, u *url.URL, settings Settings) (Driver, error)
	// Upgrade, if set, returns a driver for a gocloud bucket, or nil for one of another kind.
	Upgrade func(b *blob.Bucket, settings Settings) (Driver, error)
}

// Settings are the options that concern a [Provider].
type Settings struct {
	MaxRequests        int
	ForbiddenAsMissing bool
}

func (c config) settings() Settings {
	return Settings{MaxRequests: c.maxRequests, ForbiddenAsMissing: c.forbiddenAsMissing}
}

var providers sync.Map // of Provider, by scheme

// Register adds a scheme to [Open]. Call it from init. It panics if the scheme is taken,
// or if p has no Scheme or no Open.
func Register(p Provider) {
	if p.Scheme == "" || p.Open == nil {
		panic("blobstore: a provider needs a Scheme and an Open function")
	}
	if _, taken := providers.LoadOrStore(p.Scheme, p); taken {
		panic("blobstore: the scheme " + p.Scheme + " is registered twice")
	}
}

// WithProvider uses p, for one store, in place of the provider registered for its scheme.
// The cloud packages build their credential options on it.
func WithProvider(p Provider) Option {
	return func(c *config) { c.providers = append(c.providers, p) }
}

func (c config) provider(scheme string) (Provider, bool) {
	for i := len(c.providers) - 1; i >= 0; i-- {
		if c.providers[i].Scheme == scheme {
			return c.providers[i], true
		}
	}
	p, ok := providers.Load(scheme)
	if !ok {
		return Provider{}, false
	}
	return p.(Provider), true
}

// A cloud needs its own package, since gocloud alone reports some failures as "not found".
type cloud struct{ scheme, gocloudPackage, ourPackage string }

var clouds = []cloud{{"s3", "s3blob", "s3"}, {"gs", "gcsblob", "gcs"}, {"azblob", "azureblob", "azure"}}

func (c cloud) notImported() error {
	return fmt.Errorf(`%w: %s:// needs import _ "github.com/gozarr/gozarr/blobstore/%s"`, gozarr.ErrUnsupported, c.scheme, c.ourPackage)
}

// openRemote opens a URL with a prefix, which may lead into an archive.
func openRemote(ctx context.Context, u *url.URL, t target, c config) (*Store, error) {
	prefix := u.Path
	if _, registered := c.provider(u.Scheme); isHTTP(u) && !registered {
		prefix, c.slashed = keepEscapedSlashes(u)
	}
	prefix = nodePath(prefix)
	if prefix != "" && !validKey(prefix) {
		if isHTTP(u) {
			prefix = strings.Trim(path.Clean("/"+prefix), "/")
		} else {
			return nil, errBadKey
		}
	}
	s, err := openBucket(ctx, u, c)
	if err != nil {
		return nil, err
	}
	opened, err := openPrefix(ctx, s, joinKeys(prefix, t.beneath), t.adapted)
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return opened, nil
}

func isHTTP(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

// openBucket opens the root of the server or bucket that a URL names.
func openBucket(ctx context.Context, address *url.URL, c config) (*Store, error) {
	u := *address
	u.Path, u.RawPath, c.query = "", "", u.RawQuery
	if u.Host == "" {
		return nil, fmt.Errorf("%w: the URL names no host or bucket", gozarr.ErrInvalid)
	}
	p, registered := c.provider(u.Scheme)
	if !registered && isHTTP(&u) {
		return newDriven(newHTTPDriver(u, c), c), nil
	}
	if !registered {
		return nil, unknownScheme(u.Scheme)
	}
	if p.Open == nil {
		return nil, fmt.Errorf("%w: the provider for %s:// has no Open function", gozarr.ErrInvalid, u.Scheme)
	}
	d, err := p.Open(ctx, &u, c.settings())
	if err != nil {
		return nil, err
	}
	return newDriven(d, c), nil
}

func unknownScheme(scheme string) error {
	for _, c := range clouds {
		if c.scheme == scheme {
			return c.notImported()
		}
	}
	return fmt.Errorf("%w: %s:// is not one of file, http, https, s3, gs and azblob, and no provider is registered for it", gozarr.ErrUnsupported, scheme)
}
