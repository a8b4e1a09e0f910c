// Package gcs adds gs:// URLs to package blobstore, for Google Cloud Storage:
//
//	import _ "github.com/gozarr/gozarr/blobstore/gcs"
//
//	gs://bucket/prefix
//	gs://bucket/prefix?anonymous=true
//	gs://bucket/prefix?endpoint=http://localhost:4443&anonymous=true
//
// Credentials are Google's application default credentials, or come from [WithCredentials].
// STORAGE_EMULATOR_HOST, if set, is the endpoint, and is used without credentials.
// The parameter user_project names the project that pays for a requester-pays bucket.
//
// Importing the package also lets [blobstore.FromBucket] take gcsblob buckets.
package gcs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"google.golang.org/api/option"
	htransport "google.golang.org/api/transport/http"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/wording"
)

func init() { blobstore.Register(provider(nil)) }

// WithCredentials authenticates a gs:// store as the options say, such as
// [option.WithTokenSource] or [option.WithAuthCredentials], in place of the default credentials.
func WithCredentials(credentials ...option.ClientOption) blobstore.Option {
	return blobstore.WithProvider(provider(credentials))
}

func provider(credentials []option.ClientOption) blobstore.Provider {
	return blobstore.Provider{
		Scheme: gcsblob.Scheme,
		Open: func(ctx context.Context, u *url.URL, settings blobstore.Settings) (blobstore.Driver, error) {
			// The client outlives this call, and refreshes its tokens under this context.
			return open(context.WithoutCancel(ctx), u, settings, credentials)
		},
		Upgrade: upgrade,
	}
}

func open(ctx context.Context, u *url.URL, settings blobstore.Settings, credentials []option.ClientOption) (blobstore.Driver, error) {
	if u.User != nil {
		return nil, fmt.Errorf("%w: credentials do not go in the URL; use the environment%s", gozarr.ErrInvalid, wording.GCSCredentials)
	}
	query := u.Query()
	anonymous := len(credentials) == 0 && os.Getenv("STORAGE_EMULATOR_HOST") != ""
	endpoint, err := wire.TakeEndpoint(query, "https")
	if err = errors.Join(err, wire.TakeFlag(query, "anonymous", &anonymous)); err != nil {
		return nil, err
	}
	payer := query.Get("user_project")
	query.Del("user_project")
	for name := range query {
		return nil, fmt.Errorf("%w: unknown parameter %q; a gs URL takes anonymous, endpoint and user_project", gozarr.ErrInvalid, name)
	}

	pool := wire.NewTransport(settings.MaxRequests)
	// HTTP/2 would put every request on one connection, and so bound the throughput.
	pool.Protocols = new(http.Protocols)
	pool.Protocols.SetHTTP1(true)
	var transport http.RoundTripper = uncached{pool}
	if !anonymous {
		opts := append([]option.ClientOption{option.WithScopes(storage.ScopeReadWrite), option.WithTelemetryDisabled()}, credentials...)
		transport, err = newRenewing(func() (http.RoundTripper, error) { return htransport.NewTransport(ctx, uncached{pool}, opts...) })
		if err != nil {
			return nil, fmt.Errorf("%w: no Google credentials (for a public bucket, add ?anonymous=true): %w", fs.ErrPermission, wire.Redact(err))
		}
	}
	// The transport authenticates. Without being told so, the client would look for credentials too.
	opts := []option.ClientOption{option.WithHTTPClient(&http.Client{Transport: transport}), option.WithoutAuthentication()}
	if endpoint != "" {
		opts = append(opts, option.WithEndpoint(strings.TrimSuffix(endpoint, "/storage/v1")+"/storage/v1/"))
	}
	client, err := storage.NewClient(ctx, opts...)
	if err != nil {
		return nil, wire.Redact(err)
	}
	d := newDriver(client.Bucket(u.Host).UserProject(payer), "", u.String())
	d.close = func() error {
		pool.CloseIdleConnections()
		return client.Close()
	}
	return d, nil
}

// upgrade takes a bucket's client, name and prefix. Requests then go straight to the client,
// since the portable layer reports a 403 as "not found" and hides generations.
func upgrade(bucket *blob.Bucket, _ blobstore.Settings) (blobstore.Driver, error) {
	var client *storage.Client
	if !bucket.As(&client) {
		return nil, nil
	}
	var object **storage.ObjectHandle
	const probe = "k"
	_, err := bucket.NewReader(context.Background(), probe, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		as(&object)
		return errors.New("the request has been seen")
	}})
	if object == nil {
		return nil, fmt.Errorf("inspect the GCS bucket: %w", err)
	}
	name, prefix := (*object).BucketName(), strings.TrimSuffix((*object).ObjectName(), probe)
	address := url.URL{Scheme: gcsblob.Scheme, Host: name, Path: strings.TrimSuffix("/"+prefix, "/")}
	d := newDriver(client.Bucket(name), prefix, address.String())
	d.borrowed = true
	return d, nil
}
