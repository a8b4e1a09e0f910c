package address_test

import (
	"errors"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
)

type adapters = []address.Adapter

var pipelines = map[string]address.Pipeline{
	"a.zarr":                      {Root: "a.zarr"},
	"a.zip|zip":                   {Root: "a.zip", Adapters: adapters{{Name: "zip"}}},
	"a|ZIP:/B.zip|Zip:c/|ZARR2:D": {Root: "a", Adapters: adapters{{Name: "zip", Text: "/B.zip"}, {Name: "zip", Text: "c/"}}, Node: "D", Format: 2},
	"s3://b?x=1|zarr3:/a%20b%7C/": {Root: "s3://b?x=1", Node: "a b|", Format: 3},
	"a|zarr:100%":                 {Root: "a", Node: "100%"},
	"a/|auto:":                    {Root: "a/"},
	"http://%|zarr:%40":           {Root: "http://%", Node: "@"},
	"a|vendor.x:y?z":              {Root: "a", Adapters: adapters{{Name: "vendor.x", Text: "y?z"}}},

	"s3://b/r|icechunk://branch.a%2Fb/t":      {Root: "s3://b/r", Adapters: adapters{{Name: "icechunk", Text: "//branch.a%2Fb/t"}}},
	"s3://b|icechunk:@branch.main/|zarr3:t2m": {Root: "s3://b", Adapters: adapters{{Name: "icechunk", Text: "@branch.main/"}}, Node: "t2m", Format: 3},

	// These have always been addresses.
	"a|b":                    {Root: "a|b"},
	"a|":                     {Root: "a|"},
	"a|b/c:d":                {Root: "a|b/c:d"},
	"http://h/a?token=1|abc": {Root: "http://h/a?token=1|abc"},
	"a|b.zip|zip:":           {Root: "a|b.zip", Adapters: adapters{{Name: "zip"}}},
}

func TestParse(t *testing.T) {
	for text, want := range pipelines {
		if got, err := address.Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
	for _, text := range []string{"a|zip:|", "a|zip:||zarr:", "a | zip:", "a|zarr3:|zip:", "a|zarr:..", "a|zarr:b/%2E%2E", "a|zarr:b//c", "a|zarr:%00", "a|zarr2:?x=1", "a|zarr:#"} {
		if _, err := address.Parse(text); !errors.Is(err, gozarr.ErrInvalid) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestNamesOnDiskAreLiteral(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip(`no name holds a "|"`)
	}
	t.Chdir(t.TempDir())
	if err := os.Mkdir("a|zip:b", 0o777); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"a|zip:b": "a|zip:b", "a|zip:b/new": "a|zip:b/new", "a|zip:b|zarr3:": "a|zip:b", "a|zip:bc": "a",
		"file://./a|zip:b?sync=false": "file://./a|zip:b?sync=false", "file://./a|zip:b?sync=false|zarr:": "file://./a|zip:b?sync=false",
	} {
		if root, _ := address.Split(text); root != want {
			t.Errorf("%s has the root %s, want %s", text, root, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range pipelines {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, parts := address.Split(text)
		if joined := strings.Join(append([]string{root}, parts...), "|"); joined != text {
			t.Fatalf("the parts make %q", joined)
		}
		p, err := address.Parse(text)
		if err != nil {
			return
		}
		p.Format = 0
		if again, err := address.Parse(p.Place()); err != nil || !reflect.DeepEqual(again, p) {
			t.Errorf("%+v is written as %q, which parses as %+v, %v", p, p.Place(), again, err)
		}
	})
}

func FuzzIdentify(f *testing.F) {
	f.Add([]byte("CDF\x01"))
	f.Add([]byte(strings.Repeat("\x00", 253) + "ustar\x00"))
	f.Fuzz(func(t *testing.T, head []byte) {
		if address.Identify(head).String() == "" {
			t.Error("the kind has no name")
		}
		if kind := address.Identify(append([]byte("PK\x03\x04"), head...)); kind != address.Zip {
			t.Errorf("a zip archive is called %s", kind)
		}
	})
}
