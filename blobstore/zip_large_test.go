package blobstore_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

const (
	// largeMember is just over the size up to which a member is kept decompressed.
	largeMember = 65 << 20
	// packedPerRequest is how much of a compressed member one request fetches.
	packedPerRequest = 4 << 20
	largePage        = 64 << 10
)

// largeContent is mostly zeros, which are quick to compress. Each page starts with noise.
func largeContent(noisePerPage int) []byte {
	content, noise := make([]byte, largeMember), rand.NewChaCha8([32]byte{})
	for off := 0; off < len(content); off += largePage {
		_, _ = noise.Read(content[off:][:noisePerPage])
	}
	return content
}

// A packedMember is compressed once, and can then be put in an archive under many names.
type packedMember struct {
	header zip.FileHeader
	packed []byte
}

func pack(t *testing.T, method uint16, content []byte) packedMember {
	var packed bytes.Buffer
	var w io.WriteCloser
	var err error
	switch method {
	case zip.Deflate:
		w, err = flate.NewWriter(&packed, flate.BestSpeed)
	case methodBzip2:
		w, err = bzip2.NewWriter(&packed, &bzip2.WriterConfig{Level: bzip2.BestSpeed})
	default:
		w, err = zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	must(t, err)
	_, err = w.Write(content)
	must(t, err)
	must(t, w.Close())
	return packedMember{packed: packed.Bytes(), header: zip.FileHeader{
		Method: method, CRC32: crc32.ChecksumIEEE(content), UncompressedSize64: uint64(len(content)), CompressedSize64: uint64(packed.Len()),
	}}
}

func zipOf(t *testing.T, members map[string]packedMember) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for name, m := range members {
		m.header.Name = name
		member, err := w.CreateRaw(&m.header)
		must(t, err)
		_, err = member.Write(m.packed)
		must(t, err)
	}
	must(t, w.Close())
	return out.Bytes()
}

// wantPasses fails if work reads more than it takes to decompress a member that many times.
func wantPasses(t *testing.T, s *blobstore.Store, m packedMember, passes int, work func()) {
	t.Helper()
	const headerAllowance = 256 // bytes
	before := s.Stats()
	work()
	reads, bytesRead := int(s.Stats().Reads-before.Reads), int(s.Stats().BytesRead-before.BytesRead)
	maxReads := passes * (len(m.packed)/packedPerRequest + 1)
	if maxBytes := passes * (len(m.packed) + headerAllowance); reads > maxReads || bytesRead > maxBytes {
		t.Errorf("%d reads of %d bytes, want at most %d of %d", reads, bytesRead, maxReads, maxBytes)
	}
}

// readRange reads with a snapshot and a context that both end with the read.
func readRange(ctx context.Context, s *blobstore.Store, key string, p []byte, off int) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	snapshot, err := s.Snapshot(ctx, key, blobstore.Info{})
	if err != nil {
		return err
	}
	defer snapshot.Close()
	return snapshot.ReadAt(ctx, p, int64(off))
}

// scan reads every other page of a member, from some offset to its last byte.
func scan(t *testing.T, s *blobstore.Store, key string, content []byte, from int) {
	page := make([]byte, largePage)
	for off := from + largePage; off < len(content); off += 2 * largePage {
		if err := readRange(t.Context(), s, key, page, off); err != nil || !bytes.Equal(page, content[off:][:largePage]) {
			t.Errorf("%s at %d: wrong bytes, or %v", key, off, err)
			return
		}
	}
}

func TestAscendingReadsDecompressALargeMemberOnce(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		method       uint16
		noisePerPage int
	}{
		{zip.Deflate, 5000}, // enough to need a second request
		{zstd.ZipMethodWinZip, 5000},
		{methodBzip2, 8},
	} {
		t.Run(fmt.Sprint("method ", c.method), func(t *testing.T) {
			content := largeContent(c.noisePerPage)
			m := pack(t, c.method, content)
			s := mustOpenZip(t, zipOf(t, map[string]packedMember{"a": m, "b": m}))
			wantPasses(t, s, m, 1, func() { scan(t, s, "a", content, 0) })
			wantPasses(t, s, m, 3, func() {
				var readers sync.WaitGroup
				readers.Go(func() { scan(t, s, "a", content, 0) })
				readers.Go(func() { scan(t, s, "a", content, 32<<20) })
				readers.Go(func() { scan(t, s, "b", content, 0) })
				readers.Wait()
			})
		})
	}
}

func TestDamageInALargeMemberShowsAtItsEnd(t *testing.T) {
	t.Parallel()
	good := pack(t, zip.Deflate, largeContent(8))
	wrongCRC, tooLong, tooShort := good, good, good
	wrongCRC.header.CRC32++
	tooLong.header.UncompressedSize64--
	tooShort.header.UncompressedSize64++
	members := map[string]packedMember{"CRC-32": wrongCRC, "longer": tooLong, "EOF": tooShort}
	for message, m := range members {
		s := mustOpenZip(t, zipOf(t, map[string]packedMember{"k": m}))
		_, err := readAt(t, s, "k", 5, 10)
		must(t, err)
		_, err = readAt(t, s, "k", -10, 10)
		wantError(t, err, gozarr.ErrCorrupt, message)
	}
}

func TestCostOfZipMembers(t *testing.T) {
	t.Parallel()
	content := largeContent(8)
	holder := faultstore.New(true).Open(nil)
	must(t, holder.Put(t.Context(), "a.zip", zipOf(t, map[string]packedMember{
		"p/a/c/large": pack(t, zip.Deflate, content),
		"p/a/c/kept":  pack(t, zip.Deflate, content[:64<<20]),
		"p/ab/stored": {zip.FileHeader{UncompressedSize64: largeMember, CompressedSize64: largeMember}, content},
	})))
	s, err := blobstore.OpenZip(t.Context(), holder, "a.zip")
	must(t, err)
	file := holder.Cost("a.zip")
	if !file.Waits {
		t.Fatal("the archive should be in a store whose requests wait")
	}
	large, aboveLarge := blobstore.Cost{Overhead: largeMember}, blobstore.Cost{Overhead: largeMember, Waits: true}
	for key, want := range map[string]blobstore.Cost{
		"a/c/large": large, "p/a/c/large": large,
		"": aboveLarge, "p": aboveLarge, "a": aboveLarge, "a/c/": aboveLarge,
		"a/c/kept": file, "a/c/la": file, "ab/stored": file, "ab": file, "absent": file,
	} {
		if got := s.Cost(key); got != want {
			t.Errorf("%q costs %+v, want %+v", key, got, want)
		}
	}
}

func TestArraysInLargeDeflatedMembers(t *testing.T) {
	t.Parallel()
	const rows = largeMember / largePage
	content, shape := largeContent(8), []int{rows, largePage}
	for _, c := range []struct {
		name        string
		spec        array.Spec
		indexPasses int // A shard's index is at its end, so it takes a pass of its own.
	}{
		{"chunk", array.Spec{Chunks: shape}, 0},
		{"shard", array.Spec{Chunks: []int{4, largePage}, Shards: shape}, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx, memory := t.Context(), blobstore.NewMemory()
			c.spec.Shape, c.spec.Type, c.spec.Compression, c.spec.NoChecksum = shape, dtype.Uint8, "none", true
			a, err := array.Create(ctx, memory, "", c.spec)
			must(t, err)
			must(t, array.Write(ctx, a, content))
			members := map[string]packedMember{}
			for _, key := range []string{"zarr.json", "c/0/0"} {
				data, err := memory.Get(ctx, key, 2*largeMember)
				must(t, err)
				members[key] = pack(t, zip.Deflate, data)
			}
			path := filepath.Join(t.TempDir(), "a.zip")
			writeFile(t, path, string(zipOf(t, members)))

			for _, part := range []struct{ firstRow, rowStep, columns, workers int }{
				{0, 1, largePage, 1},        // all of it
				{0, 1, largePage, 8},        // the same, with workers that could overtake each other
				{rows / 2, 1, largePage, 1}, // the second half
				{0, 1, 8, 1},                // a little of each row
				{3, 40, largePage, 1},       // rows that are far apart
			} {
				var want []byte
				for row := part.firstRow; row < rows; row += part.rowStep {
					want = append(want, content[row*largePage:][:part.columns]...)
				}
				s := open(t, path)
				a, err := array.Open(ctx, s, "", array.WithBudget(array.NewBudget(array.Limits{Workers: part.workers, Requests: part.workers})))
				must(t, err)
				wantPasses(t, s, members["c/0/0"], c.indexPasses+1, func() {
					got, err := array.Read[uint8](ctx, a, array.Range(part.firstRow, rows).Step(part.rowStep), array.Range(0, part.columns))
					must(t, err)
					if !bytes.Equal(got.Data, want) {
						t.Errorf("%+v: wrong values", part)
					}
				})
			}
		})
	}
}
