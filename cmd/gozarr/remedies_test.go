package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
)

func TestErrorsNameFlagsAndNeverGo(t *testing.T) {
	source, taken := putArray(t, t.TempDir(), "", array.Spec{}, oneToN(3000)...), putArray(t, t.TempDir(), "", array.Spec{}, oneToN(3)...)
	uneven := t.TempDir()
	putArray(t, uneven, "a", array.Spec{}, oneToN(2)...)
	putArray(t, uneven, "b", array.Spec{}, oneToN(3)...)
	vast := t.TempDir()
	putFile(t, vast, ".zarray", `{"zarr_format":2,"shape":[1099511627776],"chunks":[1099511627776],"dtype":"|u1","compressor":{"id":"zlib"},"filters":null,"fill_value":0,"order":"C"}`)
	putFile(t, vast, "0", "junk")
	forbidding := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer forbidding.Close()

	goName := regexp.MustCompile(`With[A-Z]|\b[a-z]+\.[A-Z]\w*[a-z]`)
	for _, c := range []struct {
		want string
		args []string
	}{
		{"overwrite it (--overwrite)", []string{"copy", source, taken}},
		{"the least --max-memory that works", []string{"copy", source, t.TempDir(), "--chunks=2000", "--max-memory=1KiB"}},
		{"; --overwrite replaces it", []string{"import", filepath.Join(npyFolder, "int8.npy"), taken}},
		{"; --arrays chooses among them", []string{"dataset", "info", uneven}},
		{"use --forbidden-as-missing)", []string{"info", forbidding.URL}},
		{"the limit is", []string{"cat", vast}},
		{"the limit is", []string{"info", vast}},
		{"the limit is", []string{"tree", vast, "--json"}},
		{"the limit is", []string{"verify", vast}},
		{"the limit is", []string{"verify", vast, "--json"}},
		{"the limit is", []string{"diff", vast, vast}},
	} {
		r := run(t, c.args...)
		if out := r.stdout + r.stderr; !strings.Contains(out, c.want) || goName.MatchString(out) {
			t.Errorf("gozarr %q printed %q, want %q and no Go name", c.args, out, c.want)
		}
	}
}
