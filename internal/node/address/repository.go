package address

import "strings"

// InRepository reports whether the URL that a store gives for itself is that of a version of an
// Icechunk repository, or of a node in one.
func InRepository(storeURL string) bool { return VersionIn(storeURL) != "" }

// VersionIn returns the version that such a URL names, such as "branch.main", or "".
func VersionIn(storeURL string) string {
	i := strings.LastIndexByte(storeURL, '|') // A store escapes every other "|".
	if a, _ := parseAdapter(storeURL[i+1:]); i >= 0 && a.Name == "icechunk" {
		version, _, _ := a.Versioned()
		return version
	}
	return ""
}

// WithoutLastAdapter returns the address of what a store's last adapter reads.
func WithoutLastAdapter(storeURL string) string {
	if i := strings.LastIndexByte(storeURL, '|'); i >= 0 {
		return storeURL[:i]
	}
	return storeURL
}
