// Package s3 adds s3:// URLs to package blobstore, for Amazon S3 and servers like it:
//
//	import _ "github.com/gozarr/gozarr/blobstore/s3"
//
//	s3://bucket/prefix
//	s3://bucket/prefix?anonymous=true
//	s3://bucket/prefix?endpoint=http://localhost:9000
//
// Credentials come from the AWS SDK's usual chain, or from [WithCredentials]. The bucket's
// region is found by asking. The other parameters of [gocloud.dev/blob/s3blob] work too,
// such as region, profile, role, ssetype and kmskeyid. With an endpoint, use_path_style
// defaults to true.
//
// Importing the package also lets [blobstore.FromBucket] take s3blob buckets.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/wording"
)

func init() { blobstore.Register(provider(nil)) }

// WithCredentials signs an s3:// store's requests with the given credentials, in place of
// the default chain.
func WithCredentials(credentials aws.CredentialsProvider) blobstore.Option {
	return blobstore.WithProvider(provider(credentials))
}

func provider(credentials aws.CredentialsProvider) blobstore.Provider {
	return blobstore.Provider{
		Scheme: s3blob.Scheme,
		Open: func(ctx context.Context, u *url.URL, settings blobstore.Settings) (blobstore.Driver, error) {
			return open(ctx, u, settings, credentials)
		},
		Upgrade: upgrade,
	}
}

func open(ctx context.Context, u *url.URL, settings blobstore.Settings, credentials aws.CredentialsProvider) (blobstore.Driver, error) {
	if u.User != nil {
		return nil, fmt.Errorf("%w: credentials do not go in the URL; use the environment%s", gozarr.ErrInvalid, wording.S3Credentials)
	}
	query := u.Query()
	scheme := "https"
	if query.Get("disable_https") == "true" {
		scheme = "http"
	}
	endpoint, err := wire.TakeEndpoint(query, scheme)
	if err != nil {
		return nil, err
	}
	// Many servers that imitate S3 mishandle the checksums that the SDK sends by default.
	if !query.Has("request_checksum_calculation") && os.Getenv("AWS_REQUEST_CHECKSUM_CALCULATION") == "" && (endpoint != "" || endpointInEnvironment()) {
		query.Set("request_checksum_calculation", "when_required")
	}
	bucket, err := new(s3blob.URLOpener).OpenBucketURL(ctx, &url.URL{Scheme: u.Scheme, Host: u.Host, RawQuery: query.Encode()})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", gozarr.ErrInvalid, wire.Redact(err))
	}
	defer bucket.Close()
	d, err := newDriver(bucket, settings, func(o *s3.Options) {
		if endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		if o.BaseEndpoint != nil && !query.Has("use_path_style") && !query.Has("s3ForcePathStyle") {
			o.UsePathStyle = true
		}
		if credentials != nil {
			o.Credentials = credentials
			if !aws.IsCredentialsProvider(credentials, aws.AnonymousCredentials{}) {
				o.Credentials = aws.NewCredentialsCache(credentials)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	d.url = u.String()
	// Only here is it certain that the client has no middleware of the caller's.
	c := d.client.Load()
	c.direct = newDirectReader(ctx, c.Options(), d.bucket)
	return d, nil
}

func endpointInEnvironment() bool {
	return os.Getenv("AWS_ENDPOINT_URL_S3") != "" || os.Getenv("AWS_ENDPOINT_URL") != ""
}

func upgrade(bucket *blob.Bucket, settings blobstore.Settings) (blobstore.Driver, error) {
	if !bucket.As(new(*s3.Client)) {
		return nil, nil
	}
	d, err := newDriver(bucket, settings, func(*s3.Options) {})
	if err != nil {
		return nil, err
	}
	return d, nil
}

// newDriver takes a bucket's client, name, prefix and encryption. Requests then go straight
// to the client, since the portable layer hides versions, error codes and suffix ranges.
func newDriver(bucket *blob.Bucket, settings blobstore.Settings, configure func(*s3.Options)) (*driver, error) {
	var given *s3.Client
	var upload *transfermanager.UploadObjectInput
	const probe = "k"
	errSeen := errors.New("the request has been seen")
	_, err := bucket.NewWriter(context.Background(), probe, &blob.WriterOptions{
		ContentType: contentType,
		BeforeWrite: func(as func(any) bool) error {
			as(&upload)
			return errSeen
		},
	})
	if !bucket.As(&given) || upload == nil {
		return nil, fmt.Errorf("inspect the S3 bucket: %w", err)
	}
	d := &driver{
		bucket: *upload.Bucket, prefix: strings.TrimSuffix(*upload.Key, probe), forbiddenAsMissing: settings.ForbiddenAsMissing,
		encryption: types.ServerSideEncryption(upload.ServerSideEncryption), kmsKey: upload.SSEKMSKeyID,
	}
	address := url.URL{Scheme: s3blob.Scheme, Host: d.bucket, Path: strings.TrimSuffix("/"+d.prefix, "/")}
	if endpoint, err := url.Parse(aws.ToString(given.Options().BaseEndpoint)); err == nil && endpoint.Host != "" {
		address.RawQuery = url.Values{"endpoint": {endpoint.Scheme + "://" + endpoint.Host + endpoint.Path}}.Encode()
	}
	d.url = address.String()
	d.client.Store(&client{Client: s3.New(given.Options(), configure, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		o.Logger = logging.Nop{}
		// Some servers send the whole object's checksum with a range of it.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1 // "Expect: 100-continue" costs a round trip.
		if buildable, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			d.transport = buildable.GetTransport()
			wire.SizePool(d.transport, settings.MaxRequests)
			o.HTTPClient = &http.Client{Transport: d.transport, Timeout: buildable.GetTimeout(), CheckRedirect: refuseRedirect}
		}
	})})
	return d, nil
}

// A signature does not survive a redirect. The one that matters names the bucket's region.
func refuseRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
