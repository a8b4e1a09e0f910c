package guard

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gozarr/gozarr/internal/node/address"
)

// schemeAliases are the names that fsspec, Hadoop and Icechunk have for the schemes of stores.
var schemeAliases = map[string]string{
	"s3a": "s3", "gcs": "gs", "az": "azblob", "azure": "azblob", "abfs": "azblob", "abfss": "azblob", "local": "file",
}

var (
	// azureAuthority is how abfs:// names a container together with its account.
	azureAuthority = regexp.MustCompile(`^([a-z0-9$-]+)@([a-z0-9]+)\.(?:dfs|blob)\.core\.windows\.net$`)
	hostName       = regexp.MustCompile(`^([\pL\pN._-]*|\[[0-9A-Fa-f:.]+\])(:\d+)?$`)
	bucketName     = regexp.MustCompile(`^[\w.$-]+(:\d+)?$`)
	chainedURL     = regexp.MustCompile(`::[A-Za-z][A-Za-z0-9+.-]+://`)
	percentSign    = regexp.MustCompile(`%([0-9A-Fa-f]{2})?`)
)

// ParseReference reads the location of a reference. If literal is set, the path of a file or of an
// object in a bucket is taken as it stands. A relative path gives a local Target that is relative too.
//
// Only an HTTP URL keeps its query, so nothing but a bucket and a key can reach a cloud's SDK.
func ParseReference(text string, literal bool) (Target, error) {
	if len(text) > len("file:/") && strings.EqualFold(text[:len("file:/")], "file:/") && text[len("file:/")] != '/' {
		text = "file://" + text[len("file:"):]
	}
	start := address.Scheme(text)
	scheme, rest := strings.ToLower(strings.TrimSuffix(start, "://")), text[len(start):]
	if alias, ok := schemeAliases[scheme]; ok {
		scheme = alias
	}
	switch {
	case strings.ContainsRune(text, 0):
		return Target{}, invalid("it holds a zero byte")
	case defaultPorts[scheme] != "":
		return parseWeb(text)
	case chainedURL.MatchString(text):
		return Target{}, invalid(`it is a chain of URLs, joined by "::", which only fsspec reads`)
	case scheme == "":
		return Parse(text)
	}
	authority, key, _ := strings.Cut(rest, "/")
	if !literal {
		if strings.ContainsAny(rest, "?#") {
			return Target{}, invalid(`it has a query or a fragment; a name needs %3F for "?" and %23 for "#"`)
		}
		if decoded, err := url.PathUnescape(key); err == nil {
			key = decoded
		}
		if strings.ContainsRune(key, 0) {
			return Target{}, invalid("it holds a zero byte")
		}
	}
	if scheme == "file" {
		if literal && authority != "" && authority != "localhost" {
			// To fsspec, file://data/a.nc is a relative path. It stays one if it looks like a URL.
			return Target{Path: filepath.Clean(rest)}, nil
		}
		return FromURL(&url.URL{Scheme: scheme, Host: authority, Path: "/" + key})
	}
	return inBucket(scheme, authority, key)
}

// parseWeb forgives what web clients do: a space, and a "%" that starts no escape.
func parseWeb(text string) (Target, error) {
	text = percentSign.ReplaceAllStringFunc(text, func(escape string) string {
		if escape == "%" {
			return "%25"
		}
		return escape
	})
	u, err := url.Parse(strings.ReplaceAll(text, " ", "%20"))
	if err != nil || !hostName.MatchString(u.Host) {
		return Target{}, invalid("it is not a valid URL")
	}
	if u.User != nil {
		return Target{}, errCredentials
	}
	u.Fragment, u.RawFragment = "", ""
	return FromURL(u)
}

var errCredentials = invalid("it holds a user name or a password, which only the URL that a prefix is mapped to may have")

func inBucket(scheme, authority, key string) (Target, error) {
	u := &url.URL{Scheme: scheme, Host: authority, Path: "/" + key}
	azure := azureAuthority.FindStringSubmatch(authority)
	switch {
	case scheme == "azblob" && azure != nil:
		// The account is part of the origin, so it is used only if the user has allowed it by name.
		u.Host, u.RawQuery = azure[1], "storage_account="+azure[2]
		t, err := FromURL(u)
		t.Origin += "@" + azure[2] + ".dfs.core.windows.net"
		return t, err
	case strings.Contains(authority, "@"):
		return Target{}, errCredentials
	case authority != "" && !bucketName.MatchString(authority):
		return Target{}, invalid("it names no valid bucket")
	}
	return FromURL(u)
}

// Within is [Target.Beneath], except that a folder or a file is also within itself, as "".
// The path has forward slashes.
func (t Target) Within(prefix Target) (relative string, ok bool) {
	if t.Origin == prefix.Origin && strings.TrimSuffix(t.Path, "/") == strings.TrimSuffix(prefix.Path, "/") {
		return "", true
	}
	relative, ok = t.Beneath(prefix)
	if t.Local() {
		relative = filepath.ToSlash(relative)
	}
	return relative, ok
}

// Show returns the location of a reference without any secret that it may hold.
func Show(text string, literal bool) string {
	// In a literal key "?" and "#" are part of the name, unless they look like a query after all.
	likeQuery := strings.Contains(text, "?") && strings.Contains(text, "=")
	if t, err := ParseReference(text, literal); err == nil && !t.Web() && !likeQuery {
		return text
	}
	return WithoutSecrets(text)
}
