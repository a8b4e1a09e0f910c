package links

import (
	"fmt"
	"net"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
)

// target is a path or a URL in a form that can be compared.
type target struct {
	origin string   // scheme, host and port; empty on local disk
	path   string   // local and clean, or a URL's decoded path, which has no dot segments
	url    *url.URL // nil on local disk
}

// A scheme has two letters at least, since one is a drive.
var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func invalid(reason string) error { return fmt.Errorf("%w: %s", gozarr.ErrInvalid, reason) }

func parse(text string) (target, error) {
	if text == "" || strings.ContainsRune(text, 0) {
		return target{}, invalid("it is empty, or holds a zero byte")
	}
	if !schemePattern.MatchString(text) {
		return target{path: filepath.Clean(text)}, nil
	}
	u, err := url.Parse(text)
	if err != nil {
		return target{}, invalid("it is not a valid URL") // the cause would repeat any secret in it
	}
	return fromURL(u)
}

func fromURL(u *url.URL) (target, error) {
	switch {
	case u.User != nil:
		return target{}, invalid("it holds a user name or a password; name a credential instead")
	case u.Scheme == "file" && u.Host != "" && u.Host != "localhost":
		return target{}, invalid("a file URL cannot name a host")
	case u.Scheme == "file":
		local := u.Path
		if filepath.VolumeName(strings.TrimPrefix(local, "/")) != "" {
			local = strings.TrimPrefix(local, "/")
		}
		return target{path: filepath.Clean(local)}, nil
	case u.Host == "":
		return target{}, invalid("it names no host or bucket")
	case mayClimb(u.Path):
		return target{}, invalid(`its path has a "." or ".." segment`)
	}
	host := strings.ToLower(u.Host)
	if port := defaultPorts[u.Scheme]; port != "" && u.Port() == "" {
		host = net.JoinHostPort(strings.ToLower(u.Hostname()), port)
	}
	return target{origin: u.Scheme + "://" + host, path: u.Path, url: u}, nil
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

func (t target) local() bool { return t.origin == "" }

func (t target) web() bool { return t.url != nil && defaultPorts[t.url.Scheme] != "" }

// join returns what a relative path means in the folder t.
func (t target) join(relative string) (target, error) {
	if t.local() {
		return target{path: filepath.Join(t.path, relative)}, nil
	}
	tail := url.URL{Path: filepath.ToSlash(relative)}
	return fromURL(&url.URL{
		Scheme: t.url.Scheme, Host: t.url.Host, Path: path.Join("/", t.path, tail.Path),
		// This keeps the folder's escaped slashes. It is ignored unless it decodes to Path.
		RawPath: path.Join("/", t.url.EscapedPath(), tail.EscapedPath()),
	})
}

// beneath returns t's path relative to a folder, if it lies in it.
func (t target) beneath(folder target) (relative string, ok bool) {
	if t.origin != folder.origin {
		return "", false
	}
	if t.local() {
		relative, err := filepath.Rel(folder.path, t.path)
		return relative, err == nil && filepath.IsLocal(relative)
	}
	return strings.CutPrefix(t.path, strings.TrimSuffix(folder.path, "/")+"/")
}

// Check reports a link that no location could open, or that holds a secret.
func Check(link string) error {
	t, err := parseLink(link)
	switch {
	case err != nil:
	case t.url == nil && !schemePattern.MatchString(link) && strings.Contains(link, "://"):
		err = invalid("it is neither a URL nor a path: something comes before the scheme")
	case schemePattern.MatchString(link) && secretParameter.MatchString(link):
		err = invalid("it holds a signature, a token or a password; name a credential instead")
	}
	return wrap(link, err)
}

// secretParameter works on the text, since a parser skips the parameters that it cannot decode.
// "key" is left out: it often names an object.
var secretParameter = regexp.MustCompile(`(?i)[?#](?:.*[&;#])?(?:sig|[\w.-]*(?:signature|token|secret|password|(?:api|access|secret)[_-]?key))=`)

func parseLink(link string) (target, error) {
	t, err := parse(link)
	if err == nil && t.url != nil && !t.web() && (t.url.RawQuery != "" || t.url.Fragment != "") {
		err = invalid(`a link into a bucket has no query or fragment; write "?" as %3F and "#" as %23`)
	}
	return t, err
}

func wrap(link string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("link %q: %w", withoutSecrets(link), err)
}

// withoutSecrets drops a URL's user, password, query and fragment, also if it cannot be parsed.
func withoutSecrets(text string) string {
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
