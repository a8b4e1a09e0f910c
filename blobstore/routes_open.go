package blobstore

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/node/guard"
)

// WithAllowedRefs lets the references of an Icechunk repository or a kerchunk set lead beneath
// prefix, which is a URL or a path. Without it they stay in the folder of the repository or the set,
// and any other gives [io/fs.ErrPermission].
//
// If url is not empty, they are read from beneath it instead: a mirror, or the same bucket with
// parameters, such as "s3://bucket/data?anonymous=true". The option may be given many times, and the
// longest prefix applies. [Open] reports a prefix or a URL that is not valid.
func WithAllowedRefs(prefix, url string) Option { return allowRefs(prefix, route{source: url}) }

// WithAllowedRefsFrom is [WithAllowedRefs] with a store to read from, which must stay open. That gives
// a prefix its own credentials or HTTP client.
func WithAllowedRefsFrom(prefix string, from *Store) Option {
	if from == nil {
		return func(c *config) {
			c.optionErr = fmt.Errorf("%w: the store for an allowed prefix is nil", gozarr.ErrInvalid)
		}
	}
	return allowRefs(prefix, route{store: from.current().stored()})
}

func allowRefs(prefix string, to route) Option {
	return func(c *config) {
		readings, err := guard.ParsePrefix(prefix)
		for _, reading := range readings {
			rt := to
			rt.prefix = reading
			err = cmp.Or(err, rt.locate())
			c.allowedRefs = append(c.allowedRefs, rt)
		}
		if err != nil && c.optionErr == nil {
			c.optionErr = fmt.Errorf("the allowed prefix %q: %w", guard.WithoutSecrets(prefix), err)
		}
	}
}

// locate finds a route's place without opening it.
func (rt *route) locate() error {
	rt.mapped = rt.store != nil || rt.source != ""
	switch {
	case rt.store != nil:
		rt.place, rt.placed = rt.store.place()
		return nil
	case rt.source == "":
		rt.source, rt.place, rt.placed = rt.prefix.String(), rt.prefix, true
		return nil
	}
	if _, adapters := address.Split(rt.source); len(adapters) > 0 {
		_, err := parsePipeline(rt.source)
		return err
	}
	path, u, err := parseRoot(rt.source, new(config))
	if err != nil {
		return err
	}
	if u == nil {
		rt.place.Path, err = absolute(path)
	} else {
		u.User = nil
		rt.place, err = guard.FromURL(u)
	}
	rt.placed = err == nil
	return err
}

// open returns the store of a route, rooted at its folder or its file.
func (r *routes) open(ctx context.Context, rt *route) (*Store, error) {
	if rt.store != nil {
		return rt.store, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.opened == nil {
		return nil, errClosed
	}
	if s := r.opened[rt.source]; s != nil {
		return s, nil
	}
	// A cloud's client may keep the context, to refresh its credentials with.
	s, err := r.openSource(context.WithoutCancel(ctx), rt)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", withoutSecrets(rt.source), err)
	}
	r.opened[rt.source] = s
	return s, nil
}

func (r *routes) openSource(ctx context.Context, rt *route) (*Store, error) {
	home := r.base.outermost()
	c := r.base.config
	c.readOnly, c.forbiddenAsMissing, c.slashed, c.allowedRefs, c.sharedCounters = true, false, nil, nil, r.base.counters
	// A client may add the secrets of the index's own server to every request.
	if homePlace, _ := home.place(); home.webDriver() != nil && (!rt.placed || rt.place.Origin != homePlace.Origin) {
		c.httpClient = nil
	}
	if !rt.placed {
		s, err := openPipeline(ctx, rt.source, c)
		if err != nil {
			return nil, err
		}
		return r.keep(s).stored(), nil
	}
	if rt.place.Local() {
		// The place may be a file, so the store is the folder above it.
		folder, name := filepath.Split(rt.place.Path)
		return r.keep(newLocal(folder, c)).Sub(name), nil
	}
	_, u, err := parseRoot(rt.source, &c)
	if err != nil {
		return nil, err
	}
	if homePlace, ok := home.place(); ok && u.User == nil && u.RawQuery == "" {
		if relative, ok := rt.place.Within(homePlace); ok {
			return home.Sub(relative), nil
		}
	}
	// Prefixes in one bucket share its connections and its budget of requests.
	root := (&url.URL{Scheme: u.Scheme, User: u.User, Host: u.Host, RawQuery: u.RawQuery}).String()
	if r.opened["|"+root] == nil {
		bucket, err := openBucket(ctx, u, c)
		if err != nil {
			return nil, err
		}
		r.opened["|"+root] = r.keep(bucket)
	}
	bucket := r.opened["|"+root].stored()
	return bucket.rootedAt(strings.TrimSuffix(strings.TrimPrefix(u.Path, "/"), "/")), nil
}

func (r *routes) keep(s *Store) *Store {
	r.owned = append(r.owned, s)
	return s
}

// outermost returns the root of the server or the bucket that holds a store's objects, or its archive.
func (s *Store) outermost() *Store {
	for {
		switch b := s.backend.(type) {
		case *zipped:
			s = b.holder
		case *indexed:
			s = b.base
		default:
			return s.stored().rootedAt("")
		}
	}
}
