package blobstore_test

import (
	"path/filepath"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
)

func TestParent(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	writeFile(t, filepath.Join(dir, "a", "key"), "on disk")
	memory := blobstore.NewMemory()
	must(t, memory.Put(ctx, "a/key", []byte("in memory")))
	archive, err := blobstore.CreateZip(ctx, filepath.Join(dir, "x.zip"))
	must(t, err)
	if parent, _ := archive.Parent(); parent != nil {
		t.Errorf("a new archive has the parent %s", parent.URL())
	}
	must(t, archive.Put(ctx, "a/key", []byte("zipped")))
	must(t, archive.Put(ctx, "other", nil))
	must(t, archive.Close())

	for want, s := range map[string]*blobstore.Store{
		"on disk": open(t, filepath.Join(dir, "a", "b")), "in memory": memory.Sub("a/b"), "zipped": open(t, filepath.Join(dir, "x.zip", "a", "b")),
	} {
		parent, name := s.Parent()
		before := s.Stats().Reads
		if data, err := parent.Get(ctx, "key", noLimit); string(data) != want || name != "b" || s.Stats().Reads == before {
			t.Errorf("the parent of %s, which calls it %q, gave %q, %v", s.URL(), name, data, err)
		}
		must(t, parent.Close())
	}
	for _, s := range []*blobstore.Store{memory, memory.Sub("a/.."), open(t, filepath.Join(dir, "x.zip")), open(t, filepath.VolumeName(dir)+"/")} {
		if parent, _ := s.Parent(); parent != nil {
			t.Errorf("%s has the parent %s", s.URL(), parent.URL())
		}
	}
}
