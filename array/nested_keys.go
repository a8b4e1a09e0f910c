package array

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/gozarr/gozarr"
)

// nestedKeys settles how a v2 array that declares no separator names its chunks. The
// specification says "0.0", but old nested stores wrote "0/0" and did not say so.
// Reading such an array as all fill, or writing a second set of chunks, would be silent loss.
type nestedKeys struct {
	dotted atomic.Bool // a dotted chunk was read, or a listing showed no nested one
}

// alternative returns the nested form of a key that was not found, if it is worth trying.
func (e *encoding) alternative(key string) (string, bool) {
	if e.nested == nil || e.nested.dotted.Load() {
		return "", false
	}
	return e.prefix + strings.ReplaceAll(key[len(e.prefix):], ".", "/"), true
}

// found notes that a dotted key exists.
func (n *nestedKeys) found() {
	if n != nil && !n.dotted.Load() {
		n.dotted.Store(true)
	}
}

// checkSeparator refuses to write beside nested chunks.
func (a *Array) checkSeparator(ctx context.Context, v *view) error {
	if v.nested == nil || v.nested.dotted.Load() {
		return nil
	}
	for entry, err := range a.store.ListDir(ctx, a.path) {
		if errors.Is(err, gozarr.ErrUnsupported) {
			break
		} else if err != nil {
			return err
		}
		name := strings.TrimPrefix(entry.Key, v.prefix)
		if entry.Dir && strings.Trim(name, "0123456789") == "" {
			return fmt.Errorf(`%w: .zarray declares no dimension_separator, but the folder %q suggests nested keys; add "dimension_separator": "/"`,
				gozarr.ErrUnsupported, entry.Key)
		}
		if _, ok := v.keys.Parse(name, len(v.shape)); ok {
			break
		}
	}
	v.nested.found()
	return nil
}
