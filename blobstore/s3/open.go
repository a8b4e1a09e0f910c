// Package s3 adds s3:// URLs to package blobstore, for Amazon S3 and servers like it:
//
//	import _ "github.com/gozarr/gozarr/blobstore/s3"
//
//	s3://bucket/prefix
//	s3://bucket/prefix?anonymous=true
//	s3://bucket/prefix?requester_pays=true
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
	"maps"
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
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/wording"
)

const payerHeader = "X-Amz-Request-Payer"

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
	var requesterPays bool
	if err := wire.TakeFlag(query, "requester_pays", &requesterPays); err != nil {
		return nil, err
	}
	bucket, role, err := openBucket(ctx, u.Host, query)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", gozarr.ErrInvalid, wire.Redact(err))
	}
	defer bucket.Close()
	if credentials == nil {
		credentials = role
	}
	d, err := newDriver(bucket, settings, func(o *s3.Options) {
		if endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		if o.BaseEndpoint != nil && !query.Has("use_path_style") && !query.Has("s3ForcePathStyle") {
			o.UsePathStyle = true
		}
		// Many servers that imitate S3 refuse the checksums that the SDK sends by default.
		if o.BaseEndpoint != nil && !query.Has("request_checksum_calculation") && os.Getenv("AWS_REQUEST_CHECKSUM_CALCULATION") == "" {
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
		if credentials != nil {
			o.Credentials = cached(credentials)
		}
		if requesterPays {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(payerHeader, string(types.RequestPayerRequester)))
		}
	})
	if err != nil {
		return nil, err
	}
	d.url = u.String()
	c := d.client.Load()
	switch signed := isSigned(c.Options().Credentials); {
	case requesterPays && !signed:
		return nil, fmt.Errorf("%w: requester_pays needs credentials, so that S3 knows whom to charge", gozarr.ErrInvalid)
	case requesterPays:
		d.payer = types.RequestPayerRequester
	default:
		d.suggestPaying = signed
	}
	// Only here is it certain that the client has no middleware of the caller's.
	c.direct = newDirectReader(ctx, c.Options(), d.bucket)
	return d, nil
}

// openBucket opens a bucket through gocloud, and returns apart the credentials of the role that
// the query names, if any. Given a role, gocloud forgets the profile and its endpoint, and the
// other parameters that configure the SDK.
func openBucket(ctx context.Context, name string, query url.Values) (bucket *blob.Bucket, role aws.CredentialsProvider, err error) {
	openWith := func(query url.Values) (*blob.Bucket, error) {
		return new(s3blob.URLOpener).OpenBucketURL(ctx, &url.URL{Scheme: s3blob.Scheme, Host: name, RawQuery: query.Encode()})
	}
	if query.Has("role") {
		assuming, err := openWith(query)
		if err != nil {
			return nil, nil, err
		}
		defer assuming.Close()
		var client *s3.Client
		if !assuming.As(&client) {
			return nil, nil, errors.New("the bucket has no S3 client")
		}
		role, query = client.Options().Credentials, maps.Clone(query)
		for _, parameter := range []string{"role", "role_session_name", "role_external_id", "role_duration", "web_identity_token_file"} {
			query.Del(parameter)
		}
	}
	bucket, err = openWith(query)
	return bucket, role, err
}

func isSigned(credentials aws.CredentialsProvider) bool {
	return credentials != nil && !aws.IsCredentialsProvider(credentials, aws.AnonymousCredentials{})
}

// cached puts credentials behind one cache. An inner one could not be told that they have expired.
func cached(credentials aws.CredentialsProvider) aws.CredentialsProvider {
	if _, ok := credentials.(*aws.CredentialsCache); ok || !isSigned(credentials) {
		return credentials
	}
	return aws.NewCredentialsCache(credentials)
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
		matcher: matcher{probing: make(chan struct{}, 1)},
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
		// The driver computes the checksums of uploads: see checksumCRC32.
		d.checksums = o.RequestChecksumCalculation == aws.RequestChecksumCalculationWhenSupported
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		// Some servers send the whole object's checksum with a range of it.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1 // "Expect: 100-continue" costs a round trip.
		o.APIOptions = append(o.APIOptions, followingRedirects)
		if isSigned(o.Credentials) {
			o.APIOptions = append(o.APIOptions, renewing(o.Credentials))
		}
		switch client := o.HTTPClient.(type) {
		case *awshttp.BuildableClient:
			d.transport = client.GetTransport()
			wire.SizePool(d.transport, settings.MaxRequests)
			o.HTTPClient = &http.Client{Transport: d.transport, Timeout: client.GetTimeout(), CheckRedirect: refuseRedirect}
		case *http.Client:
			o.HTTPClient = withSafeRedirects(*client)
		}
	})})
	return d, nil
}
