// Package wire holds what the stores that speak HTTP have in common: which failures are
// worth another attempt, range headers, connection pools, and keeping secrets out of errors.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/wording"
)

// Transient becomes a blobstore.TransientError, which this package cannot import.
type Transient struct {
	Err        error
	RetryAfter time.Duration
	NotApplied bool
	Throttled  bool
}

func (e *Transient) Error() string { return e.Err.Error() }
func (e *Transient) Unwrap() error { return e.Err }

// ErrRedirects ends a chain of redirects.
var ErrRedirects = errors.New("too many redirects")

// Status returns the error for a response. It is never ErrNotFound: only the caller can tell
// a missing key from a missing bucket.
func Status(status int, header http.Header, detail string) error {
	err := Redact(errors.New(strings.TrimSuffix(fmt.Sprintf("%d %s: %s", status, http.StatusText(status), detail), ": ")))
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w: %w", fs.ErrPermission, err)
	case status == http.StatusPreconditionFailed:
		return fmt.Errorf("%w: %w", gozarr.ErrConflict, err)
	case status == http.StatusRequestedRangeNotSatisfiable:
		return fmt.Errorf("%w: %w", gozarr.ErrBounds, err)
	case status == http.StatusNotImplemented:
		return fmt.Errorf("%w: %w", gozarr.ErrUnsupported, err)
	case status == http.StatusTooManyRequests:
		return SlowDown(err, header)
	// A gateway also answers so when it has passed the request on and lost the reply.
	case status == http.StatusServiceUnavailable:
		return &Transient{Err: err, RetryAfter: retryAfter(header), Throttled: true}
	// A success gets here if its body could not be read.
	case status == http.StatusRequestTimeout, status/100 == 2, status >= 500 && status != http.StatusInsufficientStorage:
		return &Transient{Err: err, RetryAfter: retryAfter(header)}
	}
	return err
}

// Passing reports whether a failure with this status may be gone at the next attempt.
func Passing(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// SlowDown returns the error for a request that the service itself turned away for its load.
func SlowDown(err error, header http.Header) error {
	if transient, ok := errors.AsType[*Transient](err); ok {
		err = transient.Err
	}
	return &Transient{Err: err, RetryAfter: retryAfter(header), NotApplied: true, Throttled: true}
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil {
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}

// Network returns the error for a request that got no usable response.
func Network(err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return Redact(err)
	}
	if is[*tls.CertificateVerificationError](err) || is[tls.RecordHeaderError](err) ||
		errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, ErrRedirects) || errors.Is(err, context.Canceled) {
		return Redact(err)
	}
	op, isOp := errors.AsType[*net.OpError](err)
	if isOp || is[*url.Error](err) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return &Transient{Err: Redact(err), NotApplied: isOp && op.Op == "dial"}
	}
	return Redact(err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

var (
	userPattern        = regexp.MustCompile(`(://)[^\s"/?]*@`)
	quotedQueryPattern = regexp.MustCompile(`("[^\s"?]*)\?(\\.|[^"\\])*`)
	queryPattern       = regexp.MustCompile(`(/[^\s"?]*)\?\S*`)
)

// Redact cuts the user and the query from each URL in an error's text. The result answers
// errors.Is, but does not unwrap to anything that could print them.
func Redact(err error) error {
	text := err.Error()
	clean := text
	for _, secret := range []*regexp.Regexp{userPattern, quotedQueryPattern, queryPattern} {
		clean = secret.ReplaceAllString(clean, "$1")
	}
	if clean == text {
		return err
	}
	return &redacted{text: clean, is: func(target error) bool { return errors.Is(err, target) }}
}

type redacted struct {
	text string
	is   func(error) bool
}

func (e *redacted) Error() string        { return e.text }
func (e *redacted) Is(target error) bool { return e.is(target) }

// Forbidden returns the error for a 403 that may only mean that the key is missing.
func Forbidden(err error, asMissing bool, remedy wording.Remedy) error {
	if asMissing {
		return gozarr.ErrNotFound
	}
	return fmt.Errorf("%w (S3 also answers so for a missing key if the bucket may not be listed%s)", err, remedy)
}
