package format

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
)

// maxLocation limits a decompressed location. Icechunk's own limit is 1 KiB.
const maxLocation = 16 << 10

// A ChunkKind says where a chunk's bytes are.
type ChunkKind uint8

// The kinds of chunk.
const (
	Inline  ChunkKind = iota + 1 // in the manifest
	Native                       // in a chunk file of the repository
	Virtual                      // in any other object
)

// A ChunkRef says where one chunk is.
type ChunkRef struct {
	Index          []uint32
	Kind           ChunkKind
	Data           []byte // of an inline chunk; part of the manifest
	Offset, Length uint64 // of a native or virtual chunk; their sum fits an int64
	File           ID     // of a native chunk
	Location       string // of a virtual chunk; decompressed, but "vcc://" is not expanded
	ETag           string // if set, the target must have it
	Modified       uint32 // if set, the target must be no newer; seconds since 1970
	Extra          []byte
	Raw            flat.Table
}

// The fields of a ChunkRef's table.
const (
	refIndex = iota
	refInline
	refOffset
	refLength
	refFile
	refLocation
	refETag
	refModified
	refCompressedLocation
	refExtra
)

// A Manifest has the references to some chunks of some arrays. They stay in the flatbuffer, and are
// decoded as they are asked for. It is safe for concurrent use.
type Manifest struct {
	Spec   uint8
	ID     ID
	Arrays []ArrayManifest // sorted by node
	Extra  []byte
	Raw    flat.Table

	body      []byte
	plain     bool          // "compressed" locations are stored as they are
	locations *zstd.Decoder // nil without a dictionary
}

// An ArrayManifest is one array's part of a manifest. Its indices may differ in length, because
// Icechunk keeps the old references of an array that is redefined with another rank.
type ArrayManifest struct {
	Node  NodeID
	Extra []byte
	Raw   flat.Table

	manifest *Manifest
	refs     flat.Vector
	// The least and the greatest coordinate on each axis. Both are nil if the indices differ in length.
	low, high []uint32
}

// DecodeManifest decodes a manifest's file, with its header, and checks that it has the given id.
// It checks the order of all the references, since a search would miss one that is out of place.
func DecodeManifest(file []byte, id ID) (*Manifest, error) {
	spec, body, err := Unpack(file, ManifestFile)
	if err != nil {
		return nil, err
	}
	r := flat.NewReader(body)
	t := r.Root()
	t.Require("the manifest", 0, 1)
	m := &Manifest{Spec: spec, ID: idField(t, 0), Extra: t.Bytes(4), Raw: t, body: body}
	if m.ID != id {
		r.Fail("it holds manifest %v", m.ID)
	}
	m.Arrays = flat.Map(t.Vector(1), func(t flat.Table) ArrayManifest {
		t.Require("an array's part of the manifest", 0, 1)
		a := ArrayManifest{Node: nodeIDOf(t.Struct(0, len(NodeID{}))), Extra: t.Bytes(2), Raw: t, manifest: m, refs: t.Vector(1)}
		a.survey(r)
		return a
	})
	for i := 1; i < len(m.Arrays); i++ {
		if m.Arrays[i-1].Node.Compare(m.Arrays[i].Node) >= 0 {
			r.Fail("its arrays are out of order")
		}
	}
	dictionary, algorithm := t.Bytes(2), t.Uint8(3)
	m.plain = t.Has(3) && algorithm == 0
	if algorithm > 1 {
		return nil, fmt.Errorf("%w: its locations are compressed with algorithm number %d", gozarr.ErrUnsupported, algorithm)
	}
	if len(dictionary) > 0 && !m.plain {
		m.locations, err = zstd.NewReader(nil, zstd.WithDecoderDicts(dictionary), zstd.WithDecoderMaxMemory(maxLocation), zstd.WithDecoderConcurrency(1))
		if err != nil {
			r.Fail("its dictionary of locations: %v", err)
		}
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	return m, nil
}

// survey checks that the indices ascend, and notes their bounds.
func (a *ArrayManifest) survey(r *flat.Reader) {
	var previous, index []uint32
	for i := 0; i < a.refs.Len() && r.Err() == nil; i++ {
		t := a.refs.Table(i)
		t.Require("a chunk's reference", refIndex)
		index = appendIndex(index[:0], t)
		if i > 0 && slices.Compare(previous, index) >= 0 {
			r.Fail("its references are out of order at number %d", i)
		}
		if i == 0 {
			a.low, a.high = slices.Clone(index), slices.Clone(index)
		} else if len(index) != len(a.low) {
			a.low, a.high = nil, nil
		}
		for d := range a.low {
			a.low[d], a.high[d] = min(a.low[d], index[d]), max(a.high[d], index[d])
		}
		previous, index = index, previous
	}
}

// Overhangs reports whether there are references outside the extents that a snapshot gives.
// It is false unless all the indices have as many axes as the extents.
func (a *ArrayManifest) Overhangs(ref *ManifestRef) bool {
	return len(a.low) == len(ref.Extents) && (!ref.Contains(a.low) || !ref.Contains(a.high))
}

func appendIndex(index []uint32, ref flat.Table) []uint32 {
	for b := ref.Structs(refIndex, 4); len(b) > 0; b = b[4:] {
		index = append(index, binary.LittleEndian.Uint32(b))
	}
	return index
}

// Size returns about how much memory the manifest takes.
func (m *Manifest) Size() int {
	size := cap(m.body) + 256*(1+len(m.Arrays))
	if m.locations != nil {
		size += 256 << 10
	}
	return size
}

// Array returns an array's part of the manifest, or nil.
func (m *Manifest) Array(node NodeID) *ArrayManifest {
	i, found := slices.BinarySearchFunc(m.Arrays, node, func(a ArrayManifest, node NodeID) int { return a.Node.Compare(node) })
	if !found {
		return nil
	}
	return &m.Arrays[i]
}

// Len returns the number of references.
func (a *ArrayManifest) Len() int { return a.refs.Len() }

// AppendIndex appends the index of the reference at a position.
func (a *ArrayManifest) AppendIndex(index []uint32, i int) []uint32 {
	// DecodeManifest has read every index, so there can be no fault.
	return appendIndex(index, a.refs.Through(flat.NewReader(a.manifest.body)).Table(i))
}

// Size returns the length of the chunk at a position, without decoding the rest of its reference.
func (a *ArrayManifest) Size(i int) (int64, error) {
	r := flat.NewReader(a.manifest.body)
	t := a.refs.Through(r).Table(i)
	size := int64(t.Uint64(refLength))
	if t.Has(refInline) {
		size = int64(len(t.Bytes(refInline)))
	}
	if r.Err() != nil || size < 0 {
		_, err := a.Ref(i) // It names the fault.
		return 0, err
	}
	return size, nil
}

// Search returns the position of the first reference whose index is not before the given one, and
// whether it has that index. The start of an index comes before all that start with it.
func (a *ArrayManifest) Search(index []uint32) (int, bool) {
	var room [8]uint32
	return sort.Find(a.Len(), func(i int) int { return slices.Compare(index, a.AppendIndex(room[:0], i)) })
}

// Find returns the reference to a chunk, if there is one.
func (a *ArrayManifest) Find(index []uint32) (ref ChunkRef, found bool, err error) {
	var room [8]uint32
	from, to := a.candidates(index)
	i, found := sort.Find(to-from, func(i int) int { return slices.Compare(index, a.AppendIndex(room[:0], from+i)) })
	if found {
		ref, err = a.Ref(from + i)
	}
	return ref, found, err
}

// candidates returns the range of positions at which an index can be. If the references fill the box
// around them, that is its place in the box. Each chunk that they lack may bring it forward by one.
func (a *ArrayManifest) candidates(index []uint32) (from, to int) {
	if len(index) != len(a.low) || len(index) == 0 {
		return 0, a.Len()
	}
	var place, volume uint64 = 0, 1
	for d, i := range index {
		if i < a.low[d] || i > a.high[d] {
			return 0, 0
		}
		side := uint64(a.high[d]-a.low[d]) + 1
		if place, volume = place*side+uint64(i-a.low[d]), volume*side; volume > math.MaxInt32 {
			return 0, a.Len()
		}
	}
	lacking := int(volume) - a.Len()
	return max(int(place)-lacking, 0), min(int(place)+1, a.Len())
}

// All yields the references in order, and ends after an error. The caller may keep them.
func (a *ArrayManifest) All() iter.Seq2[ChunkRef, error] {
	return func(yield func(ChunkRef, error) bool) {
		for i := range a.Len() {
			if ref, err := a.Ref(i); !yield(ref, err) || err != nil {
				return
			}
		}
	}
}

// Ref returns the reference at a position.
func (a *ArrayManifest) Ref(i int) (ChunkRef, error) {
	r := flat.NewReader(a.manifest.body)
	t := a.refs.Through(r).Table(i)
	ref := ChunkRef{
		Index:  appendIndex(make([]uint32, 0, 4), t),
		Offset: t.Uint64(refOffset),
		Length: t.Uint64(refLength),
		Extra:  t.Bytes(refExtra),
		Raw:    t,
	}
	kinds := 0
	if t.Has(refInline) {
		kinds++
		ref.Kind, ref.Data = Inline, t.Bytes(refInline)
	}
	if t.Has(refFile) {
		kinds++
		ref.Kind, ref.File = Native, idField(t, refFile)
	}
	if t.Has(refLocation) || t.Has(refCompressedLocation) {
		kinds++
		ref.Kind, ref.Location = Virtual, a.manifest.location(r, t)
		ref.ETag, ref.Modified = t.String(refETag), t.Uint32(refModified)
	}
	switch {
	case kinds != 1:
		r.Fail("it must be exactly one of inline, native and virtual")
	case ref.Kind == Virtual && ref.Location == "":
		r.Fail("its location is empty")
	case ref.Offset > math.MaxInt64 || ref.Length > math.MaxInt64-ref.Offset:
		r.Fail("it has %d bytes at offset %d", ref.Length, ref.Offset)
	}
	if err := r.Err(); err != nil {
		return ChunkRef{}, fmt.Errorf("%s: the reference to chunk %v: %w", ManifestKey(a.manifest.ID), ref.Index, err)
	}
	return ref, nil
}

func (m *Manifest) location(r *flat.Reader, ref flat.Table) string {
	stored := ref.Bytes(refCompressedLocation)
	switch {
	case stored == nil:
		return ref.String(refLocation)
	case m.plain:
		return string(stored)
	case m.locations == nil:
		r.Fail("its location is compressed, and the manifest has no dictionary")
		return ""
	}
	location, err := m.locations.DecodeAll(stored, nil)
	if err != nil {
		r.Fail("its compressed location: %v", err)
	}
	return string(location)
}
