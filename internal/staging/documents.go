package staging

import (
	"github.com/gozarr/gozarr/metadata"
)

// Documents carry a node's metadata, by document name, to the process that will use or
// publish it. They are text, since not all that Zarr stores is strict JSON.
type Documents map[string]string

// DocumentsOf encodes a node.
func DocumentsOf(n metadata.Node) (Documents, error) {
	list, err := n.Documents()
	docs := Documents{}
	for _, doc := range list {
		docs[doc.Name] = string(doc.Data)
	}
	return docs, err
}

// Parse decodes the node.
func (d Documents) Parse() (n metadata.Node, err error) {
	if zarray, ok := d[".zarray"]; ok {
		n.Array, err = metadata.ParseV2Array([]byte(zarray), []byte(d[".zattrs"]))
	} else if zgroup, ok := d[".zgroup"]; ok {
		n.Group, err = metadata.ParseV2Group([]byte(zgroup), []byte(d[".zattrs"]))
	} else {
		n, err = metadata.ParseV3([]byte(d["zarr.json"]))
	}
	return n, err
}
