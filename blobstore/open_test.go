package blobstore_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

func TestPathsAsPeopleTypeThem(t *testing.T) {
	base := t.TempDir()
	t.Chdir(base)
	for _, name := range []string{"plain", "with space", "température", "run#1", "100%", "a%20b", "a+b", "dir.zip"} {
		dir := filepath.Join(base, name)
		writeFile(t, filepath.Join(dir, "zarr.json"), name)
		canonical := open(t, dir).URL()
		slashed := "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")
		for _, address := range []string{
			name, name + "/", "./" + name + "//", name + "/../" + name, name + "/zarr.json", name + "/.zarray", dir + "/.zgroup",
			canonical, canonical + "/zarr.json?sync=false", "file://" + slashed, "file://localhost" + slashed + "/", "file:" + slashed, "file://./" + name,
		} {
			s := open(t, address)
			if wantObject(t, s, "zarr.json", name); s.URL() != canonical {
				t.Errorf("%s has the URL %s, want %s", address, s.URL(), canonical)
			}
		}
		wantObject(t, open(t, open(t, base).Sub(name).URL()), "zarr.json", name)
	}
	t.Chdir("plain")
	wantObject(t, open(t, "zarr.json"), "zarr.json", "plain")
}

func TestLinkedRoot(t *testing.T) {
	base := t.TempDir()
	writeFile(t, filepath.Join(base, "real/a/k"), "v")
	symlink(t, filepath.Join(base, "real/a"), filepath.Join(base, "link"))
	s := open(t, filepath.Join(base, "link"))
	if wantKeys(t, s, "k"); s.URL() != open(t, filepath.Join(base, "real/a")).URL() {
		t.Errorf("the URL %s is not canonical", s.URL())
	}
	wantKeys(t, open(t, base+"/link/.."), "a/k")

	symlink(t, "nowhere", filepath.Join(base, "broken"))
	_, err := blobstore.Open(t.Context(), filepath.Join(base, "broken/a"))
	wantError(t, err, nil, "broken symbolic link")
}

func TestOpenRefusals(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "notes.txt"), "just some text")
	for _, c := range []struct {
		url  string
		kind error
		text string
	}{
		{"", gozarr.ErrInvalid, "empty"},
		{"s3://bucket/a", gozarr.ErrUnsupported, `import _ "github.com/gozarr/gozarr/blobstore/s3"`},
		{"gs://bucket", gozarr.ErrUnsupported, "blobstore/gcs"},
		{"azblob://bucket?sig=SECRET", gozarr.ErrUnsupported, "blobstore/azure"},
		{"ftp://me:SECRET@host/a", gozarr.ErrUnsupported, "ftp://"},
		{"http:///a", gozarr.ErrInvalid, "no host"},
		{"http://127.0.0.1/100%?sig=SECRET", gozarr.ErrInvalid, "%25"},
		{"s3://me:SECRET/x@bucket/a", gozarr.ErrInvalid, "valid URL"},
		{"s3://me:/SECRET@bucket/a", gozarr.ErrInvalid, "valid URL"},
		{"http://me:SECRET?x@127.0.0.1/a", gozarr.ErrInvalid, "valid URL"},
		{"s3:/bucket/a", gozarr.ErrInvalid, "two slashes"},
		{" https://127.0.0.1/a?sig=SECRET", gozarr.ErrInvalid, "two slashes"},
		{"https:/me:SECRET@127.0.0.1/a?sig=SECRET", gozarr.ErrInvalid, "two slashes"},
		{"http://127.0.0.1/run#1", gozarr.ErrInvalid, "%23"},
		{"file://" + dir + "?sync=maybe", gozarr.ErrInvalid, "true or false"},
		{"file://" + dir + "?synk=false", gozarr.ErrInvalid, "synk"},
		{filepath.Join(dir, "notes.txt"), gozarr.ErrUnsupported, "notes.txt is a text file"},
		{filepath.Join(dir, "absent.zip/a"), gozarr.ErrNotFound, "absent.zip"},
	} {
		_, err := blobstore.Open(t.Context(), c.url)
		if wantError(t, err, c.kind, c.text); err != nil && strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%v shows a secret", err)
		}
	}
}

func TestOpenNeverWrites(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	s := open(t, dir)
	wantError(t, get(t, s, "k"), gozarr.ErrNotFound, "")
	wantKeys(t, s)
	must(t, s.Delete(t.Context(), "k"))
	must(t, s.DeleteAll(t.Context(), ""))
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was made")
	}
}

func TestReadOnlyAndClosed(t *testing.T) {
	ctx, url := t.Context(), open(t, t.TempDir()).URL()
	if !open(t, url).Durable() || open(t, url+"?sync=false").Durable() || open(t, url).Remote() {
		t.Error("wrong traits for a local folder")
	}
	for _, s := range []*blobstore.Store{open(t, url+"?read_only=true"), open(t, "mem://?read_only=false", blobstore.WithReadOnly()).Sub("a")} {
		for _, err := range []error{s.Put(ctx, "k", nil), s.Create(ctx, "k", nil), s.Delete(ctx, "k"), s.DeleteAll(ctx, ""), s.Update(ctx, "k", 1, appending("x"))} {
			wantError(t, err, gozarr.ErrReadOnly, "")
		}
	}
	s := open(t, url)
	must(t, s.Sub("a").Close())
	must(t, s.Put(ctx, "k", nil))
	must(t, s.Close())
	wantError(t, get(t, s.Sub("a"), "k"), fs.ErrClosed, "")
}
