package storetest

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

func checkGet(t *testing.T, s *blobstore.Store, objects map[string][]byte) {
	ctx := t.Context()
	for key, data := range objects {
		wantObject(t, s, key, data)
		if info, err := s.Stat(ctx, key); err != nil || info.Size != int64(len(data)) {
			t.Errorf("Stat(%q) = %v, %v; want size %d", key, info, err, len(data))
		}
	}
	wantObject(t, s.Sub("t").Sub("c/"), "0/1", objects["t/c/0/1"])

	buffer := make([]byte, 1000)
	got, err := s.GetInto(ctx, "ranges", 1000, func(n int) []byte { return buffer[:n] })
	if must(t, err); len(got) != 1000 || !bytes.Equal(buffer, objects["ranges"]) {
		t.Error("GetInto did not fill the caller's buffer")
	}
	_, err = s.GetInto(ctx, "ranges", 999, func(n int) []byte {
		t.Error("GetInto allocated for an object over the limit")
		return make([]byte, n)
	})
	wantError(t, "Get over the limit", err, gozarr.ErrTooLarge)
}

func checkMissing(t *testing.T, s *blobstore.Store) {
	ctx := t.Context()
	for _, key := range []string{"absent", "t/c/0/2", "no/such/folder/0", "zarr"} {
		_, err := s.Get(ctx, key, noLimit)
		if wantError(t, "Get", err, gozarr.ErrNotFound); err != nil && !strings.Contains(err.Error(), key) {
			t.Errorf("the error %q does not name the key %q", err, key)
		}
		_, err = s.Stat(ctx, key)
		wantError(t, "Stat", err, gozarr.ErrNotFound)
		for _, off := range []int64{0, -4} {
			_, _, err = readRange(ctx, s, key, blobstore.Info{}, off, 4)
			wantError(t, "ReadAt", err, gozarr.ErrNotFound)
		}
	}
}

// readRange reads once through a new snapshot.
func readRange(ctx context.Context, s *blobstore.Store, key string, known blobstore.Info, off int64, n int) ([]byte, blobstore.Info, error) {
	o, err := s.Snapshot(ctx, key, known)
	if err != nil {
		return nil, blobstore.Info{}, err
	}
	defer o.Close()
	p := make([]byte, n)
	if err := o.ReadAt(ctx, p, off); err != nil {
		return nil, blobstore.Info{}, err
	}
	info, err := o.Info(ctx)
	return p, info, err
}

func checkRanges(t *testing.T, s *blobstore.Store, objects map[string][]byte) {
	ctx := t.Context()
	for _, key := range []string{"ranges", "one", "empty"} {
		data := objects[key]
		_, seen, err := readRange(ctx, s, key, blobstore.Info{}, 0, 0)
		must(t, err)
		for _, known := range []blobstore.Info{{}, seen} {
			for _, r := range [][2]int{{0, 1}, {0, 1000}, {1, 998}, {999, 1}, {1000, 0}, {-1, 1}, {-16, 16}, {-1000, 1000}, {-1001, 1001}, {0, 1001}, {990, 11}, {1000, 1}, {1 << 40, 8}} {
				start, n := r[0], r[1]
				if start < 0 {
					start += len(data)
				}
				got, info, err := readRange(ctx, s, key, known, int64(r[0]), n)
				if start < 0 || start+n > len(data) {
					wantError(t, "a range outside "+key, err, gozarr.ErrCorrupt)
				} else if err != nil || !bytes.Equal(got, data[start:start+n]) || info != seen || info.Size != int64(len(data)) {
					t.Errorf("range %v of %q: wrong bytes, or error %v, or %v in place of %v", r, key, err, info, seen)
				}
			}
		}
	}
	_, _, err := readRange(ctx, s, "ranges", blobstore.Info{Size: 1000, Version: "stale"}, 0, 8)
	wantError(t, "a read under another version", err, gozarr.ErrConflict)

	o, err := s.Snapshot(ctx, "large", blobstore.Info{})
	must(t, err)
	defer o.Close()
	var readers sync.WaitGroup
	for off := 0; off < 120_000; off += 30_000 {
		readers.Go(func() {
			p := make([]byte, 20_000)
			if err := o.ReadAt(ctx, p, int64(off)); err != nil || !bytes.Equal(p, objects["large"][off:][:len(p)]) {
				t.Errorf("concurrent read at %d: wrong bytes, or error %v", off, err)
			}
		})
	}
	readers.Wait()
}

const folderSize = -1

// collect returns a listing's sizes by key.
func collect(t *testing.T, entries iter.Seq2[blobstore.Entry, error]) map[string]int64 {
	t.Helper()
	sizes := map[string]int64{}
	for e, err := range entries {
		if errors.Is(err, gozarr.ErrUnsupported) {
			t.Skip("the store cannot list")
		}
		must(t, err)
		if _, twice := sizes[e.Key]; twice {
			t.Errorf("%q is listed twice", e.Key)
		}
		if sizes[e.Key] = e.Size; e.Dir {
			sizes[e.Key] = folderSize
		}
	}
	return sizes
}

func checkList(t *testing.T, s *blobstore.Store, objects map[string][]byte) {
	for _, c := range []struct{ view, dir string }{{}, {"", "t"}, {"", "t/"}, {"", "t/c"}, {"", "odd"}, {"", "absent"}, {"", "one"}, {"t", ""}, {"t", "c/0"}} {
		deep, shallow := map[string]int64{}, map[string]int64{}
		view, dir := strings.TrimPrefix(c.view+"/", "/"), strings.TrimPrefix(strings.TrimSuffix(c.dir, "/")+"/", "/")
		for key, data := range objects {
			rest, beneath := strings.CutPrefix(key, view+dir)
			if !beneath {
				continue
			}
			deep[dir+rest] = int64(len(data))
			child, _, nested := strings.Cut(rest, "/")
			if shallow[dir+child] = int64(len(data)); nested {
				shallow[dir+child] = folderSize
			}
		}
		if got := collect(t, s.Sub(c.view).List(t.Context(), c.dir)); !maps.Equal(got, deep) {
			t.Errorf("List%q = %v, want %v", c, got, deep)
		}
		if got := collect(t, s.Sub(c.view).ListDir(t.Context(), c.dir)); !maps.Equal(got, shallow) {
			t.Errorf("ListDir%q = %v, want %v", c, got, shallow)
		}
	}
	for range s.List(t.Context(), "") {
		break // An iterator that went on would panic.
	}
}

func checkCancelled(t *testing.T, s *blobstore.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Get(ctx, "one", noLimit)
	wantError(t, "Get", err, context.Canceled)
	_, err = s.Get(ctx, "absent", noLimit)
	wantError(t, "Get of a missing key", err, context.Canceled)
	wantError(t, "Put", s.Put(ctx, "one", nil), context.Canceled)
}
