package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/wording"
)

// Transform derives a linked column from the column that it follows.
type Transform struct {
	// Describe returns the linked column's data type and sample shape, or an error if it
	// cannot follow such a column. It gets the zero Column if Follows is empty.
	Describe func(followed Column) (t dtype.Type, shape []int, err error)

	// Apply returns the linked column's sample after a change to the followed one. If it
	// answers that nothing changed, the sample stays as it is, which in a new row is all
	// zeros, or empty along ragged axes. An error refuses the whole append or update.
	Apply func(Change) (sample dtype.Buffer, changed bool, err error)

	blind bool // Apply never looks at the sample, so a link need not be opened for it
}

// ChangeKind is what happened to a sample.
type ChangeKind int

// The kinds of change. More may be added.
const (
	Appended ChangeKind = iota // by [Append]
	Replaced                   // by [Update]
	Patched                    // by [Patch]
)

// Change is one sample of a followed column being written. Its buffers must only be read.
type Change struct {
	Kind     ChangeKind
	Sample   dtype.Buffer // all of the new sample; for a link, the bytes that it points to
	Previous dtype.Buffer // the linked column's sample so far; zero if the row is new
}

// Registry holds transforms by the names that datasets store. The zero Registry has the
// built-in ones. It is safe for concurrent use.
type Registry struct {
	mu  sync.RWMutex
	own map[string]Transform
}

// Register adds a transform. A name that is taken is [gozarr.ErrExists].
func (r *Registry) Register(name string, t Transform) error {
	if name == "" || t.Describe == nil || t.Apply == nil {
		return fmt.Errorf("register transform %q: %w: it needs a name, Describe and Apply", name, gozarr.ErrInvalid)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.own[name].Apply != nil || builtIn[name].Apply != nil {
		return fmt.Errorf("register transform %q: %w", name, gozarr.ErrExists)
	}
	if r.own == nil {
		r.own = map[string]Transform{}
	}
	r.own[name] = t
	return nil
}

// Unregister removes a transform that Register added. Writes to datasets that use it fail
// from then on.
func (r *Registry) Unregister(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if builtIn[name].Apply != nil {
		return fmt.Errorf("unregister transform %q: %w: it is built in", name, gozarr.ErrInvalid)
	}
	if r.own[name].Apply == nil {
		return fmt.Errorf("unregister transform %q: %w", name, gozarr.ErrNotFound)
	}
	delete(r.own, name)
	return nil
}

// transforms returns the transform of each linked column, by the column's name.
func (r *Registry) transforms(schema columns) (map[string]Transform, error) {
	known := maps.Clone(builtIn)
	r.mu.RLock()
	maps.Copy(known, r.own)
	r.mu.RUnlock()
	transforms := map[string]Transform{}
	for _, c := range schema {
		t, ok := known[c.Transform]
		if c.linked() && !ok {
			return nil, fmt.Errorf("column %q: %w: its transform %q is not registered%s; the known ones are %s",
				c.Name, gozarr.ErrUnsupported, c.Transform, wording.RegisterTransform, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if c.linked() {
			transforms[c.Name] = t
		}
	}
	return transforms, nil
}
