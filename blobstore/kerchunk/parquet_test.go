package kerchunk_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/kerchunk"
)

// The stored sets have 37 rows in a file, and 60 chunks in this array.
const mixed = "g/mixed/"

// loadSet copies a stored Parquet set into memory as "set.parq", with its targets.
func loadSet(t testing.TB, name string, opts ...blobstore.Option) *blobstore.Store {
	base, files := blobstore.NewMemory(opts...), os.DirFS("testdata/sets")
	for from, to := range map[string]string{name: "set.parq", "targets": "targets"} {
		check(t, fs.WalkDir(files, from, func(file string, e fs.DirEntry, err error) error {
			if err != nil || e.IsDir() {
				return err
			}
			data, err := fs.ReadFile(files, file)
			check(t, err)
			return base.Put(t.Context(), to+file[len(from):], data)
		}))
	}
	return base
}

// layOut gives a set one array in place of its own.
func layOut(t testing.TB, base *blobstore.Store, dir, zarray string, recordSize int) {
	text := fmt.Sprintf(`{"record_size":%d,"metadata":{"%s.zarray":%s}}`, recordSize, dir, zarray)
	check(t, base.Put(t.Context(), "set.parq/.zmetadata", []byte(text)))
}

func TestOnlyTheFileOfAChunkIsReadAndOnlyOnce(t *testing.T) {
	base := loadSet(t, "fastparquet.parq")
	second, err := base.Get(t.Context(), "set.parq/inline/refs.0.parq", anySize)
	check(t, err)
	want := contents(t, openSet(t, base, "set.parq"))["inline/1"]
	// Row 1 of file 27000 is chunk 999001.
	check(t, base.Put(t.Context(), "set.parq/a/refs.27000.parq", second))
	layOut(t, base, "a/", `{"shape":[2000,1000],"chunks":[2,1]}`, 37)

	before := base.Stats().Reads
	st := openSet(t, base, "set.parq")
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if got, err := st.Get(t.Context(), "a/999.1", anySize); err != nil || string(got) != want {
				t.Errorf("got %q, %v, want %q", got, err, want)
			}
		})
	}
	readers.Wait()
	// Each Get of the set may count too.
	if reads := base.Stats().Reads - before; reads > 2+8 {
		t.Errorf("%d reads", reads)
	}
}

func TestSlashesSeparateTheKeysIfTheArraySaysSo(t *testing.T) {
	base := loadSet(t, "pyarrow.parq")
	want := map[string]string{}
	for key, data := range contents(t, openSet(t, base, "set.parq")) {
		if strings.HasPrefix(key, mixed) && !strings.Contains(key, ".z") {
			want[strings.ReplaceAll(key, ".", "/")] = data
		}
	}
	layOut(t, base, mixed, `{"shape":[5,3,4],"chunks":[1,1,1],"dimension_separator":"/"}`, 37)
	st := openSet(t, base, "set.parq")
	got := contents(t, st)
	checkListings(t, st, slices.Collect(maps.Keys(got)))
	maps.DeleteFunc(got, func(key, _ string) bool { return strings.Contains(key, ".z") })
	if len(want) < 40 || !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnAbsentFileIsReportedOnceForItsArray(t *testing.T) {
	var warnings []gozarr.Warning
	base := loadSet(t, "pyarrow.parq", blobstore.WithWarnings(func(w gozarr.Warning) { warnings = append(warnings, w) }))
	check(t, base.DeleteAll(t.Context(), "set.parq/g"))
	st := openSet(t, base, "set.parq")
	for _, key := range []string{mixed + "4.2.3", mixed + "0.0.0"} {
		_, err := st.Get(t.Context(), key, anySize)
		wantError(t, err, gozarr.ErrNotFound, "")
	}
	if len(warnings) != 1 || warnings[0].Kind != gozarr.WarnAbsent || warnings[0].Path != "g/mixed" ||
		!strings.Contains(warnings[0].Message, `"set.parq/g/mixed/refs.1.parq", so 23 chunks`) {
		t.Errorf("got %q", warnings)
	}
}

func TestMetadataThatDoesNotFitTheFilesIsRefused(t *testing.T) {
	const fits = `{"shape":[60],"chunks":[1]}`
	for _, bad := range []struct {
		zarray     string
		recordSize int
		kind       error
		words      string
	}{
		{fits, 36, gozarr.ErrCorrupt, "37 rows"},
		{fits, 38, gozarr.ErrCorrupt, "37 rows"},
		{fits, 0, gozarr.ErrCorrupt, "record_size"},
		{fits, 1 << 40, gozarr.ErrTooLarge, "record_size"},
		{`{"shape":[60],"chunks":[0]}`, 37, gozarr.ErrCorrupt, "chunks of 0"},
		{`{"shape":[60],"chunks":[]}`, 37, gozarr.ErrCorrupt, "one length"},
		{`{"shape":[4294967296,4294967296],"chunks":[1,1]}`, 37, gozarr.ErrTooLarge, "files"},
		{fits + `,"zarr.json":{}`, 37, gozarr.ErrUnsupported, "v2"},
	} {
		base := loadSet(t, "pyarrow.parq")
		layOut(t, base, mixed, bad.zarray, bad.recordSize)
		st, err := kerchunk.Open(t.Context(), base, "set.parq")
		if err == nil {
			_, err = st.Get(t.Context(), mixed+"0", anySize)
		}
		wantError(t, err, bad.kind, bad.words)
	}
}

// Parquet has no checksum on its footer, and seldom on its pages, so some changes cannot be seen.
// This file's pages have one: whatever is changed, its chunks read as before or not at all.
func TestADamagedFileNeverReadsAsOtherChunks(t *testing.T) {
	const file = "set.parq/" + mixed + "refs.0.parq"
	base := loadSet(t, "pages_v2.parq")
	layOut(t, base, mixed, `{"shape":[37],"chunks":[1]}`, 37)
	want := contents(t, openSet(t, base, "set.parq"))
	sound, err := base.Get(t.Context(), file, anySize)
	check(t, err)
	try := func(what string, data []byte) {
		check(t, base.Put(t.Context(), file, data))
		st := openSet(t, base, "set.parq")
		for key := range want {
			got, err := st.Get(t.Context(), key, anySize)
			if err != nil && !errors.Is(err, gozarr.ErrNotFound) {
				wantKnownKind(t, err)
				return
			}
			if string(got) != want[key] {
				t.Errorf("%s: %s is %q, %v", what, key, got, err)
				return
			}
		}
	}
	for at := range sound {
		damaged := slices.Clone(sound)
		damaged[at] ^= 1 << (at % 8)
		try(fmt.Sprint("a bit of byte ", at), damaged)
		try(fmt.Sprint("cut at ", at), sound[:at])
	}
}

func FuzzParquet(f *testing.F) {
	for _, name := range []string{"fastparquet", "pyarrow", "pages_v2", "deltas"} {
		data, err := os.ReadFile("testdata/sets/" + name + ".parq/" + mixed + "refs.0.parq")
		check(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		base := blobstore.NewMemory()
		layOut(t, base, "", `{"shape":[37],"chunks":[1]}`, 37)
		check(t, base.Put(t.Context(), "set.parq/refs.0.parq", data))
		findAllListed(t, openSet(t, base, "set.parq"))
	})
}
