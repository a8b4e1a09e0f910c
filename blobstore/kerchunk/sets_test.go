package kerchunk_test

import (
	"encoding/json"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

// expectedSets is what testdata/make_sets.py read with fsspec.
type expectedSets struct {
	Sets   []string
	Chunks map[string]uint32
}

func readExpected(t testing.TB, dir string) (want expectedSets) {
	data, err := os.ReadFile(filepath.Join(dir, "expected.json"))
	check(t, err)
	check(t, json.Unmarshal(data, &want))
	if len(want.Sets) < 9 || len(want.Chunks) < 40 {
		t.Fatalf("only %d sets of %d chunks", len(want.Sets), len(want.Chunks))
	}
	return want
}

func checkSets(t *testing.T, dir string) {
	want, base := readExpected(t, dir), openFolder(t, dir)
	for _, name := range want.Sets {
		t.Run(name, func(t *testing.T) {
			st := openSet(t, base, name)
			all, got := contents(t, st), map[string]uint32{}
			for key, data := range all {
				if !strings.Contains("/"+key, "/.z") {
					got[key] = crc32.ChecksumIEEE([]byte(data))
				}
			}
			if !maps.Equal(got, want.Chunks) {
				t.Errorf("got %v, want %v", got, want.Chunks)
			}
			if !strings.Contains(all[".zattrs"], "NaN") {
				t.Errorf(".zattrs is %s", all[".zattrs"])
			}
			checkListings(t, st, slices.Collect(maps.Keys(all)))
			for _, key := range []string{
				"unwritten/1", "empty/0.0", "inline/3", "inline/00", "inline/0.0", "inline/0/0", "inline/refs.0.parq",
				"g/mixed/0.0", "g/mixed/0.3.0", "g/mixed/0.0.-1", "g/mixed/0/0/0", "g/0", "0", ".zmetadata",
			} {
				_, err := st.Get(t.Context(), key, anySize)
				wantError(t, err, gozarr.ErrNotFound, "")
			}
			wantError(t, st.Put(t.Context(), "inline/0", nil), gozarr.ErrReadOnly, "")
		})
	}
}

func TestStoredSetsReadAsInFsspec(t *testing.T) { checkSets(t, "testdata/sets") }

func TestSetsOfEveryWriterReadAsInFsspec(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	peertest.Zarr(t, "testdata/make_sets.py", dir, "2", "all")
	checkSets(t, dir)
}
