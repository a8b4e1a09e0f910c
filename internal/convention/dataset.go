package convention

import (
	"slices"

	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// datasets is the way package dataset stores its rows. That package checks its own rules, since
// they take reading arrays.
type datasets struct{ None }

func (datasets) Objects(n metadata.Node) Objects {
	if _, ok := n.Attributes().Raw(node.DatasetAttribute); !ok || n.Group == nil {
		return Objects{}
	}
	objects := Objects{EveryChunk: true, CommitsInRoot: true}
	type column struct {
		Link bool `json:"link"`
	}
	var manifest struct {
		Schema []column `json:"schema"`
	}
	if n.Attributes().Get(node.DatasetAttribute, &manifest) == nil && slices.Contains(manifest.Schema, column{Link: true}) {
		objects.OtherFiles = "the dataset's linked files"
	}
	return objects
}
