package address

import "strings"

// InRepository reports whether the URL that a store gives for itself is that of a version of an
// Icechunk repository, or of a node in one.
func InRepository(storeURL string) bool { return VersionIn(storeURL) != "" }

// VersionIn returns the version that such a URL names, such as "branch.main", or "".
func VersionIn(storeURL string) string {
	_, version, _ := CutVersion(storeURL)
	return version
}

// CutVersion takes such a URL apart into the repository's own, the version and the node's path.
// It returns any other URL whole.
func CutVersion(storeURL string) (repository, version, path string) {
	i := strings.LastIndexByte(storeURL, '|') // A store escapes every other "|".
	if a, _ := parseAdapter(storeURL[i+1:]); i >= 0 && a.Name == "icechunk" {
		version, path, _ = a.Versioned()
		return storeURL[:i], version, path
	}
	return storeURL, "", ""
}

// WithoutLastAdapter returns the address of what a store's last adapter reads.
func WithoutLastAdapter(storeURL string) string {
	if i := strings.LastIndexByte(storeURL, '|'); i >= 0 {
		return storeURL[:i]
	}
	return storeURL
}
