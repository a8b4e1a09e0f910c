//go:build !nocloud

package main

import (
	"strings"
	"testing"

	"github.com/gozarr/gozarr/cf"
)

func TestCommitsInABucket(t *testing.T) {
	url := bucketFor(t, nil).URL("in/repo")
	main := url + "|icechunk://branch.main/"
	mustRun(t, "repo", "init", url)
	mustCommit(t, url, "copy", putDays(t, "", cf.Encoding{}, 0, 271), main+"x/weather")
	mustCommit(t, url, "attrs", main, "--set", "title=t") // The root has been made a group.
	mustRun(t, "repo", "tag", url, "v1")
	mustCommit(t, url, "append", putDays(t, "", cf.Encoding{}, 1, 272), main+"x/weather", "--dim", "time")
	mustCommit(t, url, "copy", main+"x/weather/t2m", main+"x/weather/t2m", "--chunks", "1", "--overwrite")
	wantOutput(t, "271.0\n272.0\n", "cat", main+"x/weather/t2m", "--format", "csv")
	mustFail(t, exitFailure, "inside the array", "copy", putNoise(t, 3), main+"x/weather/t2m/a")
	mustFail(t, exitFailure, "there is an Icechunk repository", "repo", "init", url)
	if r := run(t, "diff", url+"|icechunk://tag.v1", url); r.code != exitFailure || !strings.Contains(r.stdout, "/x/weather/t2m: shape") {
		t.Errorf("%+v", r)
	}
}
