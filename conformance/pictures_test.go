package conformance

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/rechunk"
)

const pictureScript = "testdata/picture_cases.py"

// A pictureCase is an array in the codecs of imagecodecs, from pictureScript.
type pictureCase struct {
	Name      string
	Objects   map[string][]byte
	Shape     []int
	Expected  []byte
	Tolerance int    // how far a byte may be from the expected one; docs/formats.md states it
	Error     string // what a refusal must name
	OnlyInV2  bool   // v3 has no codecs for the same chunks
}

func committedPictures(t *testing.T) (cases []pictureCase) {
	packed, err := os.ReadFile("testdata/pictures.json.gz")
	if err != nil {
		t.Fatal(err)
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(text).Decode(&cases)
	}
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func (c pictureCase) store(t *testing.T) *blobstore.Store {
	st := blobstore.NewMemory()
	for key, data := range c.Objects {
		must(t, st.Put(t.Context(), key, data))
	}
	return st
}

func (c pictureCase) check(ctx context.Context, st *blobstore.Store) error {
	a, whole, err := readWhole(ctx, st, "")
	if c.Error != "" {
		if !errors.Is(err, gozarr.ErrUnsupported) && !errors.Is(err, gozarr.ErrCorrupt) || !strings.Contains(err.Error(), c.Error) {
			return fmt.Errorf("got the error %v, want one that names %q", err, c.Error)
		}
		return nil
	}
	if err != nil {
		return err
	}
	if len(whole.Bytes) != len(c.Expected) {
		return fmt.Errorf("got %d bytes, want %d", len(whole.Bytes), len(c.Expected))
	}
	for i, got := range whole.Bytes {
		if want := c.Expected[i]; int(max(got, want)-min(got, want)) > c.Tolerance {
			return fmt.Errorf("byte %d is %d, want %d within %d", i, got, want, c.Tolerance)
		}
	}
	cached, err := array.Open(ctx, st, "", array.WithCache(array.NewCache(1<<20)))
	if err != nil {
		return err
	}
	for _, s := range selections(c.Shape) {
		if err := errors.Join(s.check(ctx, a, whole), s.check(ctx, cached, whole)); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func TestPictures(t *testing.T) { checkPictures(t, committedPictures(t)) }

func TestPicturesFromThePeers(t *testing.T) {
	var cases []pictureCase
	must(t, json.Unmarshal(peertest.Zarr(t, pictureScript, "2"), &cases))
	checkPictures(t, cases)
}

func checkPictures(t *testing.T, cases []pictureCase) {
	if len(cases) < 100 {
		t.Fatalf("there are only %d cases", len(cases))
	}
	for _, c := range cases {
		if err := c.check(t.Context(), c.store(t)); err != nil {
			t.Errorf("%s: %v", c.Name, err)
		} else if c.Error == "" {
			t.Run(c.Name, c.checkChanges)
		}
	}
}

func onlyDecodes(a *array.Array) bool {
	return codec.CheckEncodable(a.Metadata().Codecs(), a.Metadata().Format()) != nil
}

// checkChanges copies, migrates and writes to the array. Whatever succeeds keeps every value.
func (c pictureCase) checkChanges(t *testing.T) {
	ctx, st := t.Context(), c.store(t)
	a, whole, err := readWhole(ctx, st, "")
	must(t, err)
	same := func(st *blobstore.Store) *array.Array {
		t.Helper()
		a, got, err := readWhole(ctx, st, "")
		must(t, err)
		must(t, difference(got, c.Shape, whole.Bytes))
		return a
	}
	var halves rechunk.Lengths
	for _, length := range c.Shape {
		halves.ByPosition = append(halves.ByPosition, length/2+1)
	}
	other := 5 - a.Metadata().Format()
	for i, spec := range []rechunk.Spec{{}, {Format: other}, {Chunks: halves}, {Chunks: halves, Format: other}} {
		dst, warned := blobstore.NewMemory(), false
		must(t, rechunk.Copy(ctx, st, dst, spec, rechunk.WithWarnings(func(w gozarr.Warning) {
			warned = warned || w.Kind == gozarr.WarnCodecsChanged
		})))
		copied := same(dst)
		kept, sameChunks := onlyDecodes(copied), slices.Equal(copied.Metadata().Grid().Chunks, a.Metadata().Grid().Chunks)
		if codecs := copied.Metadata().Codecs(); onlyDecodes(a) && !kept && !strings.HasSuffix(codecs[1].Name, "zstd") {
			t.Errorf("%+v: the codecs are %s, want the default", spec, codecs)
		}
		if onlyDecodes(a) && (kept == warned || i == 0 && !kept || kept && !sameChunks) {
			t.Errorf("%+v: the codecs are %s, and warned is %v", spec, copied.Metadata().Codecs(), warned)
		}
	}
	if onlyDecodes(a) {
		_, err := a.AppendBuffer(ctx, 0, whole)
		for _, err := range []error{err, a.WriteBuffer(ctx, dtype.NewBuffer(a.Type(), c.Shape))} {
			if !errors.Is(err, gozarr.ErrUnsupported) || !strings.Contains(err.Error(), "can only decode") {
				t.Errorf("writing gives the error %v", err)
			}
		}
	}
	// Zarr v3 cannot say that a codec is given big-endian elements, unless it takes them as bytes.
	mayRefuse := c.OnlyInV2 || a.Metadata().ByteOrder() == dtype.BigEndian
	if _, err := group.Migrate(ctx, st, ""); err != nil && (!mayRefuse || !errors.Is(err, gozarr.ErrUnsupported)) {
		t.Errorf("migrating: %v", err)
	}
	same(st)
}
