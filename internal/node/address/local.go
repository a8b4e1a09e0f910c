package address

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// A scheme has two letters or more, unlike a Windows drive.
var schemePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

// Scheme returns the start of a URL, up to and including its two slashes, or "".
func Scheme(root string) string { return schemePattern.FindString(root) }

// Local returns the path that a root names on disk and, for a file URL, its query.
// People paste paths into such URLs unescaped, so "#" is literal, and so is "%" where
// that names something that exists or is no valid escape.
func Local(root string) (path, query string, ok bool) {
	if _, isFileURL := cutPrefixFold(root, "file:/"); !isFileURL {
		return root, "", Scheme(root) == ""
	}
	rest := root[len("file:"):]
	if i := strings.LastIndexByte(rest, '?'); i >= 0 && strings.Contains(rest[i:], "=") {
		rest, query = rest[:i], rest[i+1:]
	}
	if after, ok := cutPrefixFold(rest, "//localhost/"); ok {
		rest = "/" + after
	} else {
		rest = strings.TrimPrefix(rest, "//")
	}
	path, err := url.PathUnescape(rest)
	if err != nil || !exists(FromURLPath(path)) && exists(FromURLPath(rest)) {
		path = rest
	}
	return FromURLPath(path), query, true
}

func cutPrefixFold(s, prefix string) (after string, found bool) {
	if len(s) < len(prefix) || !strings.EqualFold(s[:len(prefix)], prefix) {
		return s, false
	}
	return s[len(prefix):], true
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// FromURLPath converts the path of a file URL, which on Windows turns "/C:/data" into `C:\data`.
func FromURLPath(path string) string {
	if runtime.GOOS == "windows" && len(path) > 2 && path[0] == '/' && path[2] == ':' {
		path = path[1:]
	}
	return filepath.FromSlash(path)
}

// existingLength returns the length of the longest start of an address that names something on disk.
func existingLength(text string) int {
	for end := len(text); end > 0; end = strings.LastIndexAny(text[:end], `/\|?`) {
		if path, query, ok := Local(text[:end]); ok && query == "" && exists(path) {
			return end
		}
	}
	return 0
}

// LocalPath returns where the URL that a store gives for itself is on disk, or "".
func LocalPath(storeURL string) string {
	u, err := Flatten(storeURL)
	if err != nil || u.Scheme != "file" {
		return ""
	}
	return FromURLPath(u.Path)
}
