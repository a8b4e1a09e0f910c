// Package guard decides whether a location that comes from a stranger's data lies beneath one that
// the user has allowed. It serves the links of a dataset, and the references of an Icechunk
// repository or a kerchunk set.
package guard

import (
	"fmt"
	"net"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
)

// A Target is a path or a URL in a form that can be compared.
type Target struct {
	Origin string   // scheme, host and port; empty on local disk
	Path   string   // local and clean, or a URL's decoded path, which has no dot segments
	URL    *url.URL // nil on local disk
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func invalid(reason string) error { return fmt.Errorf("%w: %s", gozarr.ErrInvalid, reason) }

// Parse reads a local path, or a URL whose path is percent-encoded.
func Parse(text string) (Target, error) {
	if text == "" || strings.ContainsRune(text, 0) {
		return Target{}, invalid("it is empty, or holds a zero byte")
	}
	if address.Scheme(text) == "" {
		return Target{Path: filepath.Clean(text)}, nil
	}
	u, err := url.Parse(text)
	if err != nil {
		return Target{}, invalid("it is not a valid URL") // the cause would repeat any secret in it
	}
	return FromURL(u)
}

// FromURL refuses a URL that holds credentials, or whose path could lead out of a folder.
func FromURL(u *url.URL) (Target, error) {
	switch {
	case u.User != nil:
		return Target{}, invalid("it holds a user name or a password; name a credential instead")
	case u.Scheme == "file" && u.Host != "" && u.Host != "localhost":
		return Target{}, invalid("a file URL cannot name a host")
	case u.Scheme == "file":
		local := u.Path
		if filepath.VolumeName(strings.TrimPrefix(local, "/")) != "" {
			local = strings.TrimPrefix(local, "/")
		}
		return Target{Path: filepath.Clean(local)}, nil
	case u.Host == "":
		return Target{}, invalid("it names no host or bucket")
	case mayClimb(u.Path):
		return Target{}, invalid(`its path has a "." or ".." segment`)
	}
	host := strings.ToLower(u.Host)
	if port := defaultPorts[u.Scheme]; port != "" && u.Port() == "" {
		host = net.JoinHostPort(strings.ToLower(u.Hostname()), port)
	}
	return Target{Origin: u.Scheme + "://" + host, Path: u.Path, URL: u}, nil
}

// mayClimb reports a decoded path that some server would resolve to another folder. Servers
// differ: some take a backslash for a slash, drop what follows a semicolon, or decode twice.
func mayClimb(decoded string) bool {
	decoded = strings.NewReplacer("%2e", ".", "%2f", "/", "%5c", "/", `\`, "/").Replace(strings.ToLower(decoded))
	return slices.ContainsFunc(strings.Split(decoded, "/"), func(segment string) bool {
		segment, _, _ = strings.Cut(segment, ";")
		return strings.HasPrefix(segment, ".") && strings.Trim(segment, ". \t") == ""
	})
}

// Local reports whether t is on local disk.
func (t Target) Local() bool { return t.Origin == "" }

// Web reports whether t is an HTTP or HTTPS URL.
func (t Target) Web() bool { return t.URL != nil && defaultPorts[t.URL.Scheme] != "" }

// Join returns what a relative path means in the folder t.
func (t Target) Join(relative string) (Target, error) {
	if t.Local() {
		return Target{Path: filepath.Join(t.Path, relative)}, nil
	}
	tail := url.URL{Path: filepath.ToSlash(relative)}
	return FromURL(&url.URL{
		Scheme: t.URL.Scheme, Host: t.URL.Host, Path: path.Join("/", t.Path, tail.Path),
		// This keeps the folder's escaped slashes. It is ignored unless it decodes to Path.
		RawPath: path.Join("/", t.URL.EscapedPath(), tail.EscapedPath()),
	})
}

// Beneath returns t's path relative to a folder, if it lies in it.
func (t Target) Beneath(folder Target) (relative string, ok bool) {
	if t.Origin != folder.Origin {
		return "", false
	}
	if t.Local() {
		relative, err := filepath.Rel(folder.Path, t.Path)
		return relative, err == nil && filepath.IsLocal(relative)
	}
	return strings.CutPrefix(t.Path, strings.TrimSuffix(folder.Path, "/")+"/")
}

// WithoutSecrets drops a URL's user, password, query and fragment, also if it cannot be parsed.
func WithoutSecrets(text string) string {
	scheme, rest, ok := strings.Cut(text, "://")
	if !ok {
		return text
	}
	// A password may hold a slash, which ends the host early and spoils the URL.
	if u, err := url.Parse(text); err != nil || u.User != nil || u.Host == "" && u.Scheme != "file" {
		rest = rest[strings.LastIndex(rest, "@")+1:]
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	return scheme + "://" + rest
}
