package blobstore

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/internal/node/guard"
	"github.com/gozarr/gozarr/internal/wording"
)

// A refusedError is the guard's answer to a location that no route covers.
type refusedError struct {
	subject string
	remedy  string // the value of the flag that allows it
}

func (e refusedError) Unwrap() error { return fs.ErrPermission }

func (e refusedError) Error() string {
	return fmt.Sprintf("%v: %s not beneath an allowed prefix; if you trust the data, use %s %s", fs.ErrPermission, e.subject, wording.AllowRefs, e.remedy)
}

// tigrisEndpoint is where Icechunk reads tigris:// from, unless it is told otherwise.
const tigrisEndpoint = "https://t3.storage.dev"

// refuse suggests a prefix with all that it takes to read the location.
func (r *routes) refuse(subject string, wanted guard.Target) error {
	prefix := wanted.Suggest()
	if wanted.Local() || wanted.Web() {
		return refusedError{subject, guard.Quote(prefix)}
	}
	var parameters []string
	// A prefix in the data's own bucket has that store's settings, unless it is given any.
	if home, _ := r.base.outermost().place(); r.base.anonymous && home.Origin != wanted.Origin {
		parameters = append(parameters, "anonymous=true")
	}
	scheme := wanted.URL.Scheme
	_, registered := r.base.provider(scheme)
	switch {
	case slices.ContainsFunc(clouds, func(c cloud) bool { return c.scheme == scheme }):
	case registered:
		parameters = nil
	case scheme == "tigris":
		prefix += "=s3" + strings.TrimPrefix(prefix, scheme)
		parameters = append(parameters, "endpoint="+tigrisEndpoint)
	default:
		return refusedError{subject, fmt.Sprintf("%s, where URL leads to the same files, since no store has the scheme %s://", guard.Quote(prefix+"=URL"), scheme)}
	}
	if len(parameters) > 0 {
		prefix += "?" + strings.Join(parameters, "&")
	}
	return refusedError{subject, guard.Quote(prefix)}
}
