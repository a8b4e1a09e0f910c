package main

import (
	"context"
	"maps"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
)

// putDays stores a dataset that has a value for each day from the first, counted from 2024-01-01.
func putDays(t *testing.T, units string, encoding cf.Encoding, first int, values ...float64) string {
	t.Helper()
	days := make([]time.Time, len(values))
	for i := range days {
		days[i] = time.Date(2024, 1, 1+first+i, 0, 0, 0, 0, time.UTC)
	}
	dir := filepath.Join(t.TempDir(), "days.zarr")
	_, err := cf.Create(t.Context(), folderStore(t, dir), "", cf.Spec{Variables: []cf.VariableSpec{
		{Name: "time", Dimensions: []string{"time"}, Data: cf.DataOf(days), Units: units},
		{Name: "t2m", Dimensions: []string{"time"}, Data: cf.DataOf(values), Encoding: encoding},
	}})
	noError(t, err)
	return dir
}

func TestAppendConvertsAndCanBeRepeated(t *testing.T) {
	dst := putDays(t, "hours since 2024-01-01", cf.Encoding{Type: dtype.Int16, ScaleFactor: 0.5, AddOffset: 270}, 0, 271, 272)
	src := putDays(t, "days since 2000-01-01", cf.Encoding{}, 1, 272, 273.1)
	got := decodeJSON[cf.Appended](t, mustRun(t, "append", src, dst, "--dim", "time", "--json", "--max-memory", "1MiB"))
	if got != (cf.Appended{Added: 1, Present: 1, Len: 3}) {
		t.Errorf("the report is %+v", got)
	}
	wantOutput(t, "0\n24\n48\n", "cat", dst+"/time", "--format", "csv")
	wantOutput(t, "2\n4\n6\n", "cat", dst+"/t2m", "--format", "csv")
	mustRun(t, "verify", dst, "--strict")

	before := filesIn(t, dst)
	if got := decodeJSON[cf.Appended](t, mustRun(t, "append", src, dst, "--dim", "time", "--json")); got != (cf.Appended{Present: 2, Len: 3}) {
		t.Errorf("the repeat's report is %+v", got)
	}
	mustFail(t, exitFailure, "overlaps", "append", putDays(t, "", cf.Encoding{}, 2, 280), dst, "--dim", "time")
	mustFail(t, exitFailure, "does not fit its packing", "append", putDays(t, "", cf.Encoding{}, 3, 1e6), dst, "--dim", "time")
	mustFail(t, exitFailure, `there are "time"`, "append", src, dst, "--dim", "day")
	mustFail(t, exitFailure, "array, not a group", "append", src, dst+"/t2m", "--dim", "time")
	mustFail(t, exitFailure, "no Zarr array or group", "append", src, dst+"/nothing", "--dim", "time")
	mustFail(t, exitUsage, "missing --dim", "append", src, dst)
	mustFail(t, exitUsage, "only DST", "append", "--abandon", src, dst)
	if !maps.Equal(before, filesIn(t, dst)) {
		t.Error("the destination changed")
	}
}

func TestAppendAbandons(t *testing.T) {
	dst := putDays(t, "", cf.Encoding{}, 0, 1)
	src, err := cf.Open(t.Context(), folderStore(t, putDays(t, "", cf.Encoding{}, 1, 2)), "")
	noError(t, err)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err = cf.Append(ctx, folderStore(t, dst), "", "time", src, cf.WithProgress(func(p cf.AppendProgress) {
		if p.Writing && p.Done > 0 {
			interrupt()
		}
	}))
	if err == nil {
		t.Fatal("the append was not interrupted")
	}
	other := putDays(t, "", cf.Encoding{}, 1, 3)
	mustFail(t, exitFailure, "abandon it with 'gozarr append --abandon DST'", "append", other, dst, "--dim", "time")
	const notice = `an append of 1 step along "time" is running or was interrupted; wait for it, run it again, or abandon it with 'gozarr append`
	if out := mustRun(t, "verify", dst); !strings.Contains(out, "unfinished-append  /: "+notice) {
		t.Errorf("verify prints %s", out)
	}
	if r := run(t, "info", dst); r.code != 0 || !strings.Contains(r.stderr, "warning: "+notice) {
		t.Errorf("info gives %+v", r)
	}
	for _, want := range []bool{true, false} {
		if got := decodeJSON[map[string]bool](t, mustRun(t, "append", "--abandon", dst, "--json")); got["abandoned"] != want {
			t.Errorf("the report is %v", got)
		}
	}
	mustRun(t, "append", other, dst, "--dim", "time")
	wantOutput(t, "1.0\n3.0\n", "cat", dst+"/t2m", "--format", "csv")
}
