package links

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/guard"
)

const (
	maxRedirects = 10
	attempts     = 4
	firstPause   = 50 * time.Millisecond
	timeout      = 30 * time.Second
)

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: timeout}).DialContext,
		TLSHandshakeTimeout:   timeout,
		ResponseHeaderTimeout: timeout,
		IdleConnTimeout:       3 * timeout,
		MaxIdleConnsPerHost:   32,
		ForceAttemptHTTP2:     true,
	}
}

// reply is the outcome of one request.
type reply struct {
	data      []byte
	redirect  *guard.Target
	transient bool // another attempt may succeed
	err       error
}

// download follows redirects itself. Each one must lead beneath a location with the link's
// credential or with none, and gets that location's headers and no others.
func (o *Opener) download(ctx context.Context, l *location, t guard.Target) ([]byte, error) {
	credential := l.Credential
	for range maxRedirects + 1 {
		r := o.getWithRetries(ctx, l, t)
		if r.redirect == nil {
			return r.data, r.err
		}
		t = *r.redirect
		if l, _ = o.find(t, credential); l == nil {
			l, _ = o.find(t, "")
		}
		if l == nil {
			return nil, fmt.Errorf("%w: it redirects to %q, which is not beneath an allowed location", fs.ErrPermission, guard.WithoutSecrets(t.URL.String()))
		}
	}
	return nil, fmt.Errorf("%w: the limit is %d redirects", gozarr.ErrTooLarge, maxRedirects)
}

func (o *Opener) getWithRetries(ctx context.Context, l *location, t guard.Target) reply {
	for attempt := 1; ; attempt++ {
		r := o.get(ctx, l, t)
		if !r.transient || attempt == attempts {
			return r
		}
		select {
		case <-ctx.Done():
			return reply{err: ctx.Err()}
		case <-time.After(firstPause << (attempt - 1)):
		}
	}
}

func (o *Opener) get(ctx context.Context, l *location, t guard.Target) reply {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.URL.String(), nil)
	if err != nil {
		return reply{err: invalid("it is not a valid URL")}
	}
	for name, values := range l.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	var transport http.RoundTripper = o.transport
	if l.Transport != nil {
		transport = l.Transport
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return reply{transient: true, err: err}
	}
	defer response.Body.Close()
	switch status := response.StatusCode; status {
	case http.StatusOK:
		data, err := l.readAll(response.Body, response.ContentLength)
		return reply{data: data, transient: err != nil && !errors.Is(err, gozarr.ErrTooLarge), err: err}
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		if u, err := t.URL.Parse(response.Header.Get("Location")); err == nil {
			if next, err := guard.FromURL(u); err == nil && next.Web() {
				return reply{redirect: &next}
			}
		}
		return reply{err: fmt.Errorf("%w: it redirects to something other than a plain HTTP address", fs.ErrPermission)}
	case http.StatusNotFound, http.StatusGone:
		return reply{err: fmt.Errorf("the link is dead: %w (HTTP %d)", gozarr.ErrNotFound, status)}
	default:
		return reply{transient: status >= 500 || status == http.StatusTooManyRequests, err: fmt.Errorf("the server answered %d %s", status, http.StatusText(status))}
	}
}
