package format

import (
	"bytes"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
)

// EncodeSnapshot returns a snapshot's file, with its header. A node that is as it was in parent,
// which may be nil, has the same Array there.
func EncodeSnapshot(s, parent *Snapshot) ([]byte, error) {
	decode := func(file []byte) (*Snapshot, error) { return DecodeSnapshot(file, s.ID) }
	return pack(SnapshotFile, decode, func(w *flat.Writer) flat.Offset {
		nodes := flat.Tables(w, s.Nodes, func(w *flat.Writer, n *Node) flat.Offset {
			if parent != nil && parent.Spec == LatestSpec {
				if old := parent.Node(n.Path); old != nil && old.Array == n.Array && bytes.Equal(old.Document, n.Document) {
					return writeNode(w, n, w.Table)
				}
			}
			return writeNode(w, n, w.ChangedTable)
		})
		return w.ChangedTable(s.Raw,
			flat.Struct(s.ID[:]),
			flat.Field{}, // Spec 2 has the parent in the repo file.
			nodes,
			flat.Uint64(s.FlushedAt),
			w.String(s.Message),
			flat.Tables(w, s.Metadata, writeMetadataItem),
			w.Structs(nil, 32), // Spec 1's list of manifests is required, and empty.
			flat.Tables(w, s.Manifests, writeManifestInfo),
			w.Bytes(s.Extra))
	})
}

func writeManifestInfo(w *flat.Writer, m *ManifestInfo) flat.Offset {
	return w.Table(m.Raw, flat.Struct(m.ID[:]), flat.Uint64(m.Size), flat.Uint32(m.Refs), w.Bytes(m.Extra))
}

func writeNode(w *flat.Writer, n *Node, table func(flat.Table, ...flat.Field) flat.Offset) flat.Offset {
	kind, fields := uint8(GroupNode), []flat.Field(nil)
	if a := n.Array; a != nil {
		kind, fields = ArrayNode, []flat.Field{
			w.Structs(nil, 16), // Spec 1's shape is required, and empty.
			ifAny(len(a.DimensionNames), flat.Tables(w, a.DimensionNames, writeDimensionName)),
			flat.Tables(w, a.Manifests, writeManifestRef),
			flat.Tables(w, a.Shape, writeDimension),
		}
	}
	data := table(n.RawData, fields...)
	return table(n.Raw, flat.Struct(n.ID[:]), w.String(n.Path), w.Bytes(n.Document), flat.Uint8(kind), flat.To(data), w.Bytes(n.Extra))
}

func writeDimension(w *flat.Writer, d *Dimension) flat.Offset {
	return w.Table(d.Raw, flat.Uint64(d.Length), flat.Uint32(d.Chunks))
}

func writeDimensionName(w *flat.Writer, d *DimensionName) flat.Offset {
	var name flat.Field
	if d.Named {
		name = w.String(d.Name)
	}
	return w.Table(d.Raw, name)
}

func writeManifestRef(w *flat.Writer, m *ManifestRef) flat.Offset {
	extents := make([]byte, 0, 8*len(m.Extents))
	for _, e := range m.Extents {
		extents = le.AppendUint32(le.AppendUint32(extents, e.From), e.To)
	}
	return w.Table(m.Raw, flat.Struct(m.ID[:]), w.Structs(extents, 8))
}
