package format

import "github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"

// EncodeManifest returns the file of a manifest with one array's references, which are sorted by
// index. If it replaces a part of another manifest, it keeps what else that has; old may be nil.
// Locations are written in full, and left to the compression of the file.
func EncodeManifest(id ID, node NodeID, refs []ChunkRef, old *ArrayManifest) ([]byte, error) {
	if old == nil {
		old = &ArrayManifest{manifest: &Manifest{}}
	}
	decode := func(file []byte) (*Manifest, error) { return DecodeManifest(file, id) }
	return pack(ManifestFile, decode, func(w *flat.Writer) flat.Offset {
		array := w.ChangedTable(old.Raw, flat.Struct(node[:]), flat.Tables(w, refs, writeChunkRef), w.Bytes(old.Extra))
		arrays := w.Tables(1, func(int) flat.Offset { return array })
		dictionary, algorithm := flat.Field{}, flat.Zero()
		return w.ChangedTable(old.manifest.Raw, flat.Struct(id[:]), arrays, dictionary, algorithm, w.Bytes(old.manifest.Extra))
	})
}

func writeChunkRef(w *flat.Writer, ref *ChunkRef) flat.Offset {
	fields := [...]flat.Field{
		refIndex:  writeIndex(w, ref.Index),
		refOffset: flat.Uint64(ref.Offset),
		refLength: flat.Uint64(ref.Length),
		refExtra:  w.Bytes(ref.Extra),
	}
	switch ref.Kind {
	case Inline:
		fields[refInline] = w.Bytes(ref.Data)
	case Native:
		fields[refFile] = flat.Struct(ref.File[:])
	case Virtual:
		fields[refLocation] = w.String(ref.Location)
		fields[refETag], fields[refModified] = w.OptionalString(ref.ETag), flat.Uint32(ref.Modified)
	}
	if ref.Raw.Has(refCompressedLocation) {
		return w.ChangedTable(ref.Raw, fields[:]...)
	}
	return w.Table(ref.Raw, fields[:]...)
}
