package metadata

import (
	"maps"
	"strings"
)

// Sub returns the copies of the nodes beneath a path, relative to that path. It is what the
// group there would hold if it were consolidated itself.
func (c *Consolidated) Sub(path string) *Consolidated {
	if path == "" {
		return c
	}
	sub, prefix := &Consolidated{entries: map[string]entry{}}, path+"/"
	for p, e := range c.entries {
		if relative, ok := strings.CutPrefix(p, prefix); ok {
			sub.entries[relative] = e
		}
	}
	return sub
}

// WithoutMany is [Consolidated.Without] for several nodes, in one pass over the copies.
func (c *Consolidated) WithoutMany(paths []string) *Consolidated {
	dropped := make(map[string]bool, len(paths))
	for _, p := range paths {
		dropped[p] = true
	}
	entries := maps.Clone(c.entries)
	maps.DeleteFunc(entries, func(p string, _ entry) bool {
		for end := len(p); end > 0; end = strings.LastIndexByte(p[:end], '/') {
			if dropped[p[:end]] {
				return true
			}
		}
		return false
	})
	if len(entries) == len(c.entries) {
		return c
	}
	return &Consolidated{entries}
}
