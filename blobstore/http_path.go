package blobstore

import (
	"net/url"
	"strings"
)

// slashedParts are the parts of an HTTP store's path that hold an escaped slash, decoded
// and by position. A web server may tell "a%2Fb" from "a/b", and a key cannot.
type slashedParts map[int]string

// keepEscapedSlashes returns a URL's path, decoded but for its escaped slashes, and the
// parts that hold them.
func keepEscapedSlashes(u *url.URL) (string, slashedParts) {
	if !strings.Contains(strings.ToUpper(u.RawPath), "%2F") {
		return u.Path, nil
	}
	var parts []string
	for escaped := range strings.SplitSeq(u.RawPath, "/") {
		// Cleaning the path later would move the parts.
		switch part, _ := url.PathUnescape(escaped); part { // It was parsed, so it is valid.
		case "", ".":
		case "..":
			parts = parts[:max(len(parts)-1, 0)]
		default:
			parts = append(parts, part)
		}
	}
	slashed := slashedParts{}
	for i, part := range parts {
		if strings.Contains(part, "/") {
			slashed[i], parts[i] = part, strings.ReplaceAll(part, "/", "%2F")
		}
	}
	return strings.Join(parts, "/"), slashed
}

// restore puts the escaped slashes back into a URL whose path was made from keys.
func (slashed slashedParts) restore(u *url.URL) {
	if len(slashed) == 0 {
		return
	}
	parts := strings.Split(strings.TrimPrefix(u.EscapedPath(), "/"), "/")
	for i := range parts {
		if part, ok := slashed[i]; ok {
			parts[i] = url.PathEscape(part)
		}
	}
	u.RawPath = "/" + strings.Join(parts, "/")
	u.Path, _ = url.PathUnescape(u.RawPath) // It was just escaped.
}
