package blobstore

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/node/guard"
)

// A webReference goes with the requests for a target on a web server, in their context. It has what
// a key cannot hold: the exact spelling of the path and the query, both of which a signature may cover.
type webReference struct {
	routes    *routes
	path      *url.URL // nil if the key gives the path
	query     string   // if set, it takes the place of the store's
	redirects int
}

const maxRedirects = 10

type webReferenceKey struct{}

// in returns ctx itself if w is nil.
func (w *webReference) in(ctx context.Context) context.Context {
	if w == nil {
		return ctx
	}
	return context.WithValue(ctx, webReferenceKey{}, w)
}

func webReferenceIn(ctx context.Context) *webReference {
	w, _ := ctx.Value(webReferenceKey{}).(*webReference)
	return w
}

// webDriver returns nil unless the store's objects are those of a web server.
func (s *Store) webDriver() (web *httpDriver) {
	if d, ok := s.backend.(*driven); ok {
		web, _ = d.driver.(*httpDriver)
	}
	return web
}

// newWebReference takes the location as the data has it, and its path relative to the route.
func (r *routes) newWebReference(rt *route, written guard.Target, relative string) (*webReference, error) {
	w := &webReference{routes: r}
	if written.Web() {
		w.query = written.URL.RawQuery
	}
	switch {
	case written.Web() && !rt.mapped:
		w.path = written.URL
	case rt.placed && rt.place.Web() && rt.place.URL.RawPath != "":
		// The place has an escaped slash, or some other spelling that a key would lose.
		spelled, err := rt.place.Join(relative)
		if err != nil {
			return nil, err
		}
		w.path = spelled.URL
	}
	return w, nil
}

func (w *webReference) apply(u *url.URL) {
	if w.path != nil {
		u.Path, u.RawPath = w.path.Path, w.path.RawPath
	}
	if w.query != "" {
		u.RawQuery = w.query
	}
}

// follow closes a redirect and sends the request again, if the new address is beneath a place that
// references are read from. It uses the client and the credentials of that place, and no others.
func (w *webReference) follow(ctx context.Context, redirect *http.Response, r Range) (Object, error) {
	_, _ = io.CopyN(io.Discard, redirect.Body, 16<<10) // It lets the connection be used again.
	_ = redirect.Body.Close()
	location, err := redirect.Location()
	if err != nil {
		return Object{}, wire.Status(redirect.StatusCode, redirect.Header, "")
	}
	if w.redirects == maxRedirects {
		return Object{}, wire.ErrRedirects
	}
	location.User = nil // A relative address has taken it from the request.
	wanted, err := guard.FromURL(location)
	if err != nil || !wanted.Web() {
		return Object{}, fmt.Errorf("%w: it redirects to something other than a plain HTTP address", fs.ErrPermission)
	}
	var closest *route
	for _, rt := range w.routes.all {
		if _, ok := wanted.Within(rt.place); ok && rt.placed && (closest == nil || len(rt.place.Path) > len(closest.place.Path)) {
			closest = rt
		}
	}
	if closest != nil {
		store, err := w.routes.open(ctx, closest)
		if err != nil {
			return Object{}, err
		}
		if web := store.webDriver(); web != nil {
			next := &webReference{routes: w.routes, path: location, query: location.RawQuery, redirects: w.redirects + 1}
			return web.Read(next.in(ctx), "", r)
		}
	}
	if redirect.Request != nil && location.Host != redirect.Request.URL.Host {
		wanted.Path = "/" // A CDN may well have another folder for each file, or for each request.
	}
	return Object{}, w.routes.refuse(fmt.Sprintf("it redirects to %q, which is", guard.WithoutSecrets(location.String())), wanted)
}
