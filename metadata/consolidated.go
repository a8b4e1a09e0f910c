package metadata

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// Consolidated is a group's copy of the metadata of every node beneath it, by
// relative path. It is immutable. A node is parsed when it is asked for, so one
// that is damaged or unsupported does not hide the others.
type Consolidated struct {
	entries map[string]entry
}

// An entry holds the documents of one node.
type entry struct {
	name   string // of the node's own document
	own    jsondoc.Value
	zattrs jsondoc.Value
}

// NewConsolidated makes a copy of the given nodes, which should include the groups
// on the way to each. Their own consolidated metadata is left out.
func NewConsolidated(nodes map[string]Node) (*Consolidated, error) {
	c := &Consolidated{entries: make(map[string]entry, len(nodes))}
	for p, n := range nodes {
		if cleaned, ok := memberPath(p); !ok || cleaned != p || p == "" || !utf8.ValidString(p) {
			return nil, invalid(fmt.Errorf("%q is no clean UTF-8 path beneath a group", p))
		}
		if (n.Array == nil) == (n.Group == nil) {
			return nil, invalid(fmt.Errorf("node %q must be either an array or a group", p))
		}
		c.entries[p] = entryOf(n)
	}
	return c, nil
}

func entryOf(n Node) entry {
	var name string
	var doc jsondoc.Object
	if n.Array != nil {
		name, doc = ".zarray", n.Array.doc
	} else {
		name, doc = ".zgroup", n.Group.doc.Without(consolidatedField)
	}
	attributes := n.Attributes().members.Value()
	if n.Format() == 2 {
		return entry{name: name, own: doc.Value(), zattrs: attributes}
	}
	return entry{name: "zarr.json", own: doc.With("attributes", attributes).Value()}
}

// memberPath drops the leading "./" and the extra slashes that writers leave, and
// refuses a path that climbs.
func memberPath(p string) (string, bool) {
	if slices.Contains(strings.Split(p, "/"), "..") {
		return "", false
	}
	return path.Clean("/" + p)[1:], true
}

// Paths returns the path of every node, sorted by name at each level, so that a
// group is followed by what it holds.
func (c *Consolidated) Paths() []string {
	return slices.SortedFunc(maps.Keys(c.entries), func(a, b string) int {
		for i := range min(len(a), len(b)) {
			switch {
			case a[i] == b[i]:
			case a[i] == '/':
				return -1
			case b[i] == '/':
				return 1
			default:
				return cmp.Compare(a[i], b[i])
			}
		}
		return cmp.Compare(len(a), len(b))
	})
}

// Node parses the copy of one node, or returns [gozarr.ErrNotFound].
func (c *Consolidated) Node(path string) (Node, error) {
	e, ok := c.entries[path]
	if !ok {
		return Node{}, fmt.Errorf("%q in consolidated metadata: %w", path, gozarr.ErrNotFound)
	}
	n, err := e.node()
	if err != nil {
		return Node{}, damaged("consolidated copy of "+path+"/"+e.name, err)
	}
	return n, nil
}

// Without returns a copy that lacks a node and all beneath it, or c itself if it
// has none of them.
func (c *Consolidated) Without(path string) *Consolidated { return c.WithoutMany([]string{path}) }

func (e entry) node() (n Node, err error) {
	doc, err := objectField("the document", e.own)
	if err != nil {
		return n, err
	}
	if e.name == "zarr.json" {
		if n, err = nodeFromV3(doc); n.Group != nil {
			n.Group = n.Group.WithConsolidated(nil) // zarr-python leaves an empty one here.
		}
		return n, err
	}
	attributes, err := attributesFrom(e.zattrs)
	if err != nil {
		return n, err
	}
	if e.name == ".zarray" {
		n.Array, err = arrayFromV2(doc, attributes)
	} else {
		n.Group, err = groupFromV2(doc.Without(consolidatedField), attributes)
	}
	return n, err
}

func (c *Consolidated) checkFormat(format int) error {
	for p, e := range c.entries {
		if (e.name == "zarr.json") != (format == 3) {
			return unsupportedf("the consolidated metadata of a Zarr v%d group cannot hold %q, which is in the other format", format, p)
		}
	}
	return nil
}

// parseInline parses v3's consolidated_metadata. It returns nil if there is none,
// or if it is of no use but may be ignored.
func parseInline(v jsondoc.Value) (*Consolidated, error) {
	if v.IsEmpty() {
		return nil, nil
	}
	c := &Consolidated{entries: map[string]entry{}}
	if err := c.addInline("", v, 0); err != nil {
		if ignorable(v) {
			return nil, nil
		}
		return nil, err
	}
	return c, nil
}

// addInline also takes the copies that a writer has nested in those of groups.
func (c *Consolidated) addInline(parent string, v jsondoc.Value, depth int) error {
	const deepest = 32 // Each level scans all beneath it again.
	block, err := objectField(consolidatedField, v)
	if err != nil {
		return err
	}
	if kind := block.Get("kind"); string(kind) != `"inline"` || depth > deepest {
		return unsupportedf("%s of kind %s, nested %d deep", consolidatedField, kind, depth)
	}
	nodes, ok := block.Get("metadata").Object()
	if !ok && string(block.Get("metadata")) != "[]" {
		return wrongField("the metadata of "+consolidatedField, "an object", block.Get("metadata"))
	}
	for key, own := range nodes.All() {
		p, ok := memberPath(parent + "/" + key)
		if !ok {
			return fmt.Errorf("%s holds %q, which is outside the group", consolidatedField, key)
		}
		if _, listed := c.entries[p]; p == parent || listed && depth > 0 {
			continue
		}
		c.entries[p] = entry{name: "zarr.json", own: own}
		if bytes.Contains(own, []byte(consolidatedField)) {
			if doc, _ := own.Object(); !doc.Get(consolidatedField).IsEmpty() {
				if err := c.addInline(p, doc.Get(consolidatedField), depth+1); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// storedOrder lists the nodes level by level. Releases of zarr-python lose nodes
// unless the children of each group stand together.
func (c *Consolidated) storedOrder() []string {
	paths := c.Paths()
	slices.SortStableFunc(paths, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return paths
}

func (c *Consolidated) inline() jsondoc.Value {
	var nodes, block jsondoc.Object
	for _, p := range c.storedOrder() {
		nodes.Set(p, c.entries[p].own)
	}
	block.Set("kind", jsondoc.Text("inline"))
	block.Set("must_understand", jsondoc.Value("false"))
	block.Set("metadata", nodes.Value())
	return block.Value()
}

func (c *Consolidated) zmetadata(root *Group) jsondoc.Value {
	var docs, whole jsondoc.Object
	add := func(prefix string, e entry) {
		if docs.Set(prefix+e.name, e.own); e.zattrs != nil {
			docs.Set(prefix+".zattrs", e.zattrs)
		}
	}
	add("", entryOf(Node{Group: root}))
	for _, p := range c.storedOrder() {
		add(p+"/", c.entries[p])
	}
	whole.Set("zarr_consolidated_format", jsondoc.Int(1))
	whole.Set("metadata", docs.Value())
	return whole.Value()
}

// ParseV2Consolidated parses a .zmetadata document. It returns the group as that
// document describes it, with [Group.Consolidated] set.
func ParseV2Consolidated(zmetadata []byte) (*Group, error) {
	g, err := groupFromZmetadata(zmetadata)
	return g, damaged(".zmetadata", err)
}

func groupFromZmetadata(zmetadata []byte) (*Group, error) {
	whole, err := parseObject(zmetadata)
	if err != nil {
		return nil, err
	}
	version := whole.Get("zarr_consolidated_format")
	if n, _ := version.Int(); n != 1 && !version.IsNull() {
		return nil, unsupportedf("zarr_consolidated_format %s", version)
	}
	docs, err := objectField("metadata", whole.Get("metadata"))
	if err != nil {
		return nil, err
	}
	entries := map[string]entry{}
	for key, v := range docs.All() {
		folder, name := path.Split(key)
		p, ok := memberPath(folder)
		if !ok {
			return nil, fmt.Errorf("it holds %q, which is outside the group", key)
		}
		e := entries[p]
		switch {
		case name == ".zattrs":
			e.zattrs = v
		case name == ".zarray" && p != "", name == ".zgroup" && e.name == "":
			e.name, e.own = name, v
		}
		entries[p] = e
	}
	root := entries[""]
	if root.own == nil {
		root.name, root.own = ".zgroup", jsondoc.Value(`{"zarr_format":2}`)
	}
	n, err := root.node()
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(entries, func(p string, e entry) bool { return p == "" || e.own == nil })
	return n.Group.WithConsolidated(&Consolidated{entries}), nil
}
