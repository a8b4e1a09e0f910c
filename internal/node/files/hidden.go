package files

import (
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/internal/node"
)

// isHidden reports whether a name is that of another program's private file or folder, such as
// .git or .DS_Store. Zarr's and netCDF's own files start with a dot too.
func isHidden(name string, isFolder bool) bool {
	zarrs := !isFolder && (strings.HasPrefix(name, ".z") || strings.HasPrefix(name, ".ncz"))
	return strings.HasPrefix(name, ".") && !zarrs
}

// hiddenBeneath returns the outermost hidden part of a key's path beneath a folder, or "".
func hiddenBeneath(dir, key string) string {
	for _, at := range append(node.Ancestors(key), key) {
		if len(at) > len(dir) && isHidden(path.Base(at), at != key) {
			return at
		}
	}
	return ""
}

// warnOfHidden gives one warning for all that is hidden in a group.
func (s *search) warnOfHidden(group string) {
	slices.Sort(s.hidden)
	if s.hidden = slices.Compact(s.hidden); len(s.hidden) == 0 {
		return
	}
	first := make([]string, min(len(s.hidden), mostNamed))
	for i := range first {
		first[i] = node.Relative(group, s.hidden[i])
	}
	s.leaveOut(group, "hidden files and folders: "+listFirst(first, len(s.hidden)))
}
