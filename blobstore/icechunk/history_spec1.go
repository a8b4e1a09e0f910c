package icechunk

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/sched"
)

// maxTextFile limits the ref.json and config.yaml files of spec 1.
const maxTextFile = 1 << 20

// refFiles is the history of spec 1: a folder for each branch and tag, and in each snapshot its parent.
type refFiles struct{ r *Repository }

// escapeRef spells a name as Icechunk does on disk, GCS and Azure. On S3 it leaves the name as it is.
func escapeRef(name string) string {
	var escaped strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c >= '~' || strings.IndexByte("\"#%*/<>?[\\]^`{|}", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func (h refFiles) lookUp(ctx context.Context, kind, name string) (format.ID, error) {
	escaped := escapeRef(name)
	id, err := h.read(ctx, kind, escaped)
	if escaped != name && !strings.ContainsAny(name, "/\x00") && errors.Is(err, gozarr.ErrNotFound) && err != errDeletedTag {
		return h.read(ctx, kind, name)
	}
	return id, err
}

// read returns the snapshot of the branch or tag whose folder has the given spelling of its name.
func (h refFiles) read(ctx context.Context, kind, spelling string) (format.ID, error) {
	key := "refs/" + kind + "." + spelling + "/ref.json"
	id, err := readFile(ctx, h.r, key, maxTextFile, decodeRefFile)
	if err != nil || kind != tagKind {
		return id, err
	}
	switch _, err := h.r.store.Get(ctx, key+".deleted", maxTextFile); {
	case err == nil:
		return id, errDeletedTag
	case !errors.Is(err, gozarr.ErrNotFound):
		return id, err
	}
	return id, nil
}

func decodeRefFile(file []byte) (format.ID, error) {
	document, _ := jsondoc.Parse(file)
	members, _ := document.Object()
	text, _ := members.Get("snapshot").Text()
	id, ok := format.ParseID(text)
	if !ok {
		return id, fmt.Errorf(`%w: it is not a JSON object with an id in "snapshot"`, gozarr.ErrCorrupt)
	}
	return id, nil
}

func (h refFiles) refs(ctx context.Context, kind string) ([]Ref, error) {
	var spellings []string
	for entry, err := range h.r.store.ListDir(ctx, "refs") {
		if err != nil {
			return nil, fmt.Errorf("a repository of Icechunk spec 1 keeps each %s as a folder: %w", kind, err)
		}
		if spelling, ok := strings.CutPrefix(entry.Key, "refs/"+kind+"."); ok && entry.Dir {
			spellings = append(spellings, spelling)
		}
	}
	readRef := func(ctx context.Context, spelling string, _ int) (*Ref, error) {
		id, err := h.read(ctx, kind, spelling)
		if errors.Is(err, gozarr.ErrNotFound) { // A deleted branch leaves its folder on disk.
			return nil, nil
		}
		name, _ := url.PathUnescape(spelling)
		if escapeRef(name) != spelling {
			name = spelling
		}
		return &Ref{Name: name, Snapshot: SnapshotID(id)}, err
	}
	var refs []Ref
	for ref, err := range sched.Ahead(ctx, slices.Values(spellings), 32, readRef) {
		if err != nil {
			return nil, err
		}
		if ref != nil {
			refs = append(refs, *ref)
		}
	}
	return refs, nil
}

func (h refFiles) commit(ctx context.Context, id format.ID, from Version) (Commit, error) {
	s, err := h.snapshot(ctx, id, from)
	if err != nil {
		return Commit{}, err
	}
	info := format.SnapshotInfo{ID: id, Parent: s.Parent, FlushedAt: s.FlushedAt, Message: s.Message, Metadata: s.Metadata}
	return h.r.describe(&info, format.SnapshotKey(id), s.Spec)
}

func (h refFiles) snapshot(ctx context.Context, id format.ID, from Version) (*format.Snapshot, error) {
	if from != Snapshot(SnapshotID(id)) {
		return h.r.readSnapshot(ctx, id)
	}
	s, err := h.r.findSnapshot(ctx, id)
	if errors.Is(err, gozarr.ErrNotFound) {
		if err = h.r.checkExists(ctx, h); err == nil {
			err = h.r.errNoSnapshot(id)
		}
	}
	return s, err
}

func (h refFiles) containers(ctx context.Context) (map[string]string, error) {
	prefixes, err := readFile(ctx, h.r, format.ConfigKey, maxTextFile, func(file []byte) (map[string]string, error) {
		return format.DecodeContainers(file, 1)
	})
	if errors.Is(err, gozarr.ErrNotFound) {
		return nil, nil
	}
	return prefixes, err
}
