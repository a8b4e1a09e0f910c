package node

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// FoldNames makes lookups take names for one if fold makes them equal, as some disks do.
// Listings still give each name as it was created.
func FoldNames(t *testing.T, fold func(string) string) {
	var resolve func(path string) string
	resolve = func(path string) string {
		if _, err := os.Lstat(path); err == nil || path == filepath.Dir(path) {
			return path
		}
		above := resolve(filepath.Dir(path))
		entries, _ := os.ReadDir(above)
		for _, e := range entries {
			if fold(e.Name()) == fold(filepath.Base(path)) {
				return filepath.Join(above, e.Name())
			}
		}
		return path
	}
	lstat = func(path string) (fs.FileInfo, error) { return os.Lstat(resolve(path)) }
	t.Cleanup(func() { lstat = os.Lstat })
}

// CountListings counts the folders that are listed to check a spelling.
func CountListings(t *testing.T) *atomic.Int64 {
	var count atomic.Int64
	openFolder = func(path string) (*os.File, error) {
		count.Add(1)
		return os.Open(path)
	}
	t.Cleanup(func() { openFolder = os.Open })
	return &count
}
