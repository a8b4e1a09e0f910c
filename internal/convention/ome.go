package convention

import (
	"encoding/json"

	"github.com/gozarr/gozarr/metadata"
)

// hasOME reports whether a group has one of OME-Zarr's attributes. Up to version 0.4 those are
// the group's own, and since then they lie in its attribute "ome".
func hasOME(n metadata.Node, name string) bool {
	if n.Group == nil {
		return false
	}
	if _, ok := n.Attributes().Raw(name); ok {
		return true
	}
	var ome map[string]json.RawMessage
	return n.Attributes().Get("ome", &ome) == nil && ome[name] != nil
}

// bioformats is the layout of bioformats2raw, which keeps the acquisition metadata in a file.
type bioformats struct{ None }

func (bioformats) Objects(n metadata.Node) Objects {
	if !hasOME(n, "bioformats2raw.layout") {
		return Objects{}
	}
	return Objects{Files: []string{"OME/METADATA.ome.xml"}}
}
