package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

const maxRedirects = 10

// keepsMethod reports whether a status asks for the same request at another address.
func keepsMethod(status int) bool {
	return status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// isDetour reports whether a failure is a redirect to follow. One that names another region is
// not: the client moves there for good.
func (f failure) isDetour(region string) bool {
	named := f.header.Get(regionHeader)
	return keepsMethod(f.status) && f.header.Get("Location") != "" && (named == "" || named == region)
}

// followingRedirects makes a request of the SDK follow 307 and 308. An http.Client cannot:
// a signature covers the address, and the SDK's bodies cannot be sent twice.
func followingRedirects(stack *middleware.Stack) error {
	if _, ok := stack.Finalize.Get("Signing"); !ok {
		return nil // The caller's own middleware has removed it.
	}
	return errors.Join(
		stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("FollowRedirects", follow), "Signing", middleware.Before),
		stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("WithholdCredentials", withhold), "Signing", middleware.After),
	)
}

// unsignedKey holds, in a context, the *url.URL that a request goes to without credentials.
type unsignedKey struct{}

func follow(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (out middleware.FinalizeOutput, metadata middleware.Metadata, err error) {
	var target *url.URL // nil until the first redirect
	trusted, unsigned := true, false
	for range maxRedirects + 1 {
		req, err := fromStart(in)
		if err != nil {
			return out, metadata, err
		}
		hop := ctx
		if target == nil {
			target = new(*req.URL)
		} else {
			req.URL, req.Host = new(*target), ""
		}
		if unsigned {
			hop = context.WithValue(ctx, unsignedKey{}, target)
		}
		if out, metadata, err = next.HandleFinalize(hop, middleware.FinalizeInput{Request: req}); err == nil {
			return out, metadata, nil
		}
		f := parse(err)
		if unsigned && f.status == http.StatusForbidden {
			// This says nothing about the key, so it must not pass for the bucket's own answer.
			return out, metadata, fmt.Errorf("%w: the request was redirected to %s without credentials, and refused (if that is the bucket's server, make it the endpoint): %s",
				fs.ErrPermission, target.Host, f)
		}
		if !f.isDetour(awsmiddleware.GetRegion(ctx)) {
			return out, metadata, err
		}
		from := target
		if target, err = destination(from, f.header.Get("Location")); err != nil {
			return out, metadata, err
		}
		trusted = trusted && sameOperator(from, target)
		if !trusted && req.Header.Get("X-Amz-Server-Side-Encryption-Customer-Key") != "" {
			return out, metadata, fmt.Errorf("the server redirects to %s, which is not given the encryption key", target.Host)
		}
		// S3 refuses a request that is signed both in its address and in a header.
		unsigned = req.Header.Get("Authorization") != "" && (!trusted || target.Query().Has("X-Amz-Signature"))
	}
	return out, metadata, wire.ErrRedirects
}

// destination resolves a Location. Its errors leave that out, since it may hold a signature.
func destination(from *url.URL, location string) (*url.URL, error) {
	to, err := from.Parse(location)
	switch {
	case err != nil, to.Host == "", to.Scheme != "http" && to.Scheme != "https":
		return nil, errors.New("the server redirects to an invalid address")
	case from.Scheme == "https" && to.Scheme == "http":
		return nil, fmt.Errorf("the server redirects from https to plain http, at %s", to.Host)
	}
	return to, nil
}

// sameOperator reports whether credentials may follow a redirect: on one server, from http to
// https on one host, or within AWS.
func sameOperator(from, to *url.URL) bool {
	fromHost, toHost := strings.ToLower(from.Hostname()), strings.ToLower(to.Hostname())
	if fromHost == toHost && (port(from) == port(to) || from.Scheme == "http" && to.Scheme == "https") {
		return true
	}
	within := func(domain string) bool {
		return strings.HasSuffix(fromHost, domain) && strings.HasSuffix(toHost, domain)
	}
	return from.Scheme == "https" && (within(".amazonaws.com") || within(".amazonaws.com.cn"))
}

func port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	}
	return "80"
}

// withhold undoes the signing of a request that follow has marked.
func withhold(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
	target, unsigned := ctx.Value(unsignedKey{}).(*url.URL)
	if req, ok := in.Request.(*smithyhttp.Request); ok && unsigned {
		// The signer has rewritten the query. The copy keeps the headers by which follow knows a signed request.
		req = req.Clone()
		req.URL = new(*target)
		removeCredentials(req.Header)
		in.Request = req
	}
	return next.HandleFinalize(ctx, in)
}

// refuseRedirect leaves redirects to follow and to [driver.call].
func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// withSafeRedirects returns a copy of the caller's client that follows no more than a moved read,
// and without the token. By default a client would turn a redirected write into a GET, and report success.
func withSafeRedirects(given http.Client) *http.Client {
	safe := wire.WithSafeRedirects(given)
	check := safe.CheckRedirect
	safe.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		if via[0].Method != http.MethodGet || keepsMethod(req.Response.StatusCode) {
			return http.ErrUseLastResponse
		}
		if !sameOperator(via[0].URL, req.URL) {
			removeCredentials(req.Header)
		}
		return check(req, via)
	}
	return safe
}

func removeCredentials(header http.Header) {
	for _, name := range []string{"Authorization", tokenHeader, "X-Amz-S3session-Token", "X-Amz-Date", "X-Amz-Content-Sha256", "Cookie"} {
		header.Del(name)
	}
}
