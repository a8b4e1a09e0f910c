package links

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

type readCase struct {
	link, credential string
	want             string
	err              error
}

func checkReads(t *testing.T, base string, allowed []Location, cases []readCase) {
	t.Helper()
	o, err := NewOpener(base, "data", allowed)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		got, err := o.Read(t.Context(), c.link, c.credential)
		if string(got) != c.want || !errors.Is(err, c.err) || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q with %q: got %q, %v; want %q, %v", c.link, c.credential, got, err, c.want, c.err)
		}
	}
	if err := o.Close(); err != nil {
		t.Error(err)
	}
}

func TestLocalLinksStayInTheirLocation(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return dir + filepath.FromSlash("/"+name) }
	for name, text := range map[string]string{"open/a b": "a", "open/sub/long": "12345", "open-not/x": "private", "x": "private"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(at(name)), 0o777), os.WriteFile(at(name), []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	for name, to := range map[string]string{"open/inside": "a b", "open/out": "../x", "open/absolute": at("x"), "open/folder": "../open-not"} {
		if err := os.Symlink(to, at(name)); err != nil {
			t.Skip("no symbolic links:", err)
		}
	}
	fileURL := func(name string) string {
		return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(at(name)), "/")}).String()
	}
	checkReads(t, fileURL(""), []Location{{URL: at("open"), MaxBytes: 4}}, []readCase{
		{link: at("open/a b"), want: "a"},
		{link: fileURL("open/a b"), want: "a"},
		{link: "../open/inside", want: "a"},
		{link: at("open/gone"), err: gozarr.ErrNotFound},
		{link: at("open/sub"), err: gozarr.ErrInvalid},
		{link: at("open/sub/long"), err: gozarr.ErrTooLarge},
		{link: at("open/a b"), credential: "other", err: fs.ErrPermission},
		{link: at("x"), err: fs.ErrPermission},
		{link: at("open-not/x"), err: fs.ErrPermission},
		{link: at("open/../x"), err: fs.ErrPermission},
		{link: fileURL("open") + "/%2e%2e/x", err: fs.ErrPermission},
		{link: "../x", err: fs.ErrPermission},
		{link: at("open/out"), err: fs.ErrPermission},
		{link: at("open/absolute"), err: fs.ErrPermission},
		{link: at("open/folder/x"), err: fs.ErrPermission},
		{link: "", err: gozarr.ErrInvalid},
	})
}

func TestRelativeLinksOfARepositoryStartFromItsFolder(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "cat.png"), []byte("cat"), 0o666); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	for _, root := range []string{"file:///" + strings.TrimPrefix(filepath.ToSlash(dir), "/"), server.URL} {
		allowed := []Location{{URL: root}}
		checkReads(t, root+"/repo|icechunk://branch.main/", allowed, []readCase{{link: "../../cat.png", want: "cat"}})
		checkReads(t, root+"/repo|icechunk://tag.a%2Fb/x/y%20z", allowed, []readCase{{link: "../../../../cat.png", want: "cat"}})
	}
}

func TestWebLinksStayInTheirLocation(t *testing.T) {
	var trespasses, flaky atomic.Int64
	forbidden := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { trespasses.Add(1) }))
	defer forbidden.Close()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		folder, name, _ := strings.Cut(r.URL.Path[1:], "/")
		switch {
		case folder != "public" && folder != "members" || strings.Contains(name, ".."):
			trespasses.Add(1)
		case name == "moved":
			w.Header().Set("Location", r.URL.Query().Get("to"))
			w.WriteHeader(http.StatusFound)
		case name == "gone":
			http.NotFound(w, r)
		case name == "flaky" && flaky.Add(1) < 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		case name == "long":
			w.(http.Flusher).Flush()
			_, _ = w.Write(make([]byte, 100))
		default:
			_, _ = w.Write([]byte(name + r.Header.Get("Authorization")))
		}
	}))
	defer server.Close()
	public, members, transport := server.URL+"/public/", server.URL+"/members/", server.Client().Transport
	checkReads(t, public, []Location{
		{URL: public, Transport: transport, MaxBytes: 50},
		{URL: server.URL + "/members", Credential: "club", Transport: transport, Header: http.Header{"authorization": {"+key"}}},
	}, []readCase{
		{link: public + "a", want: "a"},
		{link: "b", want: "data/b"},
		{link: public + "flaky", want: "flaky"},
		{link: members + "a", credential: "club", want: "a+key"},
		{link: members + "moved?to=b", credential: "club", want: "b+key"},
		{link: members + "moved?to=/public/b", credential: "club", want: "b"},
		{link: public + "gone?key=hunter2", err: gozarr.ErrNotFound},
		{link: public + "long", err: gozarr.ErrTooLarge},
		{link: public + "moved?to=", err: gozarr.ErrTooLarge},
		{link: members + "a", err: fs.ErrPermission},
		{link: public + "a", credential: "club", err: fs.ErrPermission},
		{link: server.URL + "/public-not/a", err: fs.ErrPermission},
		{link: "../../private/a", err: fs.ErrPermission},
		{link: forbidden.URL + "/public/a", err: fs.ErrPermission},
		{link: strings.Replace(public, "https", "http", 1) + "a", err: fs.ErrPermission},
		{link: public + "moved?to=" + forbidden.URL + "/public/a", err: fs.ErrPermission},
		{link: public + "moved?to=../private/a", err: fs.ErrPermission},
		{link: public + "moved?to=/members/a", err: fs.ErrPermission},
		{link: public + "moved?to=file://" + filepath.ToSlash(t.TempDir()), err: fs.ErrPermission},
		{link: public + "../private/a", err: gozarr.ErrInvalid},
		{link: public + "%2e%2e%2fprivate/a", err: gozarr.ErrInvalid},
		{link: public + "%252E%252E/private/a", err: gozarr.ErrInvalid},
		{link: public + "..;/private/a", err: gozarr.ErrInvalid},
		{link: public + `..\private/a`, err: gozarr.ErrInvalid},
		{link: strings.Replace(public, "//", "//me:hunter2@", 1) + "a", err: gozarr.ErrInvalid},
	})
	if n := trespasses.Load(); n > 0 {
		t.Errorf("%d requests went outside the allowed locations", n)
	}
}

func TestBucketLinksStayInTheirLocation(t *testing.T) {
	st := blobstore.NewMemory()
	if err := st.Put(t.Context(), "a/b c", []byte("x")); err != nil {
		t.Fatal(err)
	}
	checkReads(t, "mem://", []Location{{URL: "gs://bucket/open?anonymous=true", Store: st}, {URL: "s3://bucket"}}, []readCase{
		{link: "gs://bucket/open/a/b%20c", want: "x"},
		{link: "gs://bucket/open/gone", err: gozarr.ErrNotFound},
		{link: "gs://bucket/opened/a", err: fs.ErrPermission},
		{link: "gs://other/open/a", err: fs.ErrPermission},
		{link: "gs://bucket/open/a?endpoint=x", err: gozarr.ErrInvalid},
		{link: "s3://bucket/a", err: gozarr.ErrUnsupported}, // this test links no cloud package
		{link: "relative", err: gozarr.ErrInvalid},
	})
}

func TestCheckRefusesSecrets(t *testing.T) {
	for link, refused := range map[string]bool{
		"https://127.0.0.1/a?size=2": false, "images/a?.png": false,
		"https://127.0.0.1/a?X-Amz-Signature=hunter2": true, "https://127.0.0.1/a?sig=hunter2": true, "s3://me:hunter2@bucket/%zz": true,
		"https://127.0.0.1/a?key=cat.png": false, "https://127.0.0.1/cat@2x.png?author=me": false,
		"https://127.0.0.1/a?alt=media&token=hunter2": true, "https://127.0.0.1/a?api_key=hunter2": true, "https://127.0.0.1/a?Password=hunter2": true,
		"https://127.0.0.1/a?client_secret=hunter2": true, "https://127.0.0.1/a?size=2;sig=hunter2": true, "https://127.0.0.1/a?sig=hunter2%zz": true,
		"https://127.0.0.1/a#access_token=hunter2": true, "s3://me:hunter2/x@bucket/a": true, "s3://me:hunter2?@bucket/a": true,
		" https://me:hunter2@127.0.0.1/a": true, "zip::https://127.0.0.1/a?sig=hunter2": true,
	} {
		if err := Check(link); (err != nil) != refused || refused && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", link, err)
		}
	}
}

func TestRelativeLinksKeepTheDatasetsEscapedSlashes(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write([]byte(r.RequestURI)) }))
	defer server.Close()
	base := server.URL + "/refs%2Fpr"
	checkReads(t, base, []Location{{URL: base}}, []readCase{
		{link: "a b", want: "/refs%2Fpr/data/a%20b"},
		{link: "../../x", err: fs.ErrPermission},
	})
}
