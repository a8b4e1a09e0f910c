package main

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gozarr/gozarr/array"
)

func TestDestinationsInsideAnArrayAreRefused(t *testing.T) {
	for _, format := range []int{2, 3} {
		dir := t.TempDir()
		src := putArray(t, dir, "src", array.Spec{Format: format}, oneToN(4)...)
		host := putArray(t, dir, "host", array.Spec{Format: format}, oneToN(4)...)
		before := filesIn(t, host)
		destinations := []string{host + "/new", host + "/c/7/deep/", host + "/new.zip", host + "/new.zip/a"}
		if os.Symlink(host, dir+"/link") == nil {
			destinations = append(destinations, dir+"/link/new")
		}
		for _, dst := range destinations {
			mustFail(t, 1, "inside the array", "import", npyFile("int32"), dst)
			mustFail(t, 1, "inside the array", "import", npyFile("int32"), dst, "--overwrite")
			mustFail(t, 1, "inside the array", "copy", src, dst)
			mustFail(t, 1, "inside the array", "copy", src, dst, "--dry-run")
		}
		if !maps.Equal(filesIn(t, host), before) {
			t.Errorf("the array now holds %v", filesIn(t, host))
		}
		mustRun(t, "copy", src, dir+"/beside/new")
	}
}

func TestCommandsTakePathsAsPeopleTypeThem(t *testing.T) {
	t.Chdir(t.TempDir())
	putArray(t, "src", "", array.Spec{}, oneToN(3)...)
	want := mustRun(t, "cat", "src")
	for _, name := range []string{"with space", "température", "run#1", "100%", "a%20b"} {
		mustRun(t, "copy", "src/zarr.json", name+"/")
		mustRun(t, "copy", "./"+name, name+".zip")
		addresses := []string{name, "./" + name + "/", name + "/zarr.json", name + ".zip"}
		if os.Symlink(name, name+" link") == nil {
			addresses = append(addresses, name+" link/")
		}
		for _, address := range addresses {
			wantOutput(t, want, "cat", address)
			mustRun(t, "verify", address)
		}
		mustFail(t, 1, "is the destination", "copy", name+"/zarr.json", name+"/", "--overwrite")
	}
}

func TestMetadataAsEditorsSaveItIsReadAndChanged(t *testing.T) {
	for _, format := range []int{2, 3} {
		for _, encoding := range []interface{ String(string) (string, error) }{
			unicode.UTF8BOM.NewEncoder(),
			unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder(),
			unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder(),
		} {
			dir := t.TempDir()
			a := putArray(t, dir, "a", array.Spec{Format: format}, oneToN(3)...)
			want := mustRun(t, "cat", a)
			mustRun(t, "attrs", a, "--set", "units=°C")
			mustRun(t, "consolidate", dir)
			for name, content := range filesIn(t, dir) {
				if base := filepath.Base(name); base == "zarr.json" || strings.HasPrefix(base, ".z") {
					saved, err := encoding.String(strings.ReplaceAll(content, "\n", "\r\n"))
					noError(t, err)
					putFile(t, dir, name, saved)
				}
			}
			mustRun(t, "verify", dir)
			mustRun(t, "copy", dir, filepath.Join(t.TempDir(), "copy"))
			mustRun(t, "attrs", a, "--set", "more=1")
			mustRun(t, "consolidate", dir)
			wantOutput(t, want, "cat", a)
			if got := mustRun(t, "attrs", a, "--get", "units"); !strings.Contains(got, "°C") {
				t.Errorf("the units are %q", got)
			}
		}
	}
}
