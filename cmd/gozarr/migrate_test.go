package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
)

func TestMigrateWarnsOfChangedMeanings(t *testing.T) {
	dir := t.TempDir()
	putArray(t, dir, "raster", array.Spec{Format: 2, Shape: []int{2, 2}, Type: dtype.Int32, DimensionNames: []string{"Y", "X"}}, oneToN(4)...)
	for _, flags := range [][]string{{"--dry-run"}, {"--dry-run", "--json"}, {"--json"}} {
		r := run(t, append([]string{"migrate", dir}, flags...)...)
		if r.code != 0 || strings.Count(r.stderr, "warning: raster: GDAL finds no nodata value") != 1 {
			t.Errorf("%q: exit %d with %q", flags, r.code, r.stderr)
		}
		if flags[len(flags)-1] != "--json" {
			continue
		}
		var report struct{ Warnings []gozarr.Warning }
		noError(t, json.Unmarshal([]byte(r.stdout), &report))
		if w := report.Warnings; len(w) != 1 || w[0].Kind != gozarr.WarnMeaningChanged || w[0].Path != "raster" {
			t.Errorf("%q printed %s", flags, r.stdout)
		}
	}
	if r := run(t, "migrate", dir, "--json"); r.stderr != "" || !strings.Contains(r.stdout, `"warnings": []`) {
		t.Errorf("with nothing left to migrate it printed %q and %q", r.stdout, r.stderr)
	}
}
