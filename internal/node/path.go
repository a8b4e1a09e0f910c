// Package node reads and writes the metadata documents of one array or group in a
// store. A path is relative to the store, and "" is its root.
package node

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
)

// The names of the metadata documents.
const (
	ZarrJSON  = "zarr.json"
	Zarray    = ".zarray"
	Zgroup    = ".zgroup"
	Zattrs    = ".zattrs"
	Zmetadata = ".zmetadata"
)

// DatasetAttribute holds the manifest of a dataset, in its root group.
const DatasetAttribute = "gozarr_dataset"

// ownDocuments each make a node exist. Of several, the first counts.
var ownDocuments = []string{ZarrJSON, Zarray, Zgroup}

// MakesNode reports whether name is that of a document that makes its folder a node.
func MakesNode(name string) bool { return slices.Contains(ownDocuments, name) }

// IsDocument reports whether name is that of a metadata document.
func IsDocument(name string) bool {
	return slices.Contains(ownDocuments, name) || name == Zattrs || name == Zmetadata
}

// Clean drops spare slashes and "." from a path, and refuses "..".
func Clean(p string) (string, error) {
	if slices.Contains(strings.Split(p, "/"), "..") {
		return "", fmt.Errorf(`%w: the path %q holds ".."`, gozarr.ErrInvalid, p)
	}
	return path.Clean("/" + p)[1:], nil
}

// Key returns the key of a name beneath a clean path. For an empty name that is the
// prefix of every such key.
func Key(path, name string) string {
	if path == "" {
		return name
	}
	return path + "/" + name
}

// Ancestors lists the paths above a clean path, the root first.
func Ancestors(path string) []string {
	if path == "" {
		return nil
	}
	above := []string{""}
	for i := range len(path) {
		if path[i] == '/' {
			above = append(above, path[:i])
		}
	}
	return above
}

// Relative returns what follows an ancestor in a path.
func Relative(ancestor, path string) string {
	return strings.TrimPrefix(path[len(ancestor):], "/")
}

// Describe names a path in a message.
func Describe(path string) string {
	if path == "" {
		return "the root"
	}
	return fmt.Sprintf("%q", path)
}

// inDocument turns the document's name, with which an error of package metadata
// starts, into its key.
func inDocument(path string, err error) error {
	if err == nil || path == "" {
		return err
	}
	return fmt.Errorf("%s/%w", path, err)
}
