package icechunk

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// An entry is a chunk on its way into a manifest.
type entry struct {
	from     *origin
	position int32 // in the origin's indices, and in its manifest
	inline   int32 // its bytes in the manifest
}

// An origin is an old manifest, or the session's chunks of an array.
type origin struct {
	indices  format.Indices
	manifest *format.ArrayManifest // nil for the session
}

func (e entry) index() []uint32 { return e.from.indices.At(int(e.position)) }

// run starts to write the manifests of a rewrite, and returns them.
func (w *manifestWriter) run(ctx context.Context, job *rewrite) (manifests []format.ManifestRef, err error) {
	entries := job.written
	var source *format.ArrayManifest
	for _, position := range job.positions {
		if source, err = w.old.manifest(ctx, position); err != nil {
			return nil, err
		}
		entries = slices.Grow(entries, source.Len())
		old := &origin{manifest: source}
		for i := range source.Len() {
			ref, err := source.Ref(i)
			if err != nil {
				return nil, err
			}
			old.indices.Add(ref.Index)
			_, changed := w.change.chunks[packIndex(ref.Index)]
			if !changed && w.result.before[position].Contains(ref.Index) && w.change.survivors.contains(ref.Index) {
				entries = append(entries, entry{old, int32(i), int32(len(ref.Data))})
			}
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return slices.Compare(a.index(), b.index()) })
	w.split.cut(entries, job.obstacles, func(part []entry, extents box) {
		id := format.NewID()
		manifests = append(manifests, format.ManifestRef{ID: id, Extents: extents})
		w.writes.Go(func() error { return w.write(id, part, source) })
	})
	return manifests, nil
}

func (w *manifestWriter) write(id format.ID, entries []entry, replaced *format.ArrayManifest) error {
	file, err := w.encode(id, entries, replaced)
	w.result.mu.Lock()
	w.result.files = append(w.result.files, format.ManifestInfo{ID: id, Size: uint64(len(file)), Refs: uint32(len(entries))})
	w.result.mu.Unlock()
	return w.files.putEncoded(w.writeCtx, format.ManifestKey(id), file, err)
}

func (w *manifestWriter) encode(id format.ID, entries []entry, replaced *format.ArrayManifest) (_ []byte, err error) {
	_, inline := boundsOf(entries)
	// An inline chunk is copied into its reference, into the flatbuffer and into the file.
	weight := min(encodingBytes*int64(len(entries))+3*inline, bytesEncodedAtOnce)
	if err := w.encoding.Acquire(w.writeCtx, weight); err != nil {
		return nil, err
	}
	defer w.encoding.Release(weight)
	refs := make([]format.ChunkRef, len(entries))
	for i, e := range entries {
		if e.from.manifest == nil {
			refs[i] = w.change.chunks[packIndex(e.index())].chunkRef(e.index())
		} else if refs[i], err = e.from.manifest.Ref(int(e.position)); err != nil {
			return nil, err
		}
	}
	return format.EncodeManifest(id, w.change.id, refs, replaced)
}

func (o object) chunkRef(index []uint32) format.ChunkRef {
	if o.inline != "" {
		return format.ChunkRef{Index: index, Kind: format.Inline, Data: []byte(o.inline)}
	}
	return format.ChunkRef{Index: index, Kind: format.Native, File: o.file, Length: uint64(o.length)}
}
