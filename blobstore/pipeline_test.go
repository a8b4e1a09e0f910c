package blobstore_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

// hosts returns the address of a folder on disk, and on web servers that answer in each of the
// usual ways for what is not a file. The servers demand a token in the query.
func hosts(t *testing.T, dir string) map[string]func(path, adapters string) string {
	all := map[string]func(path, adapters string) string{
		"path":     func(path, adapters string) string { return dir + "/" + path + adapters },
		"file URL": func(path, adapters string) string { return open(t, dir).URL() + "/" + path + "?sync=false" + adapters },
	}
	for name, other := range map[string]http.HandlerFunc{
		"404":      http.NotFound,
		"403":      func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		"listings": http.FileServer(http.Dir(dir)).ServeHTTP,
		"Zenodo": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/files/a.zarr.zip" {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = w.Write([]byte(`{"key": "a description of the file"}`))
		},
	} {
		server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery != "token=SECRET" {
				t.Errorf("a request for %s", r.URL)
			}
			if data, err := os.ReadFile(filepath.Join(dir, r.URL.Path)); err == nil {
				sendRanges(w, r, data)
			} else {
				other(w, r)
			}
		}))
		all[name] = func(path, adapters string) string { return server + "/" + path + "?token=SECRET" + adapters }
	}
	return all
}

func TestArchivesByAnyAddress(t *testing.T) {
	dir := t.TempDir()
	inner := string(makeZip(t, zip.Store, "zarr.json", "{}", "g/a b|%é/k", "found"))
	outer := string(makeZip(t, zip.Deflate, "readme", "", "in/inner.zip", inner))
	for name, content := range map[string]string{
		"a.zip": inner, "a.ozx": inner, "B.OZX": inner, "C.Zip": inner, "123": inner, "files/a.zarr.zip/content": inner,
		"folder.ozx/a.zip": inner, "outer.zip": outer, "456": outer,
		"folder.ozx/zarr.json": "{}", "folder.ozx/g/a b|%é/k": "found",
	} {
		if runtime.GOOS != "windows" || !strings.Contains(name, "|") {
			writeFile(t, filepath.Join(dir, name), content)
		}
	}
	const odd = "a%20b%7C%25%C3%A9"
	for host, at := range hosts(t, dir) {
		for _, c := range [][2]string{
			{"a.zip/g", ""}, {"a.ozx/g", ""}, {"B.OZX/g", ""}, {"C.Zip/g", ""}, {"folder.ozx/a.zip/g", ""},
			{"a.zip", "|zip:g"}, {"a.zip", "|zip:g/.zarray"}, {"a.zip", "|zarr:g"}, {"a.zip/g", "|auto"}, {"123", "|ZIP:/g/"}, {"123", "|zip|zarr3:g/zarr.json"},
			{"files/a.zarr.zip/content", "|zip:g"}, {"files/a.zarr.zip/content/g", ""},
			{"outer.zip", "|zip:in/inner.zip|zip:g"}, {"456", "|zip:in/inner.zip|zip:|zarr:g"}, {"outer.zip/in/inner.zip", "|zip:g"},
		} {
			t.Run(host+" "+c[0]+c[1], func(t *testing.T) {
				s := open(t, at(c[0], c[1]))
				wantObject(t, s, "a b|%é/k", "found")
				again := s.Sub("a b|%é").URL()
				if !strings.HasSuffix(again, odd) || strings.Contains(again, "SECRET") {
					t.Errorf("the URL is %s", again)
				}
				if root, adapters, piped := strings.Cut(again, "|"); s.Remote() && piped {
					again = root + "?token=SECRET|" + adapters
				} else if s.Remote() {
					again += "?token=SECRET"
				}
				wantObject(t, open(t, again), "k", "found")
			})
		}
		wantObject(t, open(t, at("folder.ozx", "")), "zarr.json", "{}")
		if runtime.GOOS != "windows" {
			wantObject(t, open(t, at("folder.ozx", "|zarr:g/"+odd)), "k", "found")
		}
	}
}

func TestPipelineRefusals(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "a.zip"), string(makeZip(t, zip.Store, "k", "text", "l", "")))
	web := hosts(t, dir)["404"]
	for _, c := range []struct {
		url  string
		kind error
		text string
	}{
		{web("repo", "|icechunk://branch.main/t2m"), gozarr.ErrUnsupported, `gozarr/blobstore/icechunk"`},
		{web("repo", "|icechunk:@branch.main/|zarr3:t2m"), gozarr.ErrUnsupported, `gozarr/blobstore/icechunk"`},
		{web("a.zip", "|zip:|N5"), gozarr.ErrUnsupported, `adapter "n5"`},
		{web("a.zip", "|rest:SECRET"), gozarr.ErrUnsupported, `adapter "rest"`},
		{web("a.zip", "|zip:k?sig=SECRET"), gozarr.ErrInvalid, "no query"},
		{web("a.zip", "|zarr3:?sig=SECRET"), gozarr.ErrInvalid, "no query"},
		{web("a.zip", "|zip:|sig=SECRET"), gozarr.ErrInvalid, "followed at once"},
		{web("a.zip", "|zip:../a"), gozarr.ErrInvalid, `".."`},
		{web("a.zip", "|zip:k|zip:"), gozarr.ErrUnsupported, "k is a text file"},
		{web("a.zip", "|zip:absent|zip:"), gozarr.ErrNotFound, "absent"},
		{web("a.zip", "|zip:|zip:"), gozarr.ErrInvalid, "not a folder"},
		{web("absent", "|zip:"), gozarr.ErrNotFound, "absent|zip:"},
		{web("absent.ozx", ""), gozarr.ErrNotFound, "absent.ozx"},
		{web("absent.zip/content", ""), gozarr.ErrNotFound, "absent.zip"},
		{"http://me:SECRET|x:SECRET@127.0.0.1/a", gozarr.ErrInvalid, "valid URL"},
		{"http://me:SECRET|zip:SECRET@127.0.0.1/a|zip:", gozarr.ErrInvalid, "valid URL"},
		{"http://me:SECRET|json|SECRET@127.0.0.1/a", gozarr.ErrInvalid, "valid URL"},
		{"http://me:SECRET/SECRET|SECRET:SECRET@127.0.0.1/a", gozarr.ErrInvalid, "valid URL"},
		{dir + "|zip:", gozarr.ErrInvalid, "not a folder"},
		{dir + "/absent|zip:", gozarr.ErrNotFound, "absent"},
		{"|zarr:tmp", gozarr.ErrInvalid, "empty"},
	} {
		_, err := blobstore.Open(t.Context(), c.url)
		if wantError(t, err, c.kind, c.text); err != nil && strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%v shows a secret", err)
		}
	}
}

func TestANameThatOnlyLooksLikeAPipeline(t *testing.T) {
	archive := filepath.Join(t.TempDir(), "a.zip")
	data := makeZip(t, zip.Store, "run/zarr.json", "{}", "run|LR:1/zarr.json", `{"a":1}`, "run|lr:1|b c/zarr.json", `{"a":2}`)
	writeFile(t, archive, string(data))
	members, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	for _, root := range []string{archive, serve(t, http.FileServerFS(members))} {
		wantObject(t, open(t, root+"/run|LR:1"), "zarr.json", `{"a":1}`)
		wantObject(t, open(t, root+"/run|lr:1|b c"), "zarr.json", `{"a":2}`)
		_, err := blobstore.Open(t.Context(), root+"/run|lr:2")
		wantError(t, err, gozarr.ErrUnsupported, `adapter "lr"`)
	}
	// A server may ignore its query, and then a misspelt adapter would open the wrong node.
	_, err = blobstore.Open(t.Context(), serve(t, http.FileServerFS(members))+"/run?a=b|zar3:t")
	wantError(t, err, gozarr.ErrUnsupported, `adapter "zar3"`)
}

func TestTheFormatInAnAddress(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	for _, name := range []string{"v2/.zarray", "v3/zarr.json", "both/.zgroup", "both/zarr.json"} {
		writeFile(t, filepath.Join(dir, name), name)
	}
	for _, at := range hosts(t, dir) {
		_, err := blobstore.Open(ctx, at("v2", "|zarr3:"))
		wantError(t, err, gozarr.ErrInvalid, "the node is Zarr v2")
		_, err = blobstore.Open(ctx, at("", "|zarr2:v3"))
		wantError(t, err, gozarr.ErrInvalid, "the node is Zarr v3")
		wantObject(t, open(t, at("v2", "|zarr2")), ".zarray", "v2/.zarray")
		wantObject(t, open(t, at("both", "|zarr3:")), "zarr.json", "both/zarr.json")

		old := open(t, at("both", "|zarr2:"))
		wantObject(t, old, ".zgroup", "both/.zgroup")
		wantError(t, get(t, old, "zarr.json"), gozarr.ErrNotFound, "")
		wantError(t, old.Put(ctx, "zarr.json", nil), gozarr.ErrReadOnly, "")
	}
	wantKeys(t, open(t, dir+"|zarr2:both"), ".zgroup")

	archive, err := blobstore.CreateZip(ctx, dir+"/new.zip|zarr2:")
	must(t, err)
	defer archive.Close()
	for _, s := range []*blobstore.Store{open(t, dir+"/new|zarr2:"), archive} {
		wantError(t, s.Create(ctx, "a/zarr.json", nil), gozarr.ErrInvalid, "says zarr2")
		must(t, s.Create(ctx, "a/.zarray", nil))
	}
	v3 := open(t, dir+"/both|zarr3:")
	wantError(t, v3.Put(ctx, ".zattrs", nil), gozarr.ErrInvalid, "says zarr3")
	must(t, v3.Delete(ctx, ".zgroup"))
	wantKeys(t, v3, "zarr.json")
}

func TestOtherFilesAreCalledWhatTheyAre(t *testing.T) {
	var tarred, gzipped bytes.Buffer
	must(t, tar.NewWriter(&tarred).WriteHeader(&tar.Header{Name: "GRIB/zarr.json"}))
	must(t, gzip.NewWriter(&gzipped).Close())
	padding := strings.Repeat("\x00", 512)
	whole := string(makeZip(t, zip.Store, "k", padding))
	dir := t.TempDir()
	all := hosts(t, dir)
	for content, kind := range map[string]string{
		"CDF\x01" + padding:                     "a NetCDF classic file",
		"CDF\x05" + padding:                     "a NetCDF classic file",
		"\x89HDF\r\n\x1a\n" + padding:           "an HDF5 or NetCDF-4 file",
		padding + "\x89HDF\r\n\x1a\n":           "an HDF5 or NetCDF-4 file",
		"II*\x00" + padding:                     "a TIFF file",
		"MM\x00+" + padding:                     "a BigTIFF file",
		"GRIB" + padding:                        "a GRIB file",
		"\x93NUMPY" + padding:                   "a NumPy .npy file",
		tarred.String():                         "a tar archive",
		gzipped.String():                        "a gzip file",
		"\ufeff\n<!DOCTYPE html><p>Sign in</p>": "an HTML page",
		`{"version": 1, "refs": {}}`:            "a JSON file",
		whole[:len(whole)-10]:                   "",
		whole[:2]:                               "",
	} {
		writeFile(t, filepath.Join(dir, "file"), content)
		writeFile(t, filepath.Join(dir, "file.zip"), content)
		for _, url := range []string{dir + "/file", dir + "/file/t2m", dir + "/file.zip", all["404"]("file", "|zip:"), all["404"]("file.zip", "")} {
			if _, err := blobstore.Open(t.Context(), url); kind == "" {
				wantError(t, err, gozarr.ErrCorrupt, "cut short")
			} else {
				wantError(t, err, gozarr.ErrUnsupported, " is "+kind+", not a Zarr store")
			}
		}
	}
	writeFile(t, filepath.Join(dir, "file"), padding)
	_, err := blobstore.Open(t.Context(), dir+"/file")
	wantError(t, err, gozarr.ErrUnsupported, "unknown kind")
}

func TestUnreadZipMethodsAreNamed(t *testing.T) {
	for method, name := range map[byte]string{9: "Deflate64 (method 9)", 14: "LZMA", 95: "XZ", 98: "PPMd", 77: "method 77"} {
		archive := makeZip(t, zip.Store, "k", "v")
		archive[bytes.Index(archive, []byte("PK\x01\x02"))+10] = method
		err := get(t, mustOpenZip(t, archive), "k")
		wantError(t, err, gozarr.ErrUnsupported, name)
		wantError(t, err, gozarr.ErrUnsupported, "unpack the archive")
	}
}

func TestCreateZipThroughAPipeline(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	for url, file := range map[string]string{
		"a.dat|zip:g/h%20i": "a.dat", "b|zip:g|zarr3:h i": "b", "c.zip/content|zip:g/h i": "c.zip/content", "d.OZX/g|zarr:h i": "d.OZX",
	} {
		s, err := blobstore.CreateZip(ctx, dir+"/"+url)
		must(t, err)
		must(t, s.Put(ctx, "k", []byte(url)))
		must(t, s.Close())
		wantObject(t, open(t, s.URL()), "k", url)
		wantObject(t, open(t, dir+"/"+url), "k", url)
		archive, err := zip.OpenReader(filepath.Join(dir, file))
		must(t, err)
		if len(archive.File) != 1 || archive.File[0].Name != "g/h i/k" {
			t.Errorf("%s has other members", file)
		}
		must(t, archive.Close())
	}
	for _, url := range []string{"new.zip|zip:inner.zip|zip:", "a.dat/inner.zip|zip:"} {
		_, err := blobstore.CreateZip(ctx, dir+"/"+url, blobstore.WithOverwrite())
		wantError(t, err, gozarr.ErrUnsupported, "inside another file")
	}
}

func TestOZXLayout(t *testing.T) {
	t.Parallel()
	const (
		root  = `{"zarr_format":3,"node_type":"group","attributes":{"ome":{"version":"0.5"}}}`
		array = `{"zarr_format":3,"node_type":"array","shape":[3],"data_type":"uint8","fill_value":0,"codecs":[{"name":"bytes"}],
			"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[3]}},"chunk_key_encoding":{"name":"default"}}`
	)
	order := []string{"zarr.json", "0/zarr.json", "labels/zarr.json", "labels/a/zarr.json", "0/c/0", "a-zarr.json"}
	create := func(root string) string {
		path := filepath.Join(t.TempDir(), "a.ozx")
		s, err := blobstore.CreateZip(t.Context(), path)
		must(t, err)
		for i, content := range []string{root, array, root, root, "\x04\x05\x06", ""} {
			must(t, s.Put(t.Context(), order[i], []byte(content)))
		}
		must(t, s.Close())
		return path
	}
	for document, comment := range map[string]string{
		root:                                    `{"ome":{"version":"0.5","zipFile":{"centralDirectory":{"jsonFirst":true}}}}`,
		`{"zarr_format":3,"node_type":"group"}`: "",
	} {
		data, err := os.ReadFile(create(document))
		must(t, err)
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		must(t, err)
		var names []string
		for _, f := range archive.File {
			if names = append(names, f.Name); f.Method != zip.Store || len(f.Extra) > 0 {
				t.Errorf("%s is compressed, or has extra fields", f.Name)
			}
		}
		if zip64 := bytes.Count(data, []byte("PK\x06\x06")); !slices.Equal(names, order) || archive.Comment != comment || zip64 != 1 {
			t.Errorf("the members are %q, the comment is %q, and there are %d Zip64 records", names, archive.Comment, zip64)
		}
	}
	t.Run("zarr-python", func(t *testing.T) {
		if got := strings.TrimSpace(string(peertest.Zarr(t, "testdata/zarr_zip.py", create(root), "0"))); got != "[4, 5, 6]" {
			t.Errorf("zarr-python read %s", got)
		}
	})
}
