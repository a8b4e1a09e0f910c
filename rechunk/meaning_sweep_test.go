package rechunk_test

import (
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/rechunk"
)

// cannotBeKept matches the only variables, as source/copy/name, that may get a warning.
var cannotBeKept = regexp.MustCompile(`^(` + strings.Join([]string{
	// xarray cannot save the source either. A change of version mends that.
	`xarray-v./(plain|rechunked)/f._conflicting`,
	// v3 has no _FillValue for bytes or times.
	`zarr-v2/(converted.*|migrated)/(S3|M8|m8)_(zero|filled|nan)`,
	// GDAL's nodata value is a mask to xarray only in v2, and v3 always has one.
	`gdal-(v2-none|v3-zero|v3-float)/(converted.*|migrated)/v`,
	// GDAL has zlib only in v2.
	`gdal-v2-zlib/(converted.*|migrated)/v`,
	// netCDF reads no v3.
	`netcdf-.*/(converted.*|migrated)/(|word|slash|char)`,
}, "|") + `)$`)

// copyEveryWay makes the copies of dir/source beside it, and returns the warnings of each by name.
func copyEveryWay(t *testing.T, dir string) map[string][]gozarr.Warning {
	open := func(name string) *blobstore.Store {
		return must(blobstore.Open(t.Context(), filepath.Join(dir, name), blobstore.WithoutSync()))
	}
	format := must(group.Open(t.Context(), open("source"), "")).Metadata().Format()
	chunks := rechunk.Lengths{ByPosition: []int{3, 2}}
	switch name := filepath.Base(dir); {
	case strings.HasPrefix(name, "netcdf"):
		chunks.ByPosition = []int{3}
	case name == "xarray-ostia":
		chunks = rechunk.Lengths{ByName: map[string]int{"time": 1}}
	}
	specs := map[string]rechunk.Spec{
		"plain":               {},
		"rechunked":           {Chunks: chunks},
		"converted":           {Format: 5 - format},
		"converted-rechunked": {Format: 5 - format, Chunks: chunks},
	}
	if format == 2 {
		specs["migrated"] = rechunk.Spec{}
	}
	warnings := map[string][]gozarr.Warning{}
	for name, spec := range specs {
		warn := func(w gozarr.Warning) { warnings[name] = append(warnings[name], w) }
		if name != "migrated" {
			check(t, rechunk.Copy(t.Context(), open("source"), open(name), spec, rechunk.WithWarnings(warn)))
			continue
		}
		check(t, os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(dir, "source"))))
		must(group.Migrate(t.Context(), open(name), "", group.WithV2Removed(), group.WithWarnings(warn)))
	}
	return warnings
}

func TestReadersFindTheSameMeaningOrWeWarned(t *testing.T) {
	const seed = "1"
	dir := t.TempDir()
	peertest.Zarr(t, "testdata/meanings.py", "write", dir, seed)
	warned := map[string]string{} // by source/copy/variable
	for _, source := range must(os.ReadDir(dir)) {
		for name, warnings := range copyEveryWay(t, filepath.Join(dir, source.Name())) {
			for _, w := range warnings {
				warned[source.Name()+"/"+name+"/"+w.Path] = w.Message
			}
		}
	}
	var findings []struct{ Copy, Variable, Reader, Want, Got string }
	check(t, json.Unmarshal(peertest.Zarr(t, "testdata/meanings.py", "compare", dir), &findings))
	needless, same := maps.Clone(warned), map[string]int{}
	for _, f := range findings {
		key := path.Join(f.Copy, f.Variable)
		_, warnedOfVariable := warned[key]
		_, warnedOfStore := warned[f.Copy+"/"]
		switch {
		case f.Got == f.Want:
			same[f.Reader]++
		case warnedOfStore && f.Reader == "netcdf":
			delete(needless, f.Copy+"/")
			delete(needless, key)
		case warnedOfVariable && f.Reader != "zarr": // Nothing excuses other stored values.
			delete(needless, key)
		default:
			t.Errorf("%s, without a warning: %s finds\n%s\nand in the source\n%s", key, f.Reader, f.Got, f.Want)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(warned)) {
		if _, ok := needless[key]; ok {
			t.Errorf("%s: no reader finds a difference, but the warning says: %s", key, warned[key])
		} else if !cannotBeKept.MatchString(key) {
			t.Errorf("%s could have been kept: %s", key, warned[key])
		}
	}
	for reader, least := range map[string]int{"xarray": 600, "zarr": 600, "gdal": 15, "netcdf": 30} {
		if same[reader] < least {
			t.Errorf("%s found only %d variables unchanged", reader, same[reader])
		}
	}
}
