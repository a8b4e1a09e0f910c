package dataset

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
)

// intent is an update that is committed, and may not have reached the arrays. It holds
// the new values, so finishing it needs neither its writer nor any transform.
type intent struct {
	Split   string                  `json:"split"`
	Rows    []int                   `json:"rows"`
	Columns []string                `json:"columns"`
	Arrays  map[string]intentValues `json:"arrays"`
}

// intentValues is one array's new entries, one for each of some of the update's rows.
type intentValues struct {
	Rows  []int    `json:"rows"`
	Bytes []byte   `json:"bytes,omitempty"`
	Items [][]byte `json:"items,omitempty"`
}

func newIntentValues(rows []int, values dtype.Buffer) intentValues {
	v := intentValues{Rows: rows, Bytes: values.Bytes}
	for _, item := range values.Items {
		v.Items = append(v.Items, []byte(item))
	}
	return v
}

func (v intentValues) buffer(p part) dtype.Buffer {
	b := dtype.Buffer{Type: p.dataType, Shape: withFirst(len(v.Rows), p.shape[1:]), Bytes: v.Bytes}
	for _, item := range v.Items {
		b.Items = append(b.Items, string(item))
	}
	return b
}

func (u *intent) validate(m *manifest) error {
	s, err := m.split(u.Split)
	if err != nil {
		return fmt.Errorf("update: %w", err)
	}
	parts := s.parts(m.Schema)
	for path, values := range u.Arrays {
		i := slices.IndexFunc(parts, func(p part) bool { return p.path == path && p.role != valuesRole })
		if i < 0 {
			return fmt.Errorf("update: %q is not an array of rows in split %q", path, u.Split)
		}
		if slices.ContainsFunc(values.Rows, func(row int) bool { return row < 0 || row >= s.Rows }) {
			return fmt.Errorf("update: %q: a row is outside the split", path)
		}
		if err := values.validate(parts[i]); err != nil {
			return fmt.Errorf("update: %q: %w", path, err)
		}
	}
	return nil
}

func (v intentValues) validate(p part) error {
	if len(v.Bytes) > 0 && len(v.Items) > 0 {
		return fmt.Errorf("it has both bytes and items")
	}
	b := v.buffer(p)
	if err := checkFilled(b); err != nil || !p.dataType.Known() {
		return err
	}
	return b.Validate()
}

// overlay is the entries that an unfinished update has for one array.
type overlay struct {
	values dtype.Buffer
	entry  map[int]int // by row
}

func newOverlay(v intentValues, p part) overlay {
	o := overlay{values: v.buffer(p), entry: make(map[int]int, len(v.Rows))}
	for i, row := range v.Rows {
		o.entry[row] = i
	}
	return o
}

// overlayFor returns what to apply to rows that are read after it returns. That is nothing once
// the update has been completed, since the arrays may by then hold a later one.
func (s *snapshot) overlayFor(ctx context.Context, path string, rows []int) (overlay, error) {
	o := s.overlays[path]
	if len(o.entry) == 0 || !slices.ContainsFunc(rows, func(row int) bool { _, ok := o.entry[row]; return ok }) {
		return overlay{}, nil
	}
	if completed, err := s.updateCompleted(ctx); err != nil || completed {
		return overlay{}, err
	}
	return o, nil
}

// updateProgress is what a snapshot has learned of its unfinished update.
type updateProgress struct {
	mu        sync.Mutex
	completed bool
	root      blobstore.Info // when the root was last seen to hold the update
}

// updateCompleted fetches the root only if that has changed, since an update can make it large.
func (s *snapshot) updateCompleted(ctx context.Context) (bool, error) {
	p := &s.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.completed || s.root.Format() != 3 { // nothing writes to a copy in v2
		return p.completed, nil
	}
	info, err := s.store.Stat(ctx, s.key(node.ZarrJSON))
	if err != nil || info == p.root {
		return false, err
	}
	root, err := s.loadRoot(ctx)
	if err != nil {
		return false, err
	}
	m, err := manifestOf(root)
	if err != nil {
		return false, err
	}
	if m.ID != s.manifest.ID {
		return false, errReplaced
	}
	p.root, p.completed = info, m.Version > s.manifest.Version || m.Version == s.manifest.Version && m.Update == nil
	return p.completed, nil
}

// apply replaces the entries of the updated rows in dst, which was read from rows.
func (o overlay) apply(dst dtype.Buffer, rows []int) {
	if len(o.entry) == 0 {
		return
	}
	width := shapes.Count(o.values.Shape[1:])
	for i, row := range rows {
		if j, ok := o.entry[row]; ok {
			copyElements(dst, i*width, o.values, j*width, width)
		}
	}
}
