package inspect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/files"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/wording"
)

// A fileSet has the files that one side is known to have, by key.
type fileSet struct {
	hierarchy
	known    map[string]files.File
	unlisted bool
}

func (h hierarchy) findFiles(ctx context.Context) (fileSet, error) {
	nodes := make([]convention.Node, len(h.Members))
	for i, m := range h.Members {
		nodes[i] = convention.Node{Path: m.Path, Node: m.Node}
	}
	listings, err := files.Find(ctx, h.store, nodes)
	set := fileSet{hierarchy: h, known: map[string]files.File{}}
	for _, listing := range listings {
		set.unlisted = set.unlisted || listing.Unlisted
		for _, f := range listing.Files {
			set.known[f.Key] = f
		}
	}
	return set, err
}

// lookup returns nil if there is no such file. Without a listing it asks the store.
func (s fileSet) lookup(ctx context.Context, key string) (*files.File, error) {
	if f, ok := s.known[key]; ok {
		return &f, nil
	} else if !s.unlisted {
		return nil, nil
	}
	f, err := files.Lookup(ctx, s.store, key)
	if errors.Is(err, gozarr.ErrNotFound) {
		return nil, nil
	}
	return &f, err
}

// compareFiles compares the files of the groups that both sides have.
func (d *differ) compareFiles(ctx context.Context) error {
	a, errA := d.a.findFiles(ctx)
	b, errB := d.b.findFiles(ctx)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	d.result.Listed = !a.unlisted && !b.unlisted
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a.known)), maps.Keys(b.known))
	slices.Sort(keys)
	// A node that one side lacks has been reported, and stands for all beneath it.
	keys = slices.DeleteFunc(slices.Compact(keys), func(key string) bool {
		x, y := d.a.Members[d.a.Owner(key)], d.b.Members[d.b.Owner(key)]
		return x.Path != y.Path || x.Node.Group == nil || y.Node.Group == nil
	})
	if !d.attributes {
		keys = d.keepClaimed(a, b, keys)
	}
	remoter := d.a.store
	if d.b.store.Remote() {
		remoter = d.b.store
	}
	found := make([]*Difference, len(keys))
	err := node.Each(ctx, remoter, len(keys), func(ctx context.Context, i int) error {
		found[i] = compareFile(ctx, a, b, keys[i])
		return nil
	})
	if err != nil {
		return err
	}
	for _, difference := range found {
		if difference != nil {
			d.note(*difference)
		}
	}
	d.result.Files = len(keys)
	return nil
}

// keepClaimed returns the keys of the files that a convention claims. If a listing shows that any
// of the others differ, it warns of that.
func (d *differ) keepClaimed(a, b fileSet, keys []string) (claimed []string) {
	var differing []string
	for _, key := range keys {
		if a.claimed(key) || b.claimed(key) {
			claimed = append(claimed, key)
		} else if d.result.Listed && a.known[key] != b.known[key] {
			differing = append(differing, key)
		}
	}
	if len(differing) > 0 {
		d.result.Warnings = append(d.result.Warnings, gozarr.Warning{Kind: gozarr.WarnLeftOut, Message: fmt.Sprintf(
			"the stores differ in %s beside the nodes, such as %q; such files count only when attributes are compared",
			wording.Count(len(differing), "file"), differing[0])})
	}
	return claimed
}

// compareFile returns nil if both sides have the same bytes under a key.
func compareFile(ctx context.Context, a, b fileSet, key string) *Difference {
	x, errA := a.lookup(ctx, key)
	y, errB := b.lookup(ctx, key)
	err, same := cmp.Or(errA, errB), false
	if err == nil && x != nil && y != nil {
		// The sizes prove nothing, since an uploader may have compressed one of the two.
		err = a.read(ctx, *x, func(left io.Reader) error {
			return b.read(ctx, *y, func(right io.Reader) (err error) {
				same, err = sameBytes(left, right)
				return err
			})
		})
	}
	if err != nil {
		return &Difference{Kind: NotCompared, Path: key, Err: err}
	} else if same {
		return nil
	}
	side := func(f *files.File) Side {
		if f == nil {
			return Side{}
		}
		return Side{HasFile: true, FileSize: f.Size}
	}
	return &Difference{Kind: DifferentFile, Path: key, A: side(x), B: side(y)}
}

const (
	// filePiece is how much of a file one request asks for. Two are held for each request that
	// a remote store runs at once.
	filePiece = 1 << 20
	// comparedAtOnce stays in the processor's cache.
	comparedAtOnce = 32 << 10
)

func (s fileSet) read(ctx context.Context, f files.File, use func(io.Reader) error) error {
	buffer := pool.Get(filePiece)
	defer pool.Put(buffer)
	return files.Read(ctx, s.store, f, buffer, use)
}

func sameBytes(a, b io.Reader) (bool, error) {
	var left, right bytes.Buffer
	for {
		left.Reset()
		right.Reset()
		_, errA := left.ReadFrom(io.LimitReader(a, comparedAtOnce))
		_, errB := right.ReadFrom(io.LimitReader(b, comparedAtOnce))
		if err := cmp.Or(errA, errB); err != nil || !bytes.Equal(left.Bytes(), right.Bytes()) {
			return false, err
		}
		if left.Len() < comparedAtOnce {
			return true, nil
		}
	}
}
