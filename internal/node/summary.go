package node

import (
	"context"
	"errors"
	"slices"
	"weak"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/lru"
	"github.com/gozarr/gozarr/metadata"
)

const (
	// A shorter document costs about as much to read as to check.
	leastSummarized = 16 << 10
	// summaryBytes has room for some half a million paths, at pathOverhead and their length each.
	summaryBytes = 64 << 20
	pathOverhead = 64
)

// A summary is what creating or deleting a node needs to know of a long document above it: that
// it is a group's, and which nodes it has copies of. Without it, filling a consolidated group
// would read all those copies once for every new member. It is used only after the store has
// shown that the document still has the same version.
type summary struct {
	version string // empty if all that is known is that the document is long
	// copied has the path of every copy, and of the folders on the way to one.
	copied map[string]bool
}

type documentID struct {
	store weak.Pointer[blobstore.Store]
	key   string
}

var summaries = lru.New[documentID, struct{}, *summary](summaryBytes, nil)

// A reading is one look at a document that may hold consolidated metadata.
type reading struct {
	id      documentID
	version string
	// known is set if the document is as it was summarized. Otherwise data is as [Read] gives it.
	known *summary
	data  []byte
}

func readOrRecall(ctx context.Context, st *blobstore.Store, key string) (r reading, err error) {
	r.id = documentID{weak.Make(st), key}
	// Asking for a version takes a request of its own, so it waits until a document has proved long.
	if last, ok := summaries.Peek(r.id, struct{}{}); ok {
		err := r.readIfChanged(ctx, st, last)
		if r.known != nil {
			return r, nil
		}
		if len(r.data) < leastSummarized {
			summaries.Drop(r.id)
		}
		if r.data != nil || err != nil && !absent(err) && !errors.Is(err, gozarr.ErrConflict) {
			return r, err
		}
	}
	r.data, err = Read(ctx, st, key)
	return r, err
}

// readIfChanged sets known, or else data and its version. It sets neither if the store has no versions,
// or the document is stored under a Content-Encoding, which only [Read] undoes.
func (r *reading) readIfChanged(ctx context.Context, st *blobstore.Store, last *summary) error {
	var coding contentcoding.Request
	object, err := st.Snapshot(coding.In(ctx), r.id.key, blobstore.Info{})
	if err != nil {
		return err
	}
	defer object.Close()
	info, err := object.Info(ctx)
	if err != nil || info.Version == "" || info.Size > jsondoc.MaxBytes {
		return err
	}
	if info.Version == last.version {
		r.known = last
		return nil
	}
	data := make([]byte, info.Size)
	if err := object.ReadAt(ctx, data, 0); err != nil || coding.Seen() != "" {
		return err
	}
	r.data, r.version = data, info.Version
	return nil
}

// remember takes the group that was parsed from the data.
func (r reading) remember(g *metadata.Group) {
	if len(r.data) < leastSummarized {
		return
	}
	s, cost := &summary{version: r.version, copied: map[string]bool{}}, leastSummarized
	if c := g.Consolidated(); c != nil && r.version != "" {
		for _, path := range c.Paths() {
			for _, folder := range append(Ancestors(path), path) {
				s.copied[folder] = true
			}
			cost += pathOverhead + len(path)
		}
	}
	if r.version != "" {
		summaries.Drop(r.id) // to make way
	}
	if entry, mine := summaries.Claim(r.id, struct{}{}); mine {
		entry.Value = s
		summaries.Finish(entry, cost, true)
	}
}

// copiesAny reports whether the document has a copy of any of the nodes, or of one beneath them.
func (s *summary) copiesAny(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return s.copied[path] })
}
