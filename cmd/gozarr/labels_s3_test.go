//go:build !nocloud

package main

import (
	"strings"
	"testing"
)

func TestSelInABucket(t *testing.T) {
	bucket, dir := bucketFor(t, nil), putStations(t)
	for _, name := range []string{"in/w.zarr", "w.zip"} {
		mustRun(t, "copy", dir, bucket.URL(name))
		wantOutput(t, "282.5\n", "cat", bucket.URL(name+"/t2m"), "--sel", "lat=49", "--sel", "time=2023-03-01", "--decode")
		if got := mustRun(t, "info", bucket.URL(name)); !strings.Contains(got, "59.9 to 48.8") {
			t.Errorf("printed\n%s", got)
		}
	}
}
