package blobstore_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/storetest"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

const methodBzip2 = 12

// makeZip takes names and contents in turn.
func makeZip(t testing.TB, method uint16, members ...string) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	w.RegisterCompressor(methodBzip2, func(w io.Writer) (io.WriteCloser, error) { return bzip2.NewWriter(w, nil) })
	for i := 0; i < len(members); i += 2 {
		member, err := w.CreateHeader(&zip.FileHeader{Name: members[i], Method: method})
		must(t, err)
		_, err = io.WriteString(member, members[i+1])
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}

func openZip(t testing.TB, archive []byte) (*blobstore.Store, error) {
	holder := faultstore.New(true).Open(nil, blobstore.WithMaxRequests(1)) // so that no range is read in parts
	must(t, holder.Put(t.Context(), "a.zip", archive))
	return blobstore.OpenZip(t.Context(), holder, "a.zip")
}

func mustOpenZip(t *testing.T, archive []byte) *blobstore.Store {
	s, err := openZip(t, archive)
	must(t, err)
	return s
}

func TestZipContract(t *testing.T) {
	for _, method := range []uint16{zip.Store, zip.Deflate, methodBzip2, zstd.ZipMethodWinZip} {
		t.Run(fmt.Sprint("method ", method), func(t *testing.T) {
			t.Parallel()
			storetest.RunReads(t, func(t *testing.T, objects map[string][]byte) *blobstore.Store {
				members := []string{"parent/", "", "parent/t/", "", "__MACOSX/parent/._t", "fork", ".DS_Store", ""}
				for key, data := range objects {
					members = append(members, "parent/"+key, string(data))
				}
				return mustOpenZip(t, makeZip(t, method, members...))
			})
		})
	}
	t.Run("created", func(t *testing.T) {
		storetest.RunReads(t, func(t *testing.T, objects map[string][]byte) *blobstore.Store {
			path := filepath.Join(t.TempDir(), "new", "a.zip", "in", "side")
			s, err := blobstore.CreateZip(t.Context(), path)
			must(t, err)
			for key, data := range objects {
				must(t, s.Put(t.Context(), key, data))
			}
			must(t, s.Close())
			return open(t, s.URL())
		})
	})
}

func TestZipNames(t *testing.T) {
	archive := makeZip(t, zip.Deflate, "twice", "first", "twice", "last", "./dot", "", "/rooted", "", `back\slash`, "", "caf\x82", "", "../out", "", "a/../../out", "")
	s := mustOpenZip(t, append([]byte("#!/bin/sh\na self-extractor's stub\n"), archive...))
	wantKeys(t, s, "back/slash", "café", "dot", "rooted", "twice")
	wantObject(t, s, "twice", "last")
	wantError(t, s.Put(t.Context(), "k", nil), gozarr.ErrReadOnly, "")
	wantKeys(t, mustOpenZip(t, makeZip(t, zip.Store)))
}

func TestZipWithAParentFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "no-extension")
	writeFile(t, path, string(makeZip(t, zip.Store, "p/.zgroup", "root", "p/a/.zarray", "a")))
	for _, inside := range []string{"/a", "/p/a", "/a/.zarray", "/p/a/"} {
		wantObject(t, open(t, path+inside), ".zarray", "a")
		wantKeys(t, open(t, path+inside), ".zarray")
	}
	wantObject(t, open(t, path), ".zgroup", "root")
	wantObject(t, open(t, path+"/p"), ".zgroup", "root")

	// A child has its parent's name, and its missing chunk c/0 must not be taken from the sibling c.
	s := mustOpenZip(t, makeZip(t, zip.Store, "p/zarr.json", "root", "p/p/zarr.json", "child", "p/c/0", "sibling"))
	wantObject(t, s, "p/zarr.json", "child")
	wantObject(t, s, "p/p/zarr.json", "child")
	wantError(t, get(t, s, "p/c/0"), gozarr.ErrNotFound, "")
}

func TestZipRequests(t *testing.T) {
	t.Parallel()
	shard := strings.Repeat("0123456789", 1000)
	members := []string{"shard", shard, "chunk", shard}
	small := mustOpenZip(t, makeZip(t, zip.Deflate, members...))
	for i := range 1 << 16 { // enough to need zip64
		members = append(members, fmt.Sprint("c/", i), "")
	}
	large := mustOpenZip(t, makeZip(t, zip.Store, members...))
	wantObject(t, large, "c/65535", "")
	for _, c := range []struct {
		s               *blobstore.Store
		opening, ranges int64
	}{{small, 1, 1}, {large, 2, 1 + 3}} {
		opening := c.s.Stats().Reads
		wantObject(t, c.s, "chunk", shard)
		whole := c.s.Stats().Reads - opening
		for _, off := range []int64{-3, 7, 507} {
			if got, err := readAt(t, c.s, "shard", off, 3); got != "789" || err != nil {
				t.Errorf("at %d: %q, %v", off, got, err)
			}
		}
		if ranges := c.s.Stats().Reads - opening - whole; opening != c.opening || whole != 1 || ranges != c.ranges {
			t.Errorf("%d reads to open, %d for a member, %d for three ranges", opening, whole, ranges)
		}
	}
}

func TestDamagedZips(t *testing.T) {
	content := strings.Repeat("some content ", 20)
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		good := makeZip(t, method, "k", content)
		directory := bytes.Index(good, []byte("PK\x01\x02"))
		for _, c := range []struct {
			at   int
			flip byte
			kind error
		}{
			{0, 1, gozarr.ErrCorrupt},                   // the local header's signature
			{27, 0x40, gozarr.ErrCorrupt},               // its name's length
			{36, 1, gozarr.ErrCorrupt},                  // the data
			{directory + 8, 1, gozarr.ErrUnsupported},   // the flag for encryption
			{directory + 10, 64, gozarr.ErrUnsupported}, // the method
			{directory + 16, 1, gozarr.ErrCorrupt},      // the CRC
			{directory + 23, 64, gozarr.ErrCorrupt},     // the packed size
			{directory + 24, 4, gozarr.ErrCorrupt},      // the size
			{directory + 27, 64, gozarr.ErrCorrupt},
			{directory + 45, 64, gozarr.ErrCorrupt}, // the offset
		} {
			bad := bytes.Clone(good)
			bad[c.at] ^= c.flip
			wantError(t, get(t, mustOpenZip(t, bad), "k"), c.kind, "zip")
		}
		for _, n := range []int{0, 3, len(good) - 5} {
			_, err := openZip(t, good[:n])
			wantError(t, err, gozarr.ErrCorrupt, "not a zip")
		}
	}
}

func TestZipPassesOnItsStoresFailures(t *testing.T) {
	var failure error
	holder := faultstore.New(true).Open(func(faultstore.Op) error { return failure })
	must(t, holder.Put(t.Context(), "a.zip", makeZip(t, zip.Deflate, "k", "v")))
	s, err := blobstore.OpenZip(t.Context(), holder, "a.zip")
	must(t, err)
	failure = fs.ErrPermission
	wantError(t, get(t, s, "k"), fs.ErrPermission, "")
	failure = nil
	must(t, holder.Delete(t.Context(), "a.zip"))
	wantError(t, get(t, s, "k"), gozarr.ErrConflict, "changed")
}

func TestCreateZipPublishesWholeOrNotAtAll(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	path := filepath.Join(dir, "a.zip")
	create := func(content string, opts ...blobstore.Option) *blobstore.Store {
		s, err := blobstore.CreateZip(ctx, path, opts...)
		must(t, err)
		must(t, s.Put(ctx, "k", []byte(content)))
		return s
	}
	must(t, create("dropped").Discard())
	wantFiles(t, dir)

	winner, loser := create("first"), create("second")
	if exists(path) {
		t.Error("the archive shows before Close")
	}
	must(t, winner.Close())
	err := loser.Close()
	wantError(t, err, gozarr.ErrExists, "remain in ")
	_, kept, _ := strings.Cut(err.Error(), "remain in ")
	wantObject(t, open(t, kept), "k", "second")
	must(t, os.RemoveAll(kept))

	_, err = blobstore.CreateZip(ctx, path)
	wantError(t, err, gozarr.ErrExists, "a.zip")
	_, err = blobstore.CreateZip(ctx, dir, blobstore.WithOverwrite())
	wantError(t, err, blobstore.ErrObstructed, "folder")
	must(t, create("third", blobstore.WithOverwrite()).Close())
	wantObject(t, open(t, path), "k", "third")
	wantFiles(t, dir, "a.zip")
}

func TestZarrPythonReadsOurZip(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "a.zip")
	s, err := blobstore.CreateZip(t.Context(), path)
	must(t, err)
	must(t, s.Put(t.Context(), "é/.zarray", []byte(`{"zarr_format":2,"shape":[3],"chunks":[3],"dtype":"|u1","compressor":null,"filters":null,"fill_value":0,"order":"C"}`)))
	must(t, s.Put(t.Context(), "é/0", []byte{4, 5, 6}))
	must(t, s.Close())
	if got := strings.TrimSpace(string(peertest.Zarr(t, "testdata/zarr_zip.py", path, "é"))); got != "[4, 5, 6]" {
		t.Errorf("zarr-python read %s", got)
	}
}

func FuzzZip(f *testing.F) {
	for _, method := range []uint16{zip.Store, zip.Deflate, methodBzip2, zstd.ZipMethodWinZip} {
		f.Add(makeZip(f, method, "p/", "", "p/zarr.json", "{}", "p/c/0", strings.Repeat("ab", 40)))
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		s, err := openZip(t, archive)
		if err != nil {
			return
		}
		for e, err := range s.List(t.Context(), "") {
			must(t, err)
			data, err := s.Get(t.Context(), e.Key, 1<<20)
			if err != nil || len(data) < 2 {
				continue
			}
			if part, err := readAt(t, s, e.Key, 1, len(data)-1); err != nil || part != string(data[1:]) {
				t.Errorf("%q: a range disagrees with the whole: %v", e.Key, err)
			}
		}
	})
}

func TestCreateZipKeepsTheOldArchiveIfItsObjectsVanish(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.zip")
	writeFile(t, path, string(makeZip(t, zip.Store, "k", "old")))
	s, err := blobstore.CreateZip(t.Context(), path, blobstore.WithOverwrite())
	must(t, err)
	must(t, s.Put(t.Context(), "k", []byte("new")))
	staging, err := filepath.Glob(filepath.Join(dir, ".gozarr-zip-*"))
	must(t, err)
	must(t, os.RemoveAll(staging[0]))
	wantError(t, s.Close(), nil, "vanished")
	wantObject(t, open(t, path), "k", "old")
}
