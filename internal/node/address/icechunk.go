package address

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/gozarr/gozarr"
)

// Every repository has one of these files: the first in spec 2, and the second in spec 1.
const RepoFile, MainBranchFile = "repo", "refs/branch.main/ref.json"

// IsRepository reports whether a folder is named like an Icechunk repository.
func IsRepository(name string) bool { return strings.HasSuffix(name, ".icechunk") }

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

// NeedsCommit is the error for a plain write to the node at a path of a repository.
func NeedsCommit(repository, path string) error {
	return fmt.Errorf("%w: %s is an Icechunk repository, which changes only by a commit to a branch, such as %q",
		gozarr.ErrReadOnly, repository, repository+"|"+IcechunkAdapter("branch.main")+Escape(path))
}

// IcechunkAdapter returns the adapter for a version, up to where a node's path would start.
func IcechunkAdapter(version string) string {
	return "icechunk://" + strings.ReplaceAll(Escape(version), "/", "%2F") + "/"
}
