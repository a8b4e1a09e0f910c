package kerchunk_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/kerchunk"
	"github.com/gozarr/gozarr/internal/testing/bytestest"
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
	inline, err := base.Get(t.Context(), "set.parq/inline/refs.0.parq", anySize)
	check(t, err)
	want := contents(t, openSet(t, base, "set.parq"))["inline/1"]
	// Row 1 of file 27000 is chunk 999001.
	check(t, base.Put(t.Context(), "set.parq/a/refs.27000.parq", inline))
	layOut(t, base, "a/", `{"shape":[2000,1000],"chunks":[2,1]}`, 37)

	before := base.Stats().Requests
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
	if requests := base.Stats().Requests - before; requests != 2 {
		t.Errorf("%d requests, want one for .zmetadata and one for the file", requests)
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

func TestReferencesBeyondTheGridAreReported(t *testing.T) {
	for _, name := range []string{"fastparquet.parq", "pyarrow.parq"} {
		for shape, want := range map[string]int{"[5,3,4]": 0, "[5,3,3]": 1, "[2,3,4]": 1} {
			var warnings []gozarr.Warning
			base := loadSet(t, name, blobstore.WithWarnings(func(w gozarr.Warning) { warnings = append(warnings, w) }))
			layOut(t, base, mixed, `{"shape":`+shape+`,"chunks":[1,1,1]}`, 37)
			contents(t, openSet(t, base, "set.parq"))
			if len(warnings) != want || want > 0 && (warnings[0].Kind != gozarr.WarnLeftOut || !strings.Contains(warnings[0].Message, "beyond")) {
				t.Errorf("%s with the shape %s: got %q", name, shape, warnings)
			}
		}
	}
}

func TestALimitOfTheSetIsNotBlamedOnAChunk(t *testing.T) {
	base := blobstore.NewMemory()
	layOut(t, base, "", `{"zarr_format":2,"shape":[2000000],"chunks":[1],"dtype":"|u1","fill_value":0,"order":"C","compressor":null,"filters":null}`, 1)
	a, err := array.Open(t.Context(), openSet(t, base, "set.parq"), "")
	check(t, err)
	_, err = array.Read[uint8](t.Context(), a)
	if wantError(t, err, gozarr.ErrTooLarge, "Parquet files"); errors.Is(err, gozarr.ErrCorrupt) {
		t.Errorf("got %v", err)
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

// fsspec's files have no checksums. Their first pages say which paths are null. Nothing in
// pyarrow's file shows the loss of a row that has no size, so only ranges are judged.
func TestAChangedBitNeverLosesARangeSilently(t *testing.T) {
	const file = "set.parq/" + mixed + "refs.0.parq"
	var refs map[string]json.RawMessage
	text, err := os.ReadFile("testdata/sets/v1.json")
	check(t, err)
	check(t, json.Unmarshal(text, &struct{ Refs *map[string]json.RawMessage }{&refs}))
	isRange := func(key string) bool { return refs[key][0] == '[' && slices.Contains(refs[key], ',') }

	for _, name := range []string{"fastparquet.parq", "pyarrow.parq"} {
		var told bool
		base := loadSet(t, name, blobstore.WithWarnings(func(gozarr.Warning) { told = true }))
		sound, err := base.Get(t.Context(), file, anySize)
		check(t, err)
		ranges := func() (n int) {
			told = false
			for e, err := range openSet(t, base, "set.parq").List(t.Context(), "g/mixed") {
				if told = told || err != nil; err == nil && refs[e.Key] != nil && isRange(e.Key) {
					n++
				}
			}
			return n
		}
		want := ranges()
		if want < 20 || told {
			t.Fatalf("%s has %d ranges; warned: %v", name, want, told)
		}
		for bit := range 8 * 140 {
			damaged := slices.Clone(sound)
			damaged[bit/8] ^= 1 << (bit % 8)
			check(t, base.Put(t.Context(), file, damaged))
			if got := ranges(); got < want && !told {
				t.Errorf("%s, bit %d: %d ranges of %d", name, bit, got, want)
			}
		}
	}
}

func TestADamagedFileCausesNoLargeAllocation(t *testing.T) {
	if !bytestest.PoolsKeep {
		t.Skip("the race detector empties pools")
	}
	const file = "set.parq/" + mixed + "refs.0.parq"
	for _, name := range []string{"fastparquet.parq", "deltas.parq"} {
		base := loadSet(t, name)
		layOut(t, base, mixed, `{"shape":[37],"chunks":[1]}`, 37)
		sound, err := base.Get(t.Context(), file, anySize)
		check(t, err)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for at := range sound {
			// Wherever a number starts, it becomes one near 2^27.
			damaged := slices.Clone(sound)
			copy(damaged[at:], "\xfe\xff\xff\x7f")
			check(t, base.Put(t.Context(), file, damaged))
			for _, err := range openSet(t, base, "set.parq").List(t.Context(), "") {
				if err != nil {
					wantKnownKind(t, err)
				}
			}
		}
		runtime.ReadMemStats(&after)
		if total := after.TotalAlloc - before.TotalAlloc; total > 120<<20 {
			t.Errorf("%s: %d MiB for all %d damaged files", name, total>>20, len(sound))
		}
	}
}
