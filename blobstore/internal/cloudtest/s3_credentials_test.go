package cloudtest

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob/s3blob"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/flaky"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/blobstore/s3"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

func s3Refusal(status int, code, message string) flaky.Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
	}
}

// s3FromClient returns a store on a client of the caller's own, with path-style addresses.
func s3FromClient(t *testing.T, b testserver.Bucket, o awss3.Options) *blobstore.Store {
	o.BaseEndpoint, o.UsePathStyle, o.Region = &b.Endpoint, true, "us-east-1"
	if o.Credentials == nil {
		o.Credentials = credentials.NewStaticCredentialsProvider(testserver.S3User, testserver.S3Secret, "")
	}
	bucket, err := s3blob.OpenBucket(t.Context(), awss3.New(o), b.Name, nil)
	must(t, err)
	return fromBucket(t, bucket)
}

// useEveryS3Request makes each kind of request but those of an upload in parts. It calls before ahead of each step.
func useEveryS3Request(t *testing.T, s *blobstore.Store, before func()) {
	t.Helper()
	ctx := t.Context()
	for _, step := range []func(){
		func() { must(t, s.Put(ctx, "d/plain", []byte("v"))) },
		func() { must(t, s.Create(ctx, "k", []byte("a"))) },
		func() { must(t, s.Update(ctx, "k", noLimit, racing("b", 1, before))) },
		func() { wantError(t, s.Create(ctx, "k", nil), gozarr.ErrExists, "") },
		func() { wantObject(t, s, "k", "ab") },
		func() { wantObject(t, s, "d/plain", "v") },
		func() { wantError(t, get(t, s, "absent"), gozarr.ErrNotFound, "") },
		func() { must(t, s.Delete(ctx, "k")) },
		func() { must(t, s.DeleteAll(ctx, "d")) },
		func() {
			if n := count(t, s); n > 0 {
				t.Errorf("%d objects are left", n)
			}
		},
	} {
		before()
		step()
	}
}

// A tokenService numbers the tokens that it issues. By the client's clock each is good for an hour.
type tokenService struct{ issued, ended atomic.Int64 }

func (s *tokenService) Retrieve(context.Context) (aws.Credentials, error) {
	token := strconv.FormatInt(s.issued.Add(1), 10)
	return aws.Credentials{AccessKeyID: "id" + token, SecretAccessKey: "secret", SessionToken: token, CanExpire: true, Expires: time.Now().Add(time.Hour)}, nil
}

func (s *tokenService) endAll() { s.ended.Store(s.issued.Load()) }

func (s *tokenService) hasEnded(r *http.Request) bool {
	token, _ := strconv.ParseInt(r.Header.Get("X-Amz-Security-Token"), 10, 64)
	return token <= s.ended.Load()
}

func TestS3ExpiredTokensAreRenewed(t *testing.T) {
	t.Parallel()
	for name, refusal := range map[string]flaky.Fault{
		"AWS":   s3Refusal(http.StatusBadRequest, "ExpiredToken", "The provided token has expired."),
		"MinIO": s3Refusal(http.StatusForbidden, "InvalidAccessKeyId", ""),
		"Ceph": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			w.Header().Set("Date", time.Now().Add(2*time.Hour).UTC().Format(http.TimeFormat))
			s3Refusal(http.StatusForbidden, "AccessDenied", "")(w, r, nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var tokens tokenService
			b := testserver.S3Bucket(t, flaky.Wrap(func(r *http.Request) flaky.Fault {
				if tokens.hasEnded(r) {
					return refusal
				}
				return nil
			}))
			for _, s := range []*blobstore.Store{
				b.Open(t, s3.WithCredentials(&tokens), blobstore.WithForbiddenAsMissing()),
				b.Open(t, s3.WithCredentials(aws.NewCredentialsCache(&tokens))),
				s3FromClient(t, b, awss3.Options{Credentials: aws.NewCredentialsCache(&tokens)}),
			} {
				if useEveryS3Request(t, s, tokens.endAll); s.Stats().Lookups > 0 {
					t.Errorf("a refused write was taken to be in doubt: %+v", s.Stats())
				}
			}
		})
	}
}

func TestS3CredentialsThatCannotBeRenewedFailAtOnce(t *testing.T) {
	t.Parallel()
	for _, refusal := range []flaky.Fault{
		s3Refusal(http.StatusBadRequest, "ExpiredToken", "The provided token has expired."),
		s3Refusal(http.StatusForbidden, "AccessDenied", "Request has expired"),
	} {
		b := testserver.S3Bucket(t, flaky.Wrap(func(*http.Request) flaky.Fault { return refusal }))
		for _, source := range []aws.CredentialsProvider{credentials.NewStaticCredentialsProvider("id", "secret", "TOKEN"), new(tokenService)} {
			s := b.Open(t, s3.WithCredentials(source), blobstore.WithForbiddenAsMissing())
			wantEveryOperationFails(t, s, fs.ErrPermission)
			err := get(t, s, "k")
			if wantError(t, err, fs.ErrPermission, "credentials have expired"); s.Stats().Retries > 0 || strings.Contains(fmt.Sprint(err), "TOKEN") {
				t.Errorf("%v, after %+v", err, s.Stats())
			}
		}
	}
}

func TestS3DeniedKeysDoNotRenewAGoodToken(t *testing.T) {
	t.Parallel()
	var tokens tokenService
	s := testserver.S3With(t, refusing(http.StatusForbidden, "AccessDenied"), s3.WithCredentials(&tokens), blobstore.WithForbiddenAsMissing())
	if wantError(t, get(t, s, "k"), gozarr.ErrNotFound, ""); tokens.issued.Load() != 1 {
		t.Errorf("%d tokens were issued", tokens.issued.Load())
	}
}

func requesterPays(r *http.Request) flaky.Fault {
	switch signature := r.Header.Get("Authorization"); {
	case signature == "":
		return s3Refusal(http.StatusForbidden, "AccessDenied", "Anonymous users cannot invoke requests against Requester Pays buckets. Please authenticate.")
	case r.Header.Get("X-Amz-Request-Payer") != "requester" || !strings.Contains(signature, "x-amz-request-payer"):
		return s3Refusal(http.StatusForbidden, "AccessDenied", "Access Denied")
	}
	return nil
}

func TestS3RequesterPays(t *testing.T) {
	t.Parallel()
	b, ctx := testserver.S3Bucket(t, flaky.Wrap(requesterPays)), t.Context()
	useEveryS3Request(t, open(t, b.URL("")+"&requester_pays=true", b.Options()...), func() {})

	for _, s := range []*blobstore.Store{b.Open(t), open(t, b.URL("")+"&requester_pays=false", b.Options()...)} {
		for _, err := range []error{get(t, s, "k"), s.Put(ctx, "k", nil), s.Delete(ctx, "k"), s.DeleteAll(ctx, "")} {
			wantError(t, err, fs.ErrPermission, "requester_pays=true")
		}
	}
	wantError(t, get(t, open(t, b.URL("")+"&anonymous=true&forbidden_as_missing=true"), "k"), fs.ErrPermission, "requester_pays=true")
	for _, query := range []string{"&requester_pays=true&anonymous=true", "&requester_pays=maybe"} {
		_, err := blobstore.Open(ctx, b.URL("")+query)
		wantError(t, err, gozarr.ErrInvalid, "requester_pays")
	}
}

// The server discards the parts, which keeps the test quick.
func TestS3UploadInPartsPaysAndOutlivesItsToken(t *testing.T) {
	t.Parallel()
	var tokens tokenService
	var uploads, parts atomic.Int64
	b := testserver.S3Bucket(t, flaky.Wrap(func(r *http.Request) flaky.Fault {
		if r.URL.Query().Get("partNumber") == "2" && tokens.ended.Load() == 0 {
			tokens.endAll()
		}
		if tokens.hasEnded(r) {
			return s3Refusal(http.StatusBadRequest, "ExpiredToken", "")
		}
		if refusal := requesterPays(r); refusal != nil {
			return refusal
		}
		return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			n, _ := io.Copy(io.Discard, r.Body)
			switch query := r.URL.Query(); {
			case query.Has("uploads"):
				uploads.Add(1)
				_, _ = fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
			case query.Has("partNumber"):
				parts.Add(n)
			default:
				_, _ = fmt.Fprint(w, "<CompleteMultipartUploadResult/>")
			}
		}
	}))
	s := open(t, b.URL("")+"&requester_pays=true", s3.WithCredentials(&tokens))
	if must(t, s.Put(t.Context(), "k", make([]byte, wire.LargeUpload+1))); uploads.Load() != 1 || parts.Load() != wire.LargeUpload+1 {
		t.Errorf("%d uploads had %d bytes", uploads.Load(), parts.Load())
	}
}
