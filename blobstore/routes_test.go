package blobstore_test

import (
	"archive/zip"
	"cmp"
	"context"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

var allow = blobstore.WithAllowedRefs

func whole(location string) ref { return ref{URL: location, Length: -1} }

func realTempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return filepath.ToSlash(dir)
}

// A recorder is a web server that keeps what it was asked. It sends each path's own name, unless
// the query has an address to redirect to.
type recorder struct {
	url      string
	mu       sync.Mutex
	requests []string
}

func newRecorder(t *testing.T) *recorder {
	rec := &recorder{}
	rec.url = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		rec.mu.Lock()
		rec.requests = append(rec.requests, strings.Join(strings.Fields(r.RequestURI+" "+user+" "+r.Header.Get("X-Key")+" "+r.Referer()), " "))
		rec.mu.Unlock()
		if _, to, ok := strings.Cut(r.URL.RawQuery, "to="); ok {
			w.Header().Set("Location", cmp.Or(to, r.RequestURI))
			w.WriteHeader(http.StatusFound)
			return
		}
		sendRanges(w, r, []byte(r.URL.Path))
	}))
	return rec
}

// want checks the requests since the last call, without repeats.
func (rec *recorder) want(t *testing.T, want ...string) {
	t.Helper()
	rec.mu.Lock()
	defer rec.mu.Unlock()
	slices.Sort(rec.requests)
	if got := slices.Compact(rec.requests); !slices.Equal(got, want) {
		t.Errorf("the server got %q, want %q", got, want)
	}
	rec.requests = nil
}

func TestReferencesToLocalFiles(t *testing.T) {
	dir := realTempDir(t)
	for _, name := range []string{"set/a.nc", "set/b %20#?.nc", "set-2/a.nc", "other/a.nc", "other/deep/a.nc", "mirror/a.nc"} {
		writeFile(t, dir+"/"+name, name)
	}
	symlink(t, "a.nc", dir+"/set/inner")
	symlink(t, "../other/a.nc", dir+"/set/outer")
	symlink(t, "../other", dir+"/set/folder")
	symlink(t, "set", dir+"/alias")

	own := open(t, dir+"/set")
	for _, location := range []string{"a.nc", "./x/../a.nc", "../set/a.nc", "inner", dir + "/set/a.nc", "file://" + dir + "/set/a.nc", dir + "/alias/a.nc"} {
		wantFollowed(t, own, whole(location), "set/a.nc")
	}
	wantFollowed(t, own, whole("file://"+dir+"/set/b %20#?.nc"), "set/b %20#?.nc")
	wantFailure(t, own, whole("../set-2/a.nc"), fs.ErrPermission, "prefix "+dir+"/set-2/")
	wantFailure(t, own, whole("."), gozarr.ErrCorrupt, "names no file")
	for _, location := range []string{"../other/a.nc", dir + "/other/a.nc", dir + "/set/../other/a.nc", "file:" + dir + "/other/a.nc", "outer", "folder/a.nc"} {
		wantFailure(t, own, whole(location), fs.ErrPermission, "prefix "+dir+"/other/")
		wantFailure(t, open(t, dir+"/set", allow(dir+"/oth", ""), allow(dir+"/other/deep", "")), whole(location), fs.ErrPermission, "")
		for _, prefix := range []string{dir + "/other", dir + "/other/", "file://" + dir + "/other/", dir + "/other/a.nc", dir} {
			wantFollowed(t, open(t, dir+"/set", allow(prefix, "")), whole(location), "other/a.nc")
		}
	}
	wantFailure(t, open(t, dir+"/set", allow(dir+"/other", "")), whole("../other/deep"), gozarr.ErrCorrupt, "a folder")
	if _, err := os.Stat("/dev/zero"); err == nil {
		wantFailure(t, open(t, dir+"/set", allow("/dev", "")), ref{URL: "/dev/zero", Length: 4}, gozarr.ErrCorrupt, "not a regular file")
	}

	// The longest prefix applies, and the user's before the set's own.
	mapped := open(t, dir+"/set", allow("/was/", dir+"/other"), allow("/was/deep", dir+"/mirror"), allow(dir+"/set/", dir+"/mirror"), allow("/one.nc", dir+"/other/a.nc"))
	for location, want := range map[string]string{"/was/a.nc": "other/a.nc", "/was/deep/a.nc": "mirror/a.nc", "a.nc": "mirror/a.nc", "/one.nc": "other/a.nc"} {
		wantFollowed(t, mapped, whole(location), want)
	}

	// A link that takes the place of a file that has been read is seen too.
	s := indexedStore(t, own, refs{"k": whole("a.nc")})
	wantObject(t, s, "k", "set/a.nc")
	must(t, os.Remove(dir+"/set/a.nc"))
	symlink(t, "../other/a.nc", dir+"/set/a.nc")
	wantError(t, get(t, s, "k"), fs.ErrPermission, "symbolic link")

	for _, base := range []*blobstore.Store{open(t, newRecorder(t).url), blobstore.NewMemory(), mustOpenZip(t, makeZip(t, zip.Store, "x", "y"))} {
		wantFailure(t, base, whole(dir+"/other/a.nc"), fs.ErrPermission, "")
		wantFailure(t, base, whole("file://"+dir+"/other/a.nc"), fs.ErrPermission, "")
	}
}

// withKey is a client that adds a secret to every request.
type withKey struct{}

func (withKey) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("X-Key", "key")
	return http.DefaultTransport.RoundTrip(r)
}

func TestReferencesToWebServers(t *testing.T) {
	home, other := newRecorder(t), newRecorder(t)
	openSet := func(opts ...blobstore.Option) *blobstore.Store {
		return open(t, strings.Replace(home.url, "//", "//me:pw@", 1)+"/set?token=t", append(opts, blobstore.WithHTTPClient(&http.Client{Transport: withKey{}}))...)
	}
	strict, lenient := openSet(), openSet(allow(other.url+"/data", ""), allow(home.url+"/near/", ""))

	for _, location := range []string{other.url + "/data/a", home.url + "/set2/a", home.url + "/a", "../a"} {
		wantFailure(t, strict, whole(location), fs.ErrPermission, "not beneath an allowed prefix")
	}
	wantFailure(t, lenient, whole(other.url+"/database/a?sig=SECRET"), fs.ErrPermission, `/database/a": permission denied`)
	for _, path := range []string{"/data/../a", "/data/%2e%2e/a", "/data/%252E%252e/a", `/data/..\a`, "/data/..;/a", "/data/..%2fa"} {
		wantFailure(t, lenient, whole(other.url+path), gozarr.ErrInvalid, "segment")
	}
	wantFailure(t, lenient, whole(strings.Replace(other.url, "//", "//a:b@", 1)+"/data/a"), gozarr.ErrInvalid, "password")
	home.want(t)
	other.want(t)

	wantFollowed(t, strict, whole("a b+%41#?"), "/set/a b+%41#?")
	wantFollowed(t, strict, whole(home.url+"/set/b?sig=own"), "/set/b")
	wantFollowed(t, lenient, whole("../near/c"), "/near/c")
	home.want(t, "/near/c?token=t me key", "/set/a%20b%2B%2541%23%3F?token=t me key", "/set/b?sig=own me key")

	// The path and the query are sent as they were signed, and none of the set's own secrets.
	wantFollowed(t, lenient, whole(other.url+"/data/a%2Fb+c%7e?sig=x%2By&n=1#part"), "/data/a/b+c~")
	wantFollowed(t, lenient, whole(other.url+"/data/50% off"), "/data/50% off")
	other.want(t, "/data/50%25%20off", "/data/a%2Fb+c%7e?sig=x%2By&n=1")

	wantFollowed(t, strict, whole(home.url+"/set/a?to=b"), "/set/b")
	wantFailure(t, strict, whole(home.url+"/set/a?to=/private/b"), fs.ErrPermission, "prefix "+home.url+"/private/")
	if got := suggestion(t, strict, home.url+"/set/a?to="+other.url+"/data/b"); got != other.url+"/" {
		t.Errorf("a redirect to another host suggests %s", got)
	}
	wantFailure(t, lenient, whole(other.url+"/data/a?to=file:///a"), fs.ErrPermission, "other than a plain HTTP")
	wantFailure(t, lenient, whole(home.url+"/set/a?to="), nil, "redirect")
	wantFollowed(t, lenient, whole(home.url+"/set/a?to="+other.url+"/data/b"), "/data/b")
	other.want(t, "/data/a?to=file:///a", "/data/b")

	mirrored := openSet(allow("s3://bucket/", strings.Replace(other.url, "//", "//you:pw@", 1)+"/m%2Fn?pass=p"))
	wantFollowed(t, mirrored, whole("s3://bucket/a?endpoint=x"), "/m/n/a?endpoint=x")
	other.want(t, "/m%2Fn/a%3Fendpoint=x?pass=p you")
}

type namedBucket struct {
	blobstore.Driver
	url string
}

func (b namedBucket) Traits() blobstore.Traits { return blobstore.Traits{URL: b.url} }

// anyBucket serves some schemes from one store in memory, and keeps the URLs that it was opened by.
func anyBucket(t *testing.T, opened *[]string, keys ...string) (opts []blobstore.Option) {
	driver := blobstore.NewMemoryDriver()
	for _, key := range keys {
		must(t, blobstore.New(driver).Put(t.Context(), key, []byte(key)))
	}
	for _, scheme := range []string{"s3", "gs", "azblob"} {
		opts = append(opts, blobstore.WithProvider(blobstore.Provider{Scheme: scheme, Open: func(_ context.Context, u *url.URL, _ blobstore.Settings) (blobstore.Driver, error) {
			*opened = append(*opened, u.String())
			return namedBucket{driver, u.Scheme + "://" + u.Host}, nil
		}}))
	}
	return opts
}

func TestReferencesIntoBuckets(t *testing.T) {
	const account = "abfs://b@acct.dfs.core.windows.net"
	for _, c := range []struct{ prefix, source, location, key, opens string }{
		{"s3://b", "", "s3://b/d/a.nc", "d/a.nc", "s3://b"},
		{"s3://b/d/", "", "s3a://b/d/a %41#?x=1", "d/a %41#?x=1", "s3://b"},
		{"s3://b/d?anonymous=true", "", "s3://b/d/a.nc", "d/a.nc", "s3://b?anonymous=true"},
		{"s3://b/", "gs://c/d?anonymous=true", "s3://b/a.nc", "d/a.nc", "gs://c?anonymous=true"},
		{"s3://b/d/a.zip", "", "s3://b/d/a.zip", "d/a.zip", "s3://b"},
		{"s3://b/50%25/", "", "s3://b/50%/a", "50%/a", "s3://b"},
		{"s3://b/50%/", "", "s3://b/50%/a", "50%/a", "s3://b"},
		{"gs://b/", "", "gcs://b/d/a.nc", "d/a.nc", "gs://b"},
		{"az://b/", "", "abfs://b/d/a.nc", "d/a.nc", "azblob://b"},
		{account, "", account + "/d/a.nc", "d/a.nc", "azblob://b?storage_account=acct"},
		{"https://host.invalid/", "s3://b", "https://host.invalid/d/a.nc?endpoint=x", "d/a.nc", "s3://b"},
		{"s3://b/", "", "s3://b2/d/a.nc", "", ""},
		{"s3://b/", "", "s3://b:9000/d/a.nc", "", ""},
		{"s3://b/", "", "s3://me:pw@b/d/a.nc", "", ""},
		{"s3://b/", "", "s3://b?endpoint=x/d/a.nc", "", ""},
		{"s3://b/e/", "", "s3://b/e/../d/a.nc", "", ""},
		{"az://b/", "", account + "/d/a.nc", "", ""},
		{"s3://b/", "", "simplecache::s3://b/d/a.nc", "", ""},
	} {
		var opened []string
		base := open(t, t.TempDir(), append(anyBucket(t, &opened, "d/a.nc", "d/a %41#?x=1", "d/a.zip", "50%/a"), allow(c.prefix, c.source))...)
		got, err := follow(t, base, whole(c.location))
		if got != c.key || (err == nil) != (c.key != "") || strings.Join(opened, " ") != c.opens {
			t.Errorf("%+v: got %q, %v, from %q", c, got, err, opened)
		}
	}

	// Icechunk's locations are URLs.
	var opened []string
	base := blobstore.NewMemory(append(anyBucket(t, &opened, "d/a b#", "e/x"), allow("s3://b/d", ""), allow("s3://b/e", ""))...)
	s := blobstore.NewIndexed(base, refs{"a": whole("s3://b/d/a%20b%23"), "x": whole("s3://b/e/x"), "query": whole("s3://b/e/x?region=r")}, blobstore.IndexOptions{})
	defer s.Close()
	wantObject(t, s, "a", "d/a b#")
	wantObject(t, s, "x", "e/x")
	if wantError(t, get(t, s, "query"), gozarr.ErrInvalid, "query"); len(opened) != 1 {
		t.Errorf("one bucket was opened as %q", opened)
	}
}

func TestALocalSetWithRemoteTargets(t *testing.T) {
	server, dir := newRecorder(t), t.TempDir()
	must(t, os.WriteFile(dir+"/a.zip", makeZip(t, zip.Deflate, "d/a", "/d/a", "e", ""), 0o666))
	for option, remote := range map[*blobstore.Option]bool{
		new(allow("s3://b/", server.url)):                                  true,
		new(blobstore.WithAllowedRefsFrom("s3://b/", open(t, server.url))): true,
		new(allow("s3://b/", dir+"/a.zip|zip:")):                           false,
	} {
		s := indexedStore(t, open(t, dir, *option), refs{"k": {URL: "s3://b/d/a", Offset: 1, Length: 3}})
		wantObject(t, s, "k", "d/a")
		if stats := s.Stats(); s.Remote() != remote || s.Cost("k").Waits != remote || remote && (stats.Requests != 1 || stats.BytesRead != 3) {
			t.Errorf("remote is %v, with %+v and %+v", s.Remote(), s.Cost("k"), stats)
		}
	}
	for _, option := range []blobstore.Option{allow("", ""), allow("s3://", ""), allow("s3://b/..", ""), allow("s3://b", "s3://%"), blobstore.WithAllowedRefsFrom("s3://b", nil)} {
		_, err := blobstore.Open(t.Context(), dir, option)
		wantError(t, err, gozarr.ErrInvalid, "allowed prefix")
	}
}
