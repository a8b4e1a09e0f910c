package blobstore_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/storetest"
)

type ref = blobstore.Reference

// refs is the plainest index.
type refs map[string]ref

func (m refs) Close() error { return nil }

func (m refs) Find(_ context.Context, key string) (ref, error) {
	if r, ok := m[key]; ok {
		return r, nil
	}
	return ref{}, gozarr.ErrNotFound
}

func (m refs) List(_ context.Context, dir string, shallow bool, visit func(blobstore.Entry) error) error {
	prefix, entries := strings.TrimPrefix(dir+"/", "/"), map[blobstore.Entry]bool{}
	for key, r := range m {
		rest, beneath := strings.CutPrefix(key, prefix)
		if folder, _, deeper := strings.Cut(rest, "/"); beneath && shallow && deeper {
			entries[blobstore.Entry{Key: prefix + folder, Dir: true}] = true
		} else if beneath {
			entries[blobstore.Entry{Key: key, Size: r.Length + int64(len(r.Data))}] = true
		}
	}
	for e := range entries {
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

func indexedStore(t testing.TB, base *blobstore.Store, index blobstore.Index) *blobstore.Store {
	s := blobstore.NewIndexed(base, index, blobstore.IndexOptions{Name: "refs.json", Adapter: "kerchunk:", LiteralPaths: true})
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// follow reads one reference, whole and by range, which must agree.
func follow(t *testing.T, base *blobstore.Store, r ref) (string, error) {
	t.Helper()
	s := indexedStore(t, base, refs{"k": r})
	whole, err := s.Get(t.Context(), "k", noLimit)
	first, rangeErr := readAt(t, s, "k", 0, 1)
	if (err == nil) != (rangeErr == nil) || err == nil && first != string(whole[:1]) {
		t.Errorf("%+v: whole, %q and %v; by range, %q and %v", r, whole, err, first, rangeErr)
	}
	return string(whole), err
}

func wantFollowed(t *testing.T, base *blobstore.Store, r ref, want string) {
	t.Helper()
	if got, err := follow(t, base, r); got != want || err != nil {
		t.Errorf("%+v: got %q, %v; want %q", r, got, err, want)
	}
}

func wantFailure(t *testing.T, base *blobstore.Store, r ref, kind error, text string) {
	t.Helper()
	_, err := follow(t, base, r)
	wantError(t, err, kind, text)
}

// bases puts some objects in each kind of store.
func bases(t *testing.T, objects map[string][]byte, opts ...blobstore.Option) map[string]*blobstore.Store {
	all := map[string]*blobstore.Store{"disk": open(t, t.TempDir(), append(opts, blobstore.WithoutSync())...), "memory": blobstore.NewMemory(opts...)}
	var members []string
	for key, data := range objects {
		must(t, all["disk"].Put(t.Context(), key, data))
		must(t, all["memory"].Put(t.Context(), key, data))
		members = append(members, key, string(data))
	}
	all["zip"] = mustOpenZip(t, makeZip(t, zip.Store, members...))
	all["HTTP"] = open(t, serve(t, site(objects, sendRanges))+"/data", opts...)
	return all
}

func TestIndexedContract(t *testing.T) {
	for name, refer := range map[string]func(own string, data []byte, offset int) ref{
		"inline": func(_ string, data []byte, _ int) ref { return ref{Data: data} },
		"key":    func(own string, data []byte, _ int) ref { return ref{Key: own, Length: int64(len(data))} },
		"whole":  func(own string, _ []byte, _ int) ref { return ref{URL: own, Length: -1} },
		"packed key": func(_ string, data []byte, offset int) ref {
			return ref{Key: "pack", Offset: int64(offset), Length: int64(len(data))}
		},
		"range": func(_ string, data []byte, offset int) ref {
			return ref{URL: "./pack", Offset: int64(offset), Length: int64(len(data))}
		},
	} {
		for _, base := range []string{"disk", "memory", "zip", "HTTP"} {
			t.Run(name+" on "+base, func(t *testing.T) {
				storetest.RunReads(t, func(t *testing.T, objects map[string][]byte) *blobstore.Store {
					index, targets := refs{}, map[string][]byte{}
					for key, data := range objects {
						index[key] = refer("own/"+key, data, len(targets["pack"]))
						targets["own/"+key], targets["pack"] = data, append(targets["pack"], data...)
					}
					return indexedStore(t, bases(t, targets)[base], index)
				})
			})
		}
	}
}

// session is the plainest writable index.
type session struct {
	sync.Mutex
	refs
}

func (s *session) Find(ctx context.Context, key string) (ref, error) {
	s.Lock()
	defer s.Unlock()
	return s.refs.Find(ctx, key)
}

func (s *session) List(ctx context.Context, dir string, shallow bool, visit func(blobstore.Entry) error) error {
	s.Lock()
	frozen := maps.Clone(s.refs)
	s.Unlock()
	return frozen.List(ctx, dir, shallow, visit)
}

func (s *session) edit(change func()) error {
	s.Lock()
	defer s.Unlock()
	change()
	return nil
}

func (s *session) Set(_ context.Context, key string, data []byte) error {
	return s.edit(func() { s.refs[key] = ref{Data: bytes.Clone(data)} })
}

func (s *session) Delete(_ context.Context, key string) error {
	return s.edit(func() { delete(s.refs, key) })
}

func (s *session) DeleteAll(_ context.Context, dir string) error {
	return s.edit(func() {
		maps.DeleteFunc(s.refs, func(key string, _ ref) bool { return dir == "" || strings.HasPrefix(key, dir+"/") })
	})
}

func TestWritableIndexContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() *blobstore.Store {
		s := indexedStore(t, blobstore.NewMemory(), &session{refs: refs{}})
		return func() *blobstore.Store { return s }
	})
	for _, s := range []*blobstore.Store{
		indexedStore(t, blobstore.NewMemory(), refs{}),
		indexedStore(t, blobstore.NewMemory(blobstore.WithReadOnly()), &session{refs: refs{}}),
	} {
		wantError(t, s.Put(t.Context(), "k", nil), gozarr.ErrReadOnly, "")
		wantError(t, s.DeleteAll(t.Context(), ""), gozarr.ErrReadOnly, "")
	}
}

func TestABadTargetIsNeverAMissingKey(t *testing.T) {
	for _, base := range bases(t, map[string][]byte{"a.nc": []byte("0123456789"), "b/c": {1}}) {
		for _, r := range []ref{
			{URL: "gone.nc", Length: 2}, {URL: "gone.nc", Length: -1}, {Key: "gone.nc", Length: 2}, {URL: "a.nc/gone.nc", Length: 2},
		} {
			wantFailure(t, base, r, gozarr.ErrCorrupt, `gone.nc": corrupt: it is missing`)
		}
		for _, r := range []ref{
			{URL: "a.nc", Offset: 5, Length: 6}, {URL: "a.nc", Offset: 50, Length: 6}, {Key: "a.nc", Length: 11},
			{URL: "a.nc", Length: 1 << 50}, {Key: "a.nc", Length: 1 << 50},
		} {
			wantFailure(t, base, r, gozarr.ErrCorrupt, "has 10 bytes, too few")
		}
		for _, r := range []ref{
			{URL: "a.nc", Offset: -1, Length: 1}, {URL: "a.nc", Length: -2}, {URL: "a.nc", Offset: math.MaxInt64, Length: 2}, {Key: "../a.nc", Length: 1},
		} {
			wantFailure(t, base, r, gozarr.ErrCorrupt, "the reference is to")
		}
		_, err := indexedStore(t, base, refs{"k": {URL: "a.nc", Length: 1 << 50}}).Get(t.Context(), "k", 100)
		wantError(t, err, gozarr.ErrTooLarge, "")
		wantFollowed(t, base, ref{URL: "a.nc", Offset: 7, Length: -1}, "789")
	}

	denying := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	wantFailure(t, open(t, denying), ref{URL: "a.nc", Length: 2}, fs.ErrPermission, "a.nc")
	wantFailure(t, open(t, denying, blobstore.WithForbiddenAsMissing()), ref{URL: "a.nc", Length: 2}, gozarr.ErrCorrupt, "missing or forbidden")
}

// lostManifest is an index whose own file is gone.
type lostManifest struct {
	refs
	base *blobstore.Store
}

func (m lostManifest) Find(ctx context.Context, _ string) (ref, error) {
	_, err := m.base.Get(ctx, "manifests/1", noLimit)
	return ref{}, err
}

func (m lostManifest) List(ctx context.Context, _ string, _ bool, _ func(blobstore.Entry) error) error {
	_, err := m.Find(ctx, "")
	return err
}

func TestALostManifestIsNeverAMissingKey(t *testing.T) {
	for _, base := range bases(t, map[string][]byte{"manifests": {1}}) {
		s := indexedStore(t, base, lostManifest{base: base})
		_, statErr := s.Stat(t.Context(), "k")
		_, rangeErr := readAt(t, s, "k", 0, 1)
		var listErr error
		for _, listErr = range s.List(t.Context(), "") {
			break
		}
		for _, err := range []error{get(t, s, "k"), statErr, rangeErr, listErr} {
			if wantError(t, err, gozarr.ErrCorrupt, "manifests/1"); errors.Is(err, blobstore.ErrNotFolder) {
				t.Errorf("%v passes for an absent document", err)
			}
		}
	}
}

func TestATargetThatCannotShowItsVersion(t *testing.T) {
	mute := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader("0123456789"))
	})))
	wantFailure(t, mute, ref{URL: "a.nc", Length: 3, ETag: "abc"}, gozarr.ErrUnsupported, "ETag")
	wantFailure(t, mute, ref{URL: "a.nc", Length: 3, Modified: time.Now()}, gozarr.ErrUnsupported, "last modified")

	dir := t.TempDir()
	writeFile(t, dir+"/a.nc", "0123456789")
	must(t, os.Chtimes(dir+"/a.nc", time.Time{}, time.Unix(1000, 500_000_000)))
	disk := open(t, dir)
	wantFailure(t, disk, ref{URL: "a.nc", Length: 3, ETag: "9b2cf535f27731c974343645a3985328-2"}, gozarr.ErrUnsupported, "ETag")
	wantFollowed(t, disk, ref{URL: "a.nc", Length: 3, ETag: "1f-3ba26b20-a"}, "012") // 1,000,500,000 µs and 10 bytes
	wantFailure(t, disk, ref{URL: "a.nc", Length: 3, ETag: "1f-3ba26b21-a"}, gozarr.ErrCorrupt, "ETag")
	wantFollowed(t, disk, ref{URL: "a.nc", Length: 3, Modified: time.Unix(1000, 0)}, "012")
	wantFailure(t, disk, ref{URL: "a.nc", Length: 3, Modified: time.Unix(999, 0)}, gozarr.ErrCorrupt, "it has changed")
}

func TestTheVersionOfAReference(t *testing.T) {
	for _, base := range []*blobstore.Store{open(t, t.TempDir()), blobstore.NewMemory()} {
		must(t, base.Put(t.Context(), "a", []byte("0123456789")))
		s := indexedStore(t, base, refs{"native": {Key: "a", Length: 4}, "virtual": {URL: "a", Length: 4}, "other": {URL: "a", Offset: 4, Length: 4}})
		read := func(key string, known blobstore.Info) (blobstore.Info, error) {
			o, err := s.Snapshot(t.Context(), key, known)
			if err != nil {
				return known, err
			}
			defer o.Close()
			if err := o.ReadAt(t.Context(), make([]byte, 2), -2); err != nil {
				return known, err
			}
			return o.Info(t.Context())
		}
		for _, key := range []string{"native", "virtual"} {
			before := s.Stats().Requests
			stat, err := s.Stat(t.Context(), key)
			must(t, err)
			known, err := read(key, blobstore.Info{})
			must(t, err)
			again, err := read(key, known)
			if must(t, err); known.Version == "" && runtime.GOOS != "windows" || again != known || stat.Size != 4 || s.Stats().Requests != before+2 {
				t.Errorf("%s: %v, then %v and %v, in %d requests", key, stat, known, again, s.Stats().Requests-before)
			}
		}
		if known, _ := read("virtual", blobstore.Info{}); known.Version != "" {
			_, err := read("other", known)
			wantError(t, err, gozarr.ErrConflict, "")
			must(t, base.Put(t.Context(), "a", []byte("9876543210")))
			_, err = read("virtual", known)
			wantError(t, err, gozarr.ErrConflict, "")
		}
	}
}

func TestAnIndexedStoreHasItsOwnRoot(t *testing.T) {
	base := blobstore.NewMemory()
	must(t, base.Put(t.Context(), "d/x", []byte("stored")))
	s := indexedStore(t, base.Sub("d"), refs{"a b/k": {URL: "x", Length: -1}})
	parent, name := s.Sub("a b").Parent()
	wantObject(t, parent, "a b/k", "stored")
	if above, _ := parent.Parent(); above != nil || name != "a b" {
		t.Errorf("%q has the grandparent %v", name, above)
	}
	if got, want := s.Sub("a b").URL(), base.URL()+"/d/refs.json|kerchunk:a%20b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantObject(t, s.Sub("a b").Base(), "x", "stored")
	must(t, s.Close())
	wantError(t, get(t, s, "a b/k"), fs.ErrClosed, "")
	wantObject(t, base, "d/x", "stored")
}

func BenchmarkReferencesIntoOneFile(b *testing.B) {
	dir := b.TempDir()
	writeFile(b, dir+"/a.nc", strings.Repeat("x", 8192))
	s, buffer := indexedStore(b, open(b, dir), refs{"k": {URL: "a.nc", Offset: 100, Length: 4096}}), make([]byte, 4096)
	b.ReportAllocs()
	for b.Loop() {
		_, err := s.GetInto(b.Context(), "k", noLimit, func(int) []byte { return buffer })
		must(b, err)
	}
}
