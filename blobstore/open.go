package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

// Open opens the store at a local path or a URL. It never writes, and a local folder
// need not exist yet.
//
//	data/era5.zarr                     a folder; the path is taken literally
//	file:///data/era5.zarr?sync=false  the same, without waiting for the disk
//	mem://                             a new, empty store in memory
//	https://example.org/era5.zarr      read-only; the query goes with every request
//	s3://bucket/era5.zarr              also gs:// and azblob://, once their package is imported
//	era5.zip/group/array               a zip archive in any of these places, read-only
//
// The address of a node's zarr.json, .zarray or .zgroup opens the folder that holds it.
// File and cloud URLs take read_only, single_writer, forbidden_as_missing and hedging as
// parameters, in place of the options.
func Open(ctx context.Context, url string, opts ...Option) (*Store, error) {
	s, err := open(ctx, url, newConfig(opts))
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", withoutSecrets(url), err)
	}
	return s, nil
}

func open(ctx context.Context, address string, c config) (*Store, error) {
	path, u, err := parseAddress(address, &c)
	switch {
	case err != nil:
		return nil, err
	case u == nil:
		return openLocal(ctx, path, c)
	case u.Scheme == "mem":
		return newDriven(NewMemoryDriver(), c), nil
	}
	return openRemote(ctx, u, c)
}

// A scheme has two letters or more, unlike a Windows drive.
var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// mangledPattern matches a URL after a space, or one that has been cleaned like a path.
var mangledPattern = regexp.MustCompile(`^\s*(?i:https?|s3|gs|azblob):[/\\]+`)

// parseAddress returns either a local path or a URL, and applies our parameters to c.
func parseAddress(address string, c *config) (path string, u *url.URL, err error) {
	if len(address) >= len("file:/") && strings.EqualFold(address[:len("file:/")], "file:/") {
		path, err = parseFileURL(address[len("file:"):], c)
		return path, nil, err
	}
	if !schemePattern.MatchString(address) {
		if mangledPattern.MatchString(address) {
			return "", nil, fmt.Errorf(`%w: a URL starts with its scheme and two slashes; for a folder of this name, put "./" first`, gozarr.ErrInvalid)
		}
		return address, nil, nil
	}
	// A password that starts with a slash parses as an empty port and a path.
	if u, err = url.Parse(address); err != nil || strings.HasSuffix(u.Host, ":") {
		// The parser's message would quote the URL, secrets and all.
		return "", nil, fmt.Errorf(`%w: not a valid URL; write "%%" as %%25 and "#" as %%23`, gozarr.ErrInvalid)
	}
	if u.Fragment != "" {
		return "", nil, fmt.Errorf(`%w: the URL has a fragment; write "#" as %%23`, gozarr.ErrInvalid)
	}
	if !isHTTP(u) {
		query, err := url.ParseQuery(u.RawQuery)
		if err != nil {
			return "", nil, fmt.Errorf("%w: the URL's query is malformed", gozarr.ErrInvalid)
		}
		if err := c.takeParameters(query); err != nil {
			return "", nil, err
		}
		// gocloud's URLs give the prefix as a parameter.
		if prefix := strings.Trim(query.Get("prefix"), "/"); prefix != "" {
			u.Path = "/" + prefix + u.Path
		}
		query.Del("prefix")
		u.RawQuery = query.Encode()
	}
	return "", u, nil
}

// takeParameters moves the parameters that stand for options from query to c.
func (c *config) takeParameters(query url.Values) error {
	// A URL, which may come from outside, does not lift the program's own WithReadOnly.
	defer func(readOnly bool) { c.readOnly = c.readOnly || readOnly }(c.readOnly)
	hedging := !c.noHedging
	defer func() { c.noHedging = !hedging }()
	return errors.Join(
		wire.TakeFlag(query, "hedging", &hedging),
		wire.TakeFlag(query, "read_only", &c.readOnly),
		wire.TakeFlag(query, "single_writer", &c.singleWriter),
		wire.TakeFlag(query, "forbidden_as_missing", &c.forbiddenAsMissing),
	)
}

// withoutSecrets cuts the user and the query from an address, even a malformed one.
func withoutSecrets(address string) string {
	scheme := cmp.Or(schemePattern.FindString(address), mangledPattern.FindString(address))
	if scheme == "" || strings.EqualFold(scheme, "file://") {
		return strconv.Quote(address)
	}
	rest, query, _ := strings.Cut(address[len(scheme):], "?")
	if strings.Contains(query, "@") && strings.Contains(rest, ":") {
		rest = "..." // The question mark may be in a password.
	}
	return strconv.Quote(scheme + rest[strings.LastIndexByte(rest, '@')+1:])
}

func isDocument(name string) bool {
	switch name {
	case "zarr.json", ".zarray", ".zgroup", ".zattrs", ".zmetadata":
		return true
	}
	return false
}

// nodePath trims the slashes, and the name of a metadata document, from a path.
func nodePath(p string) string {
	if dir, name := path.Split(p); isDocument(name) {
		p = dir
	}
	return strings.Trim(p, "/")
}

// cutArchive cuts a path after its first part that is named like a zip archive.
func cutArchive(p string) (archive, inside string, ok bool) {
	end := 0
	for part := range strings.SplitSeq(p, "/") {
		end += len(part)
		if strings.EqualFold(path.Ext(part), ".zip") {
			return p[:end], strings.TrimPrefix(p[end:], "/"), true
		}
		end++
	}
	return "", "", false
}
