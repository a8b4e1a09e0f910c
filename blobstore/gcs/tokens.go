package gcs

import (
	"errors"
	"net/http"
	"sync"

	"cloud.google.com/go/auth"
	"golang.org/x/oauth2"

	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

// renewing is an authenticating transport that drops its token when GCS refuses it. Google's own
// keeps a token until the local clock says that it has expired.
type renewing struct {
	authenticate func() (http.RoundTripper, error)

	mu       sync.Mutex
	current  http.RoundTripper
	renewals int
}

func newRenewing(authenticate func() (http.RoundTripper, error)) (*renewing, error) {
	first, err := authenticate()
	return &renewing{authenticate: authenticate, current: first}, err
}

func (r *renewing) RoundTrip(req *http.Request) (*http.Response, error) {
	r.mu.Lock()
	transport, renewals := r.current, r.renewals
	r.mu.Unlock()
	resp, err := transport.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.renewals == renewals { // Otherwise another request has been refused first.
		if fresh, err := r.authenticate(); err == nil {
			r.current = fresh
			r.renewals++
		}
	}
	return resp, nil
}

// withFreshToken runs a request, and once more if its token was refused, as one is that has
// expired on the way.
func withFreshToken(request func() error) error {
	err := request()
	if hasStatus(err, http.StatusUnauthorized) {
		return request()
	}
	return err
}

// tokenRefused reports expired or revoked credentials, which no retry mends.
func tokenRefused(err error) bool {
	if refusal, ok := errors.AsType[*auth.Error](err); ok {
		return refusal.Response == nil || !wire.Passing(refusal.Response.StatusCode)
	}
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	return ok && refusal.Response != nil && !wire.Passing(refusal.Response.StatusCode)
}
