package format

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
)

// A Snapshot is one version of a hierarchy. The fields that differ between the specs are decoded
// to those of spec 2.
type Snapshot struct {
	Spec      uint8 // of this file. A migrated repository keeps its snapshots of spec 1
	ID        ID
	Parent    ID     // only in spec 1; zero if there is none
	Nodes     []Node // sorted by the bytes of their paths
	FlushedAt uint64 // microseconds since 1970
	Message   string
	Metadata  []MetadataItem
	Manifests []ManifestInfo // sorted by id
	Extra     []byte
	Raw       flat.Table
}

// A Node is a group or an array.
type Node struct {
	ID       NodeID
	Path     string // "/" or "/a/b"
	Document []byte // its zarr.json
	Array    *Array // nil for a group
	Extra    []byte
	Raw      flat.Table
	RawData  flat.Table // the array's or the group's own table
}

// An Array is what a snapshot knows of an array, beside its document.
type Array struct {
	Shape          []Dimension
	DimensionNames []DimensionName // nil if it has none
	Manifests      []ManifestRef
}

// A Dimension is an array's length along one axis, in elements and in chunks.
type Dimension struct {
	Length uint64
	Chunks uint32
	Raw    flat.Table // zero in spec 1
}

// A DimensionName names one axis, unless Named is false.
type DimensionName struct {
	Name  string
	Named bool
	Raw   flat.Table
}

// A ManifestRef says which manifest has the references for a box of an array's chunks. References
// that the manifest has outside the box do not count.
type ManifestRef struct {
	ID      ID
	Extents []Extent // one for each dimension
	Raw     flat.Table
}

// An Extent is the chunk indices from From up to, but not including, To.
type Extent struct{ From, To uint32 }

// Contains reports whether a chunk lies in the box, along the axes that both have.
func (m *ManifestRef) Contains(index []uint32) bool {
	for d, e := range m.Extents[:min(len(m.Extents), len(index))] {
		if index[d] < e.From || index[d] >= e.To {
			return false
		}
	}
	return true
}

// A ManifestInfo describes a manifest's file.
type ManifestInfo struct {
	ID    ID
	Size  uint64 // as stored
	Refs  uint32
	Extra []byte
	Raw   flat.Table // zero in spec 1
}

// Search returns the position of the first node whose path is not before the given one, and
// whether it has that path.
func (s *Snapshot) Search(path string) (int, bool) {
	return slices.BinarySearchFunc(s.Nodes, path, func(n Node, path string) int { return strings.Compare(n.Path, path) })
}

// Node returns the node at a path, or nil.
func (s *Snapshot) Node(path string) *Node {
	if i, found := s.Search(path); found {
		return &s.Nodes[i]
	}
	return nil
}

// Manifest returns what the snapshot says of a manifest's file.
func (s *Snapshot) Manifest(id ID) (info ManifestInfo, found bool) {
	i, found := slices.BinarySearchFunc(s.Manifests, id, func(m ManifestInfo, id ID) int { return m.ID.Compare(id) })
	if found {
		info = s.Manifests[i]
	}
	return info, found
}

// DecodeSnapshot decodes a snapshot's file, with its header, and checks that it has the given id.
func DecodeSnapshot(file []byte, id ID) (*Snapshot, error) {
	spec, body, err := Unpack(file, SnapshotFile)
	if err != nil {
		return nil, err
	}
	r := flat.NewReader(body)
	t := r.Root()
	t.Require("the snapshot", 0, 2, 4, 5, 6)
	s := &Snapshot{
		Spec:      spec,
		ID:        idField(t, 0),
		Parent:    idField(t, 1),
		Nodes:     flat.Map(t.Vector(2), func(t flat.Table) Node { return decodeNode(r, t) }),
		FlushedAt: t.Uint64(3),
		Message:   t.String(4),
		Metadata:  flat.Map(t.Vector(5), decodeMetadataItem),
		Manifests: append(structs(t, 6, 32, decodeManifestInfo1), flat.Map(t.Vector(7), decodeManifestInfo2)...),
		Extra:     t.Bytes(8),
		Raw:       t,
	}
	if s.ID != id {
		r.Fail("it holds snapshot %v", s.ID)
	}
	// A search would miss an entry that is out of place, and sorting what is sorted costs little.
	slices.SortFunc(s.Nodes, func(a, b Node) int { return strings.Compare(a.Path, b.Path) })
	slices.SortFunc(s.Manifests, func(a, b ManifestInfo) int { return a.ID.Compare(b.ID) })
	for i := 1; i < len(s.Nodes); i++ {
		if s.Nodes[i-1].Path == s.Nodes[i].Path {
			r.Fail("it has two nodes at %s", quote(s.Nodes[i].Path))
		}
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

// decodeManifestInfo1 decodes a struct in which padding follows the id.
func decodeManifestInfo1(b []byte) ManifestInfo {
	return ManifestInfo{ID: idOf(b), Size: binary.LittleEndian.Uint64(b[16:]), Refs: binary.LittleEndian.Uint32(b[24:])}
}

func decodeManifestInfo2(t flat.Table) ManifestInfo {
	t.Require("a manifest's entry", 0)
	return ManifestInfo{ID: idField(t, 0), Size: t.Uint64(1), Refs: t.Uint32(2), Extra: t.Bytes(3), Raw: t}
}

// The types in the union of a node's data.
const (
	ArrayNode = 1
	GroupNode = 2
)

func decodeNode(r *flat.Reader, t flat.Table) Node {
	t.Require("a node", 0, 1, 2, 3, 4)
	n := Node{
		ID:       nodeIDOf(t.Struct(0, len(NodeID{}))),
		Path:     t.String(1),
		Document: t.Bytes(2),
		Extra:    t.Bytes(5),
		Raw:      t,
		RawData:  t.Table(4),
	}
	if !validPath(n.Path) {
		r.Fail("a node has the path %s", quote(n.Path))
	}
	switch kind := t.Uint8(3); kind {
	case ArrayNode:
		n.Array = decodeArray(n.RawData)
	case GroupNode:
	default:
		r.Fail("node %s is of kind %d, neither an array nor a group", quote(n.Path), kind)
	}
	return n
}

func validPath(path string) bool {
	rest, absolute := strings.CutPrefix(path, "/")
	if rest == "" {
		return absolute
	}
	for segment := range strings.SplitSeq(rest, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return false
		}
	}
	return absolute
}

func decodeArray(t flat.Table) *Array {
	t.Require("an array", 0, 2)
	a := &Array{
		Shape: flat.Map(t.Vector(3), func(t flat.Table) Dimension {
			return Dimension{Length: t.Uint64(0), Chunks: t.Uint32(1), Raw: t}
		}),
		DimensionNames: flat.Map(t.Vector(1), func(t flat.Table) DimensionName {
			return DimensionName{Name: t.String(0), Named: t.Has(0), Raw: t}
		}),
		Manifests: flat.Map(t.Vector(2), func(t flat.Table) ManifestRef {
			t.Require("a reference to a manifest", 0, 1)
			return ManifestRef{ID: idField(t, 0), Extents: structs(t, 1, 8, decodeExtent), Raw: t}
		}),
	}
	if len(a.Shape) == 0 {
		a.Shape = structs(t, 0, 16, decodeDimension1)
	}
	return a
}

func decodeExtent(b []byte) Extent {
	return Extent{From: binary.LittleEndian.Uint32(b), To: binary.LittleEndian.Uint32(b[4:])}
}

// decodeDimension1 decodes spec 1's form, which has the length of a chunk in place of their number.
func decodeDimension1(b []byte) Dimension {
	length, chunk := binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:])
	if length == 0 || chunk == 0 {
		return Dimension{Length: length}
	}
	return Dimension{Length: length, Chunks: uint32(min((length-1)/chunk+1, math.MaxUint32))}
}
