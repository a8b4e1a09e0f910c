package s3

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	tokenHeader = "X-Amz-Security-Token"
	// maxRenewals is how often one request is signed again with other credentials.
	maxRenewals = 3
)

// withRenewal runs send, and runs it again if the server refused temporary credentials that
// have ended. The SDK uses them to the last moment, and by a clock that may be behind the
// server's. A request that is refused so has changed nothing. source is nil if anonymous.
func withRenewal(ctx context.Context, source aws.CredentialsProvider, send func() error) error {
	for renewals := 0; ; renewals++ {
		err := send()
		if err == nil || source == nil {
			return err
		}
		f := parse(err)
		if !f.saysExpired() && !f.mayMeanExpired() {
			return err
		}
		expired, renewed, renewErr := renew(ctx, source, f)
		switch {
		case renewErr != nil:
			return fmt.Errorf("%s%w", noIdentity, renewErr)
		// The token does not show every renewal: a directory bucket's session hides it.
		case renewed && renewals < maxRenewals, expired && renewals == 0:
			continue
		case expired:
			return fmt.Errorf("%w: the AWS credentials have expired, and their source gives no valid ones: %s", fs.ErrPermission, f)
		}
		return err
	}
}

func (f failure) saysExpired() bool {
	switch f.code {
	case "ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired":
		return true
	}
	return f.code == "AccessDenied" && strings.Contains(f.message, "expired")
}

// mayMeanExpired covers Ceph, which denies access, and MinIO, which forgets the key.
func (f failure) mayMeanExpired() bool {
	switch f.code {
	case "AccessDenied", "InvalidAccessKeyId", "InvalidToken", "InvalidTokenId":
		return f.token != ""
	}
	return false
}

// renew reports whether the refused credentials are known to have expired, and whether source now has others.
func renew(ctx context.Context, source aws.CredentialsProvider, f failure) (expired, renewed bool, err error) {
	held, err := source.Retrieve(ctx)
	if err != nil || held.SessionToken != f.token {
		return f.saysExpired(), true, err
	}
	// The server's clock decides, and its Date is rounded down to a second.
	now, dateErr := http.ParseTime(f.header.Get("Date"))
	expired = f.saysExpired() || held.CanExpire && dateErr == nil && held.Expires.Before(now.Add(time.Second))
	if !expired && f.code == "AccessDenied" {
		return false, false, nil // Every missing chunk may be answered so.
	}
	if cache, ok := source.(interface{ Invalidate() }); ok {
		cache.Invalidate()
	}
	fresh, err := source.Retrieve(ctx)
	return expired, fresh.SessionToken != held.SessionToken || fresh.AccessKeyID != held.AccessKeyID, err
}

// renewing applies withRenewal to each request of the SDK, so that an upload keeps its earlier parts.
func renewing(source aws.CredentialsProvider) func(*middleware.Stack) error {
	handle := func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (out middleware.FinalizeOutput, metadata middleware.Metadata, err error) {
		err = withRenewal(ctx, source, func() error {
			req, err := fromStart(in)
			if err == nil {
				out, metadata, err = next.HandleFinalize(ctx, middleware.FinalizeInput{Request: req})
			}
			return err
		})
		return out, metadata, err
	}
	return func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("RenewCredentials", handle), "ResolveAuthScheme", middleware.Before)
	}
}

// fromStart returns a copy of a request for one more sending, with its body rewound.
func fromStart(in middleware.FinalizeInput) (*smithyhttp.Request, error) {
	req, ok := in.Request.(*smithyhttp.Request)
	if !ok {
		return nil, fmt.Errorf("the SDK made a request of type %T", in.Request)
	}
	req = req.Clone()
	return req, req.RewindStream()
}
