package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/node/address"
)

// Open opens the store at a local path or a URL. It never writes, and a local folder
// need not exist yet.
//
//	data/era5.zarr                     a folder; the path is taken literally
//	file:///data/era5.zarr?sync=false  the same, without waiting for the disk
//	mem://                             a new, empty store in memory
//	https://example.org/era5.zarr      read-only; the query goes with every request
//	s3://bucket/era5.zarr              also gs:// and azblob://, once their package is imported
//	era5.zip/group/array               a .zip or .ozx archive in any of these places, read-only
//	https://example.org/123|zip:t2m    a URL pipeline: an archive of any name
//	refs.json/t2m, refs.parq/t2m       a kerchunk set, once blobstore/kerchunk is imported
//	repo|icechunk://tag.v1/t2m         an Icechunk repository, once blobstore/icechunk is imported
//	repo/t2m                           its main branch: see [Store.Detect]
//	era5.zarr|zarr3:t2m                a node that must be Zarr v3; also zarr2: and zarr:
//
// The address of a node's zarr.json, .zarray or .zgroup opens the folder that holds it.
// File and cloud URLs take read_only, single_writer, forbidden_as_missing and hedging as
// parameters, in place of the options. A query goes before the first "|".
//
// A local file of another kind than a zip archive or a reference set gives [gozarr.ErrUnsupported].
func Open(ctx context.Context, url string, opts ...Option) (*Store, error) {
	s, err := openPipeline(ctx, url, newConfig(opts))
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", withoutSecrets(url), err)
	}
	return s, nil
}

// A target says what is wanted of the root of a pipeline.
type target struct {
	// beneath is a path to add to the root's own.
	beneath string
	// adapted is set if an adapter follows, so that a file at the root's end is left unopened.
	adapted bool
	// set says that this file is a reference set, whose folder is that of the address even if it is a link.
	set bool
}

func openRoot(ctx context.Context, root string, t target, c config) (*Store, error) {
	path, u, err := parseRoot(root, &c)
	switch {
	case err != nil:
		return nil, err
	case u == nil:
		return openLocal(ctx, path, t, c)
	case u.Scheme == "mem":
		return newDriven(NewMemoryDriver(), c).rootedAt(t.beneath), nil
	}
	return openRemote(ctx, u, t, c)
}

// mangledPattern matches a URL after a space, or one that has been cleaned like a path.
var mangledPattern = regexp.MustCompile(`^\s*(?i:https?|s3|gs|azblob):[/\\]+`)

// parseRoot returns either a local path or a URL, and applies our parameters to c.
func parseRoot(root string, c *config) (path string, u *url.URL, err error) {
	if path, query, ok := address.Local(root); ok {
		if mangledPattern.MatchString(root) {
			return "", nil, fmt.Errorf(`%w: a URL starts with its scheme and two slashes; for a folder of this name, put "./" first`, gozarr.ErrInvalid)
		}
		return path, nil, c.takeFileParameters(query)
	}
	// A password that starts with a slash parses as an empty port and a path.
	if u, err = url.Parse(root); err != nil || strings.HasSuffix(u.Host, ":") {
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
		c.anonymous, _ = strconv.ParseBool(query.Get("anonymous")) // The provider checks it.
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

// withoutSecrets quotes an address, even a malformed one, without its user and its queries.
func withoutSecrets(text string) string {
	root, _ := address.Split(text)
	shown := rootWithoutSecrets(root)
	p, err := address.Parse(text)
	// What does not parse, or is no adapter that we have heard of, may be the rest of a token.
	if err != nil || slices.ContainsFunc(p.Adapters, func(a address.Adapter) bool { return !a.Standard() }) {
		return strconv.Quote(shown + "|...")
	}
	return strconv.Quote(shown + adapterQuery.ReplaceAllString(text[len(root):], ""))
}

var adapterQuery = regexp.MustCompile(`[?#][^|]*`)

func rootWithoutSecrets(root string) string {
	scheme := cmp.Or(address.Scheme(root), mangledPattern.FindString(root))
	if scheme == "" || strings.EqualFold(scheme, "file://") {
		return root
	}
	rest, query, _ := strings.Cut(root[len(scheme):], "?")
	if strings.Contains(query, "@") && strings.Contains(rest, ":") {
		rest = "..." // The question mark may be in a password.
	}
	return scheme + rest[strings.LastIndexByte(rest, '@')+1:]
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

// joinKeys joins two paths, of which either may be empty.
func joinKeys(above, beneath string) string {
	return strings.TrimSuffix(folderPrefix(above)+beneath, "/")
}

// cutArchive cuts a path after its first part that is named like a zip archive.
func cutArchive(p string) (archive, inside string, ok bool) {
	for archive, inside := range possibleArchives(p) {
		return archive, inside, true
	}
	return "", "", false
}

// possibleArchives cuts a path after each part that is named like a zip archive, and after
// "content" if that comes next, which is where Zenodo and other InvenioRDM sites serve a file.
func possibleArchives(p string) iter.Seq2[string, string] {
	return func(yield func(archive, inside string) bool) {
		end, previous := 0, ""
		for part := range strings.SplitSeq(p, "/") {
			end += len(part)
			possible := address.IsArchive(part) || part == "content" && address.IsArchive(previous)
			if possible && !yield(p[:end], strings.TrimPrefix(p[end:], "/")) {
				return
			}
			end, previous = end+1, part
		}
	}
}
