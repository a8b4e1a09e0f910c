package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func TestSplitMapping(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"mirror", "run=mirror"} {
		if err := os.Mkdir(name, 0o777); err != nil {
			t.Fatal(err)
		}
	}
	for text, want := range map[string][2]string{
		"s3://b/":                               {"s3://b/", ""},
		"s3://b/=/data":                         {"s3://b/", "/data"},
		"s3://b=new":                            {"s3://b", "new"},
		"s3://b/d/=new/x=1":                     {"s3://b/d/", "new/x=1"},
		"s3://b/d=../new":                       {"s3://b/d", "../new"},
		"s3://b/d=mirror":                       {"s3://b/d", "mirror"},
		"s3://b/d=mirror=":                      {"s3://b/d=mirror", ""},
		"run=mirror":                            {"run=mirror", ""},
		"s3://b/a,b/year=2024/":                 {"s3://b/a,b/year=2024/", ""},
		"s3://b/year=2024=/data/year=2024":      {"s3://b/year=2024", "/data/year=2024"},
		"s3://b/year=2024/=gs://c?anonymous=1":  {"s3://b/year=2024/", "gs://c?anonymous=1"},
		"s3://b/=azblob://c?sig=YQ==":           {"s3://b/", "azblob://c?sig=YQ=="},
		"s3://b/=s3://b?endpoint=http://h:9":    {"s3://b/", "s3://b?endpoint=http://h:9"},
		"s3://b?region=r&endpoint=http://h:9/p": {"s3://b?region=r&endpoint=http://h:9/p", ""},
		`s3://b/d=C:\data`:                      {"s3://b/d", `C:\data`},
	} {
		if prefix, source := SplitMapping(text); [2]string{prefix, source} != want {
			t.Errorf("%s: got %q and %q", text, prefix, source)
		}
	}
}

func TestSuggest(t *testing.T) {
	for location, want := range map[string]string{
		"s3://b/a.nc":                    "s3://b/",
		"gcs://b/year=2024/a,b/a.nc":     "gs://b/year=2024/a,b/",
		"https://Host:443/d/a.nc?sig=x":  "https://host/d/",
		"http://host:8443/a%20b/a.nc":    "'http://host:8443/a b/'",
		"s3://b/$(rm x); it's/\x1b[2J/a": "'s3://b/$(rm x); it%27s/%1B[2J/'",
		"s3://b/x=/etc/a":                "s3://b/x%3D/etc/",
		"/data/été/a.nc":                 "'/data/été/'",
		"/data/a\u202eb/a.nc":            "file:///data/a%E2%80%AEb/",
	} {
		target, err := ParseReference(location, true)
		if got := Quote(target.Suggest()); got != want || err != nil {
			t.Errorf("%q: got %s, %v; want %s", location, got, err, want)
		}
	}
}

// FuzzReference checks that the prefix that a refusal suggests is safe to show and allows the
// reference, and that no reference brings a dot segment, a user or a cloud's parameter with it.
func FuzzReference(f *testing.F) {
	for _, seed := range []string{
		"s3://b/d/a b%#?.nc", "https://h:8/a%2Fb/c?x=1#y", "abfs://c@a.dfs.core.windows.net/d/e", "file:///a/../b/c", "/a=/b/c", "../a",
		"gcs://b/%2e%2e/a", "http://[::1]/a/b", "zip://a::s3://b/c", "s3://b/\xff'/x", "file:/a?b=c/d", "s3://b//a", "http://h/%%zz/a", "http://h'/a",
		"file://s3://b/a?endpoint=http://h",
	} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, literal bool) {
		target, err := ParseReference(text, literal)
		if err != nil || target.Local() && !filepath.IsAbs(target.Path) {
			return
		}
		if slices.Contains(strings.Split(target.Path, "/"), "..") || target.URL != nil && target.URL.User != nil {
			t.Fatalf("%q gives %+v", text, target)
		}
		if !target.Local() && !target.Web() && target.URL.RawQuery != "" && !strings.HasSuffix(target.Origin, ".core.windows.net") {
			t.Fatalf("%q gives the query %q", text, target.URL.RawQuery)
		}
		word := Quote(target.Suggest())
		if quoted, ok := strings.CutPrefix(word, "'"); ok {
			word = strings.TrimSuffix(quoted, "'")
		}
		if strings.ContainsFunc(word, func(r rune) bool { return r == '\'' || !unicode.IsPrint(r) }) {
			t.Fatalf("%q suggests %q", text, word)
		}
		prefix, source := SplitMapping(word)
		readings, err := ParsePrefix(prefix)
		if err != nil || source != "" || !slices.ContainsFunc(readings, func(p Target) bool { _, ok := target.Within(p); return ok }) {
			t.Fatalf("%q suggests %q, which is %+v, %q and %v", text, word, readings, source, err)
		}
	})
}
