package cloudtest

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/flaky"
	"github.com/gozarr/gozarr/blobstore/s3"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

var temporaryKeys = credentials.NewStaticCredentialsProvider("SECRETID", "SECRET", "SECRETTOKEN")

func redirecting(status int, location func(*http.Request) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Location", location(r))
		w.WriteHeader(status)
	}
}

// withParameter returns a request's path and query, with one more parameter at the end.
func withParameter(r *http.Request, parameter string) string {
	return r.URL.EscapedPath() + "?" + strings.TrimPrefix(r.URL.RawQuery+"&"+parameter, "&")
}

// MinIO checks the signature, and gofakes3 only that there is a new one.
func TestS3RedirectOnOneServerIsSignedAgain(t *testing.T) {
	each(t, map[string]server{"gofakes3": testserver.S3Bucket, "MinIO": testserver.MinIOBucket}, func(t *testing.T, start server) {
		for _, status := range []int{http.StatusTemporaryRedirect, http.StatusPermanentRedirect} {
			var first atomic.Value
			b := start(t, func(server http.Handler) http.Handler {
				return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					signature := r.Header.Get("Authorization")
					if !r.URL.Query().Has("moved") {
						first.Store(signature)
						redirecting(status, func(r *http.Request) string { return withParameter(r, "moved=1") })(w, r)
						return
					}
					if signature == "" || signature == first.Load() {
						t.Errorf("the redirected request has the signature %q", signature)
					}
					server.ServeHTTP(w, r)
				})
			})
			useEveryS3Request(t, b.Open(t), func() {})
		}
	})
}

// redirectedTo returns the same bucket at a server that redirects everything to it.
func redirectedTo(t *testing.T, b testserver.Bucket, status int) testserver.Bucket {
	target := b.Endpoint
	front := httptest.NewServer(redirecting(status, func(r *http.Request) string { return target + withParameter(r, "Signature=SECRET~a,b") }))
	t.Cleanup(front.Close)
	b.Endpoint = front.URL
	return b
}

func withoutCredentials(t *testing.T) testserver.Wrapper {
	return flaky.Wrap(func(r *http.Request) flaky.Fault {
		if sent := fmt.Sprint(r.Header); strings.Contains(sent, "SECRET") || !strings.HasSuffix(r.URL.RawQuery, "Signature=SECRET~a,b") {
			t.Errorf("another server got %s with %s", r.URL, sent)
		}
		return nil
	})
}

func TestS3RedirectToAnotherServerHasNoCredentials(t *testing.T) {
	t.Parallel()
	b := redirectedTo(t, testserver.S3Bucket(t, withoutCredentials(t)), http.StatusTemporaryRedirect)
	useEveryS3Request(t, b.Open(t, s3.WithCredentials(temporaryKeys)), func() {})
	useEveryS3Request(t, s3FromClient(t, b, awss3.Options{Credentials: temporaryKeys, HTTPClient: new(http.Client)}), func() {})
}

func TestS3RefusalAfterARedirectIsNeverFill(t *testing.T) {
	t.Parallel()
	b := redirectedTo(t, testserver.S3Bucket(t, refusing(http.StatusForbidden, "AccessDenied")), http.StatusTemporaryRedirect)
	s := b.Open(t, blobstore.WithForbiddenAsMissing())
	wantEveryOperationFails(t, s, fs.ErrPermission)
	err := get(t, s, "k")
	if wantError(t, err, fs.ErrPermission, "redirected to 127.0.0.1"); strings.Contains(fmt.Sprint(err), "SECRET") {
		t.Errorf("a secret shows in %v", err)
	}
}

// An http.Client repeats a PUT as a GET after 302.
func TestS3WriteIsNotTurnedIntoARead(t *testing.T) {
	t.Parallel()
	b := testserver.S3Bucket(t, func(http.Handler) http.Handler {
		return withoutCredentials(t)(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "old") }))
	})
	s := s3FromClient(t, redirectedTo(t, b, http.StatusFound), awss3.Options{Credentials: temporaryKeys, HTTPClient: new(http.Client)})
	wantError(t, s.Put(t.Context(), "k", []byte("new")), nil, "302")
	wantObject(t, s, "k", "old")
}

func TestS3RedirectsThatAreNotFollowed(t *testing.T) {
	t.Parallel()
	for location, want := range map[string]string{"/again": "too many redirects", "ftp://127.0.0.1/k": "invalid address", "": "307"} {
		s := testserver.S3With(t, answering(redirecting(http.StatusTemporaryRedirect, func(*http.Request) string { return location })))
		wantError(t, get(t, s, "k"), nil, want)
		wantError(t, s.Create(t.Context(), "k", []byte("v")), nil, want)
	}

	b := testserver.S3Bucket(t, nil)
	plain := b.Endpoint
	secure := httptest.NewTLSServer(redirecting(http.StatusTemporaryRedirect, func(r *http.Request) string { return plain + r.URL.RequestURI() }))
	defer secure.Close()
	b.Endpoint = secure.URL
	wantError(t, s3FromClient(t, b, awss3.Options{HTTPClient: secure.Client()}).Put(t.Context(), "k", nil), nil, "plain http")
}

func TestS3RedirectToHTTPSKeepsTheCredentials(t *testing.T) {
	t.Parallel()
	b := testserver.S3Bucket(t, flaky.Wrap(func(r *http.Request) flaky.Fault {
		if r.Header.Get("Authorization") == "" {
			return s3Refusal(http.StatusForbidden, "AccessDenied", "")
		}
		return nil
	}))
	backend, err := url.Parse(b.Endpoint)
	must(t, err)
	secure := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(backend))
	defer secure.Close()
	b.Endpoint = secure.URL
	useEveryS3Request(t, s3FromClient(t, redirectedTo(t, b, http.StatusPermanentRedirect), awss3.Options{HTTPClient: secure.Client()}), func() {})
}

func TestS3RedirectThatNamesARegionMovesTheClient(t *testing.T) {
	t.Parallel()
	var misdirected atomic.Int64
	b := testserver.S3Bucket(t, inEUNorth(&misdirected, redirecting(http.StatusTemporaryRedirect, func(r *http.Request) string { return r.URL.RequestURI() })))
	if useEveryS3Request(t, b.Open(t), func() {}); misdirected.Load() != 1 {
		t.Errorf("%d requests went to the wrong region", misdirected.Load())
	}
}
