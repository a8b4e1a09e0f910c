package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
)

// A batch collects the folders whose entries have changed.
type batch struct {
	mu      sync.Mutex
	folders map[string]struct{} // nil once committed
}

// Batch returns a view whose folder syncs wait for commit. After commit it syncs as f does.
func (f *Folder) Batch() (view *Folder, commit func() error) {
	if !f.Sync {
		return f, func() error { return nil }
	}
	b := &batch{folders: map[string]struct{}{}}
	return &Folder{tree: f.tree, batch: b}, func() error {
		b.mu.Lock()
		folders := b.folders
		b.folders = nil
		b.mu.Unlock()
		var first error
		for path := range folders {
			if err := syncFolder(path); first == nil {
				first = err
			}
		}
		return notDurable(first)
	}
}

func (b *batch) add(path string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.folders == nil {
		return false
	}
	b.folders[path] = struct{}{}
	return true
}

// changed makes a rename or removal in dir durable.
func (f *Folder) changed(dir string) error {
	if !f.Sync {
		return nil
	}
	return notDurable(f.syncSoon(f.path(dir)))
}

func notDurable(err error) error {
	if err != nil {
		return fmt.Errorf("%w: the change is visible but may not be on disk: %w", gozarr.ErrOutcomeUnknown, err)
	}
	return nil
}

func (f *Folder) syncSoon(path string) error {
	if !f.Sync || f.batch != nil && f.batch.add(path) {
		return nil
	}
	return syncFolder(path)
}

// syncFolder syncs a folder or, if a delete has pruned it, the nearest one above.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // It has no such call; renames are written through instead.
	}
	err := openfiles.Brief.Use(context.Background(), func() error { return openAndSync(path) })
	if above := filepath.Dir(path); isMissing(err) && above != path {
		return syncFolder(above)
	}
	return err
}

func openAndSync(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	err = dir.Sync()
	if errors.Is(err, syscall.EINVAL) || isUnsupported(err) {
		return nil // Some network file systems cannot sync a folder.
	}
	return err
}
