package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/wording"
)

// noIdentity is how the SDK, which has no type for it, starts an error from the credentials.
const noIdentity = "get identity: "

const regionHeader = "X-Amz-Bucket-Region"

// call runs a request, and runs it again if the answer is that the bucket is in another region.
func (d *driver) call(ctx context.Context, request func(*client) error) error {
	tried := d.client.Load()
	err := request(tried)
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), noIdentity) {
		// What it wraps must not pass for the bucket's own answer.
		return fmt.Errorf("%w: no AWS credentials (for a public bucket, add ?anonymous=true): %v", fs.ErrPermission, wire.Redact(err))
	}
	f := parse(err)
	region := f.header.Get(regionHeader)
	misdirected := f.status/100 == 3 || f.status == http.StatusBadRequest
	if !misdirected || region == "" || region == tried.Options().Region {
		return err
	}
	moved := &client{Client: s3.New(tried.Options(), func(o *s3.Options) {
		o.Region = region
		o.ExpressCredentials = nil // The SDK would change the old client's, which is still in use.
	})}
	if tried.direct != nil {
		moved.direct = newDirectReader(ctx, moved.Options(), d.bucket)
	}
	d.client.CompareAndSwap(tried, moved)
	return request(d.client.Load())
}

// A failure is what the server said. Its status is zero if it said nothing.
type failure struct {
	status        int
	header        http.Header
	code, message string
	token         string // the session token that the request had
}

// String leaves out the token.
func (f failure) String() string {
	return wire.Redact(errors.New(strings.Trim(fmt.Sprintf("%d %s: %s", f.status, f.code, f.message), ": "))).Error()
}

func parse(err error) (f failure) {
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		f.status, f.header = response.Response.StatusCode, response.Response.Header
		if req := response.Response.Request; req != nil {
			f.token = req.Header.Get(tokenHeader)
		}
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		f.code, f.message = api.ErrorCode(), api.ErrorMessage()
	}
	return f
}

func classify(err error) error {
	f := parse(err)
	if f.status == 0 {
		return wire.Network(err)
	}
	answer := wire.Status(f.status, f.header, strings.Trim(f.code+": "+f.message, ": "))
	switch {
	case f.code == "RequestTimeout", f.code == "ConditionalRequestConflict", f.code == "OperationAborted":
		return &wire.Transient{Err: answer, NotApplied: true}
	// MinIO's SlowDownWrite is left out: it means that too few disks took the write.
	case f.code == "SlowDown", f.code == "ThrottlingException", f.code == "KMS.ThrottlingException":
		return wire.SlowDown(answer, f.header)
	case f.code == "NotImplemented":
		return wire.Status(http.StatusNotImplemented, nil, f.message) // Some servers send it as 400.
	case f.code == "" && f.status == http.StatusNotFound:
		return &wire.Transient{Err: answer} // The body, which says what is missing, was lost.
	}
	return answer
}

// explain is classify, with advice where the parameter requester_pays may be the remedy.
func (d *driver) explain(err error) error {
	if d.suggestPaying && parse(err).code == "AccessDenied" {
		return fmt.Errorf("%w (if the bucket is requester-pays, add ?requester_pays=true)", classify(err))
	}
	return classify(err)
}

func (d *driver) readError(err error) error {
	switch f := parse(err); {
	case f.code == "NoSuchKey":
		return gozarr.ErrNotFound
	// S3 names the cause only to a request without credentials.
	case f.code == "AccessDenied" && strings.Contains(f.message, "Requester Pays"):
		return fmt.Errorf("%w (such a bucket needs credentials and ?requester_pays=true)", classify(err))
	case f.code == "AccessDenied":
		return wire.Forbidden(d.explain(err), d.forbiddenAsMissing, wording.S3ForbiddenAsMissing)
	}
	return classify(err)
}

func (d *driver) writeError(err error) error {
	switch {
	case err == nil:
		return nil
	case parse(err).code == "NoSuchKey":
		return gozarr.ErrNotFound
	}
	return d.explain(err)
}
