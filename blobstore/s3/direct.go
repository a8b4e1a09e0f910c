package s3

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/auth"
	"github.com/aws/smithy-go/encoding/httpbinding"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

// A directReader sends GET requests with the SDK's endpoint, credentials and signer, but
// not through its middleware, which is built anew for each call and costs more than the
// rest of a small read. GetObject is its plain twin, and serves wherever this cannot.
type directReader struct {
	bucket      url.URL
	region      string
	credentials aws.CredentialsProvider // nil if anonymous
	signer      *v4.Signer
	client      s3.HTTPClient
}

// newDirectReader returns nil unless the bucket takes ordinary signatures.
func newDirectReader(ctx context.Context, o s3.Options, bucket string) *directReader {
	if o.EndpointResolver != nil { //nolint:staticcheck // A resolver of the old kind overrides the one asked below.
		return nil
	}
	endpoint, err := o.EndpointResolverV2.ResolveEndpoint(ctx, s3.EndpointParameters{
		Bucket: &bucket, Region: &o.Region, Endpoint: o.BaseEndpoint, ForcePathStyle: &o.UsePathStyle, Accelerate: &o.UseAccelerate,
		UseFIPS:      new(o.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
		UseDualStack: new(o.EndpointOptions.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),
	})
	if err != nil || len(endpoint.Headers) > 0 || o.EndpointOptions.DisableHTTPS {
		return nil
	}
	schemes, _ := auth.GetAuthOptions(&endpoint.Properties)
	if len(schemes) != 1 || strings.TrimPrefix(schemes[0].SchemeID, "aws.auth#") != "sigv4" {
		return nil
	}
	service, _ := smithyhttp.GetSigV4SigningName(&schemes[0].SignerProperties)
	region, _ := smithyhttp.GetSigV4SigningRegion(&schemes[0].SignerProperties)
	if service != "s3" {
		return nil
	}
	r := &directReader{bucket: endpoint.URI, region: region, credentials: o.Credentials, client: o.HTTPClient}
	r.bucket.Path = strings.TrimSuffix(r.bucket.Path, "/") + "/"
	r.signer = v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	if aws.IsCredentialsProvider(r.credentials, aws.AnonymousCredentials{}) {
		r.credentials = nil
	}
	return r
}

// emptyPayload is the SHA-256 of no bytes.
const emptyPayload = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// get is GetObject for the key, range and payer of input. It fills in only what the driver uses.
func (r *directReader) get(ctx context.Context, input *s3.GetObjectInput) (*s3.GetObjectOutput, error) {
	u := r.bucket
	u.Path += *input.Key
	u.RawPath = httpbinding.EscapePath(u.Path, false)
	req := (&http.Request{Method: http.MethodGet, URL: &u, Header: http.Header{"Accept-Encoding": {"identity"}}}).WithContext(ctx)
	if input.Range != nil {
		req.Header.Set("Range", *input.Range)
	}
	if input.RequestPayer != "" {
		req.Header.Set(payerHeader, string(input.RequestPayer))
	}
	if r.credentials != nil {
		credentials, err := r.credentials.Retrieve(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s%w", noIdentity, err)
		}
		req.Header.Set("X-Amz-Content-Sha256", emptyPayload)
		if err := r.signer.SignHTTP(ctx, credentials, req, emptyPayload, "s3", r.region, time.Now()); err != nil {
			return nil, err
		}
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusPartialContent {
		return nil, refusal(resp)
	}
	out := &s3.GetObjectOutput{
		Body: resp.Body, ContentLength: &resp.ContentLength,
		ContentRange: new(resp.Header.Get("Content-Range")), ETag: new(resp.Header.Get("Etag")),
	}
	if codings := resp.Header["Content-Encoding"]; len(codings) > 0 {
		out.ContentEncoding = new(strings.Join(codings, ","))
	}
	if tag := resp.Header.Get("X-Amz-Meta-" + wire.TagName); tag != "" {
		out.Metadata = map[string]string{wire.TagName: tag}
	}
	if modified, err := http.ParseTime(resp.Header.Get("Last-Modified")); err == nil {
		out.LastModified = &modified
	}
	return out, nil
}

// refusal closes a response, and returns the error that the SDK would make of it.
func refusal(resp *http.Response) error {
	defer resp.Body.Close()
	var answer struct{ Code, Message string }
	text, err := io.ReadAll(io.LimitReader(resp.Body, 64<<10))
	if err = errors.Join(err, xml.Unmarshal(text, &answer)); err == nil {
		err = &smithy.GenericAPIError{Code: answer.Code, Message: answer.Message}
	}
	return &smithyhttp.ResponseError{Response: &smithyhttp.Response{Response: resp}, Err: err}
}
