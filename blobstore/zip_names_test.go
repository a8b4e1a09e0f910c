package blobstore_test

import (
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/namefold"
)

func TestANewArchiveKeepsAlikeKeysApartOnAnyDisk(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	archive := filepath.Join(dir, "a.zip")
	s, err := blobstore.CreateZip(ctx, archive)
	must(t, err)
	keys := []string{"t/k", "T/k", "T~2/k", "t/K", "\u00e9", "e\u0301", "\u00c9", "stra\u00dfe", "STRASSE"}
	for i, key := range keys {
		wantError(t, get(t, s, key), gozarr.ErrNotFound, "")
		switch i % 3 {
		case 0:
			must(t, s.Put(ctx, key, []byte(key)))
		case 1:
			must(t, s.Create(ctx, key, []byte(key)))
		default:
			batch, _ := s.Batch()
			must(t, batch.Update(ctx, key, noLimit, appending(key)))
		}
	}
	folded := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if other, taken := folded[namefold.Key(path)]; taken {
			t.Errorf("some disks take %q for %q", path, other)
		}
		folded[namefold.Key(path)] = path
		return err
	}))

	must(t, s.Put(ctx, "GONE/k", nil))
	must(t, s.Put(ctx, "gone/k", nil))
	must(t, s.Put(ctx, "Gone/k", nil))
	must(t, s.DeleteAll(ctx, "gone"))
	must(t, s.Delete(ctx, "Gone/k"))
	wantKeys(t, s.Sub("GONE"), "k")
	must(t, s.Delete(ctx, "GONE/k"))

	slices.Sort(keys)
	wantAll := func(s *blobstore.Store) {
		wantKeys(t, s, keys...)
		wantKeys(t, s.Sub("T"), "k")
		for _, key := range keys {
			wantObject(t, s, key, key)
			info, err := s.Stat(ctx, key)
			must(t, err)
			if got, err := readAt(t, s, key, 0, int(info.Size)); got != key {
				t.Errorf("a range of %q is %q, %v", key, got, err)
			}
		}
	}
	wantAll(s)
	must(t, s.Close())
	wantAll(open(t, archive))
}
