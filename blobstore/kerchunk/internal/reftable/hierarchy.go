package reftable

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/gozarr/internal/jsondoc"
)

// Zmetadata is the name of consolidated metadata.
const Zmetadata = ".zmetadata"

// groupDocuments has the key and the content of an empty group, by Zarr format.
var groupDocuments = map[int][2]string{
	2: {".zgroup", `{"zarr_format":2}`},
	3: {"zarr.json", `{"zarr_format":3,"node_type":"group"}`},
}

// completeHierarchy makes the keys a Zarr hierarchy that every reader sees alike, and returns the
// entries to leave out.
//
// Tools that edit or combine sets pass a .zmetadata on without updating it, so the nodes' own
// documents count. It is unpacked only if the set has no others. Groups that are missing above a
// node are added.
func (t *Table) completeHierarchy() (hidden map[uint32]bool, err error) {
	formats, copies, hasArrays := t.findDocuments()
	hidden = map[uint32]bool{}
	for _, i := range copies {
		e := *t.entry(i)
		hidden[i] = hasArrays || e.target == 0
		if !hasArrays && e.target == 0 {
			if _, err := t.addConsolidated(t.folders[e.folder].path, t.data[e.offset]); err != nil {
				return nil, err
			}
		}
	}
	if len(copies) > 0 && !hasArrays {
		formats, _, _ = t.findDocuments()
	}
	for _, node := range slices.Sorted(maps.Keys(formats)) {
		format := formats[node]
		for dir := node; dir != ""; {
			if dir, _ = Split(dir); formats[dir] != 0 {
				break
			}
			formats[dir] = format
			group := groupDocuments[format]
			if err := t.add([]byte(Join(dir, group[0])), t.inline([]byte(group[1]))); err != nil {
				return nil, err
			}
		}
	}
	return hidden, nil
}

// findDocuments returns the Zarr format of each node by its path, and the entries called .zmetadata.
// Any v3 node counts as an array.
func (t *Table) findDocuments() (formats map[string]int, copies []uint32, hasArrays bool) {
	formats = map[string]int{}
	for i := uint32(1); i < t.count; i++ {
		switch dir := t.folders[t.entry(i).folder].path; string(t.name(i)) {
		case ".zgroup":
			formats[dir] = 2
		case ".zarray":
			formats[dir], hasArrays = 2, true
		case "zarr.json":
			formats[dir], hasArrays = 3, true
		case Zmetadata:
			copies = append(copies, i)
		}
	}
	return formats, copies, hasArrays
}

// ReadConsolidated returns a table of the documents in a .zmetadata, and that file's members.
func ReadConsolidated(text []byte) (*Table, jsondoc.Object, error) {
	t := newTable()
	members, err := t.addConsolidated("", text)
	if err == nil {
		err = t.finish()
	}
	return t, members, err
}

// addConsolidated adds the documents of the .zmetadata in dir, and returns its members.
func (t *Table) addConsolidated(dir string, text []byte) (jsondoc.Object, error) {
	whole, err := ParseDocument(text)
	if err != nil {
		return jsondoc.Object{}, fmt.Errorf("%s: %w", Zmetadata, err)
	}
	members, _ := whole.Object()
	documents, ok := members.Get("metadata").Object()
	if !ok {
		return members, Corrupt(`%s has no "metadata"`, Zmetadata)
	}
	for key, document := range documents.All() {
		if err := t.addJSON([]byte(Join(dir, key)), document); err != nil {
			return members, fmt.Errorf("%s: %w", Zmetadata, err)
		}
	}
	return members, nil
}
