package address

import (
	"net/url"
	"strings"
)

// Versioned decodes the text of an "icechunk:" adapter. That is "//VERSION/PATH", or "@VERSION/PATH"
// as Neuroglancer writes it, or only a path. The version is "" if there is none.
func (a Adapter) Versioned() (version, path string, err error) {
	rest, named := strings.CutPrefix(a.Text, "//")
	if !named {
		rest, named = strings.CutPrefix(a.Text, "@")
	}
	if named {
		version, a.Text, _ = strings.Cut(rest, "/")
		if decoded, err := url.PathUnescape(version); err == nil {
			version = decoded // Otherwise it has a "%" that can only mean itself.
		}
	}
	path, err = a.Path()
	return version, path, err
}

// IcechunkAdapter returns the adapter for a version, up to where a node's path would start.
func IcechunkAdapter(version string) string {
	return "icechunk://" + strings.ReplaceAll(Escape(version), "/", "%2F") + "/"
}
