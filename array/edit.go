package array

import (
	"context"

	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// UpdateAttributes replaces the attributes with what change makes of the stored ones.
// No concurrent update is lost: if one comes first, change is called again. It must
// not refresh or change the array's metadata itself, since those wait for it.
func (a *Array) UpdateAttributes(ctx context.Context, change func(metadata.Attributes) (metadata.Attributes, error)) error {
	_, err := a.update(ctx, func(m *metadata.Array) (*metadata.Array, error) {
		attributes, err := change(m.Attributes())
		if err != nil {
			return nil, err
		}
		return m.WithAttributes(attributes), nil
	})
	return a.wrap("update attributes of", err)
}

// update changes the stored metadata by compare-and-swap, and makes it the snapshot.
func (a *Array) update(ctx context.Context, change func(*metadata.Array) (*metadata.Array, error)) (*view, error) {
	if err := a.beforeWrite(ctx); err != nil {
		return nil, err
	}
	return a.edit(ctx, func() (*metadata.Array, error) {
		return node.UpdateArray(ctx, a.store, a.path, a.view().meta.Format(), change)
	})
}

// Delete removes the array and all its chunks. No other writer may be using it. If it
// is interrupted, the array does not open, and deleting it again finishes the job.
func (a *Array) Delete(ctx context.Context) error {
	if err := a.checkWritable(); err != nil {
		return a.wrap("delete", err)
	}
	defer a.opts.cache.dropArray(a)
	return a.wrap("delete", node.Delete(ctx, a.store, a.path))
}
