package convention

import (
	"path"

	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// omeAttribute returns one of OME-Zarr's attributes of a group, or nil. Up to version 0.4 those
// are the group's own, and since then they lie in its attribute "ome".
func omeAttribute(n metadata.Node, name string) jsondoc.Value {
	if n.Group == nil {
		return nil
	}
	if raw, ok := n.Attributes().Raw(name); ok {
		return jsondoc.Value(raw)
	}
	raw, _ := n.Attributes().Raw("ome")
	ome, _ := jsondoc.Value(raw).Object()
	return ome.Get(name)
}

// pyramidLevels returns the test of whether a member of a group, given by its path, is a level of
// an image pyramid. The levels share the names of their axes, but not the lengths.
func pyramidLevels(h *Hierarchy, group Node) func(path string) bool {
	levels := map[string]bool{}
	for _, at := range append(node.Ancestors(group.Path), group.Path) {
		multiscales := omeAttribute(h.At(at).Node, "multiscales")
		if multiscales.IsNull() {
			continue
		}
		var pyramids []struct {
			Datasets []struct {
				Path string `json:"path"`
			} `json:"datasets"`
		}
		listed := false
		if multiscales.Unmarshal(&pyramids) == nil {
			for _, pyramid := range pyramids {
				for _, level := range pyramid.Datasets {
					levels[path.Join("/", at, level.Path)[1:]], listed = true, true
				}
			}
		}
		// Other conventions use the same attribute, and list their levels in their own ways.
		if !listed && at == group.Path {
			return func(string) bool { return true }
		}
	}
	return func(path string) bool { return levels[path] }
}

// bioformats is the layout of bioformats2raw, which keeps the acquisition metadata in a file.
type bioformats struct{ None }

func (bioformats) Objects(n metadata.Node) Objects {
	if omeAttribute(n, "bioformats2raw.layout") == nil {
		return Objects{}
	}
	return Objects{Files: []string{"OME/METADATA.ome.xml"}}
}
