package blobstore_test

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

// getSmall ends the test if a large buffer is asked for.
func getSmall(t *testing.T, s *blobstore.Store, key string) error {
	_, err := s.GetInto(t.Context(), key, noLimit, func(n int) []byte {
		if n > 1<<20 {
			t.Fatalf("asked for %d bytes", n)
		}
		return make([]byte, n)
	})
	return err
}

func TestAServersClaimAllocatesNothing(t *testing.T) {
	s := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(1<<50))
		_, _ = io.WriteString(w, "four")
	})), quickRetries)
	wantError(t, getSmall(t, s, "k"), nil, "cut short")
}

func TestAZipsClaimAllocatesNothing(t *testing.T) {
	packed, _ := zstd.NewWriter(nil)
	frame := packed.EncodeAll([]byte("four"), nil)
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	member, err := w.CreateRaw(&zip.FileHeader{Name: "k", Method: zstd.ZipMethodWinZip, CompressedSize64: uint64(len(frame)), UncompressedSize64: 1 << 50})
	must(t, err)
	_, err = member.Write(frame)
	must(t, err)
	must(t, w.Close())
	wantError(t, getSmall(t, mustOpenZip(t, archive.Bytes()), "k"), gozarr.ErrCorrupt, "decompress")
}

func TestLargeTrueClaimsAreRead(t *testing.T) {
	value := "first" + strings.Repeat("x", 64<<20) + "last"
	wantObject(t, open(t, serve(t, site(map[string][]byte{"k": []byte(value)}, sendRanges))+"/data"), "k", value)
	wantObject(t, mustOpenZip(t, makeZip(t, zstd.ZipMethodWinZip, "k", value)), "k", value)
}

// vast is an object of 1 PiB that is zeros but for its tail.
type vast struct {
	blobstore.Driver
	tail []byte
}

const vastSize = 1 << 50

func (vast) Stat(context.Context, string) (blobstore.Object, error) {
	return blobstore.Object{Info: blobstore.Info{Size: vastSize}}, nil
}

func (v vast) Read(_ context.Context, _ string, r blobstore.Range) (blobstore.Object, error) {
	data, from := make([]byte, r.Length), r.Offset-(vastSize-int64(len(v.tail)))
	copy(data[min(max(-from, 0), r.Length):], v.tail[max(from, 0):])
	return blobstore.Object{Info: blobstore.Info{Size: vastSize}, Offset: r.Offset, Body: io.NopCloser(bytes.NewReader(data))}, nil
}

func TestAZipsMemberCountIsNotBelieved(t *testing.T) {
	const members, directorySize, tailSize = 1 << 44, 46, 56 + 20 + 22
	le := binary.LittleEndian
	tail := append(le.AppendUint64([]byte("PK\x06\x06"), 44), make([]byte, 12)...)
	for _, field := range []uint64{members, members, directorySize, vastSize - tailSize - directorySize} {
		tail = le.AppendUint64(tail, field)
	}
	tail = le.AppendUint32(le.AppendUint64(append(tail, "PK\x06\x07\x00\x00\x00\x00"...), vastSize-tailSize), 1)
	tail = append(tail, "PK\x05\x06\x00\x00\x00\x00"+strings.Repeat("\xff", 12)+"\x00\x00"...)
	_, err := blobstore.OpenZip(t.Context(), blobstore.New(vast{blobstore.NewMemoryDriver(), tail}), "a.zip")
	wantError(t, err, gozarr.ErrTooLarge, "limit")
}

func TestAPartOfUnknownSizeIsNotTheWhole(t *testing.T) {
	s := open(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Range", "bytes 0-3/*")
		w.WriteHeader(http.StatusPartialContent)
		_, _ = io.WriteString(w, "four")
	})))
	wantError(t, get(t, s, "k"), nil, "part of the object")
}

func TestDeleteAllSkipsListedKeysThatClimb(t *testing.T) {
	objects := blobstore.NewMemoryDriver()
	for _, key := range []string{"a/k", "a/folder/", "a/../b"} {
		must(t, objects.(blobstore.Writer).Write(t.Context(), key, nil, blobstore.WriteOptions{}))
	}
	must(t, blobstore.New(objects).DeleteAll(t.Context(), "a"))
	left, _, err := objects.(blobstore.Lister).List(t.Context(), blobstore.ListOptions{})
	if err != nil || len(left) != 1 || left[0].Key != "a/../b" {
		t.Errorf("left %v, %v", left, err)
	}
}
