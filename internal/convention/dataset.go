package convention

import (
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
	var manifest struct {
		Schema []struct {
			Name string `json:"name"`
			Link bool   `json:"link"`
		} `json:"schema"`
		Splits []struct {
			Name string `json:"name"`
		} `json:"splits"`
	}
	if n.Attributes().Get(node.DatasetAttribute, &manifest) != nil {
		return objects // Package dataset reports a damaged manifest.
	}
	for _, column := range manifest.Schema {
		if !column.Link {
			continue
		}
		objects.AnyFile = true
		for _, split := range manifest.Splits {
			objects.Links = append(objects.Links, node.Key(split.Name, column.Name))
		}
	}
	return objects
}
