package keyencoding_test

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/keyencoding"
	"github.com/gozarr/gozarr/metadata"
)

func Example() {
	keys, err := keyencoding.New(metadata.KeyEncoding{Name: "default"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(keys.Key([]int{1, 23}))
	fmt.Println(keys.Parse("c/4/5", 2))
	// Output:
	// c/1/23
	// [4 5] true
}

func TestKeysOfTheSpecification(t *testing.T) {
	for _, c := range []struct {
		name, separator, key, scalar string
	}{
		{"", "", "c/1/23/45", "c"},
		{"default", ".", "c.1.23.45", "c"},
		{"v2", "", "1.23.45", "0"},
		{"v2", "/", "1/23/45", "0"},
	} {
		e, err := keyencoding.New(metadata.KeyEncoding{Name: c.name, Separator: c.separator})
		if err != nil {
			t.Fatal(err)
		}
		for key, coords := range map[string][]int{c.key: {1, 23, 45}, c.scalar: {}} {
			if got := string(e.Append([]byte("a/"), coords)); got != "a/"+key {
				t.Errorf("got %s, want a/%s", got, key)
			}
			if got, ok := e.Parse(key, len(coords)); !ok || !slices.Equal(got, coords) {
				t.Errorf("Parse(%q) = %v, %v", key, got, ok)
			}
		}
	}
}

func TestParseRefusesOtherSpellings(t *testing.T) {
	for _, key := range []string{"", "c", "c/1", "c/1/2/3", "1/2", "c.1.2", "c/01/2", "c/+1/2", "c/-1/2", "c/1/", "c/1/2.tmp", "c/1/99999999999999999999"} {
		if coords, ok := (keyencoding.Encoding{}).Parse(key, 2); ok {
			t.Errorf("Parse(%q) = %v", key, coords)
		}
	}
}

func TestNewRefusesUnknownEncodings(t *testing.T) {
	if _, err := keyencoding.New(metadata.KeyEncoding{Name: "fanout"}); !errors.Is(err, gozarr.ErrUnsupported) {
		t.Errorf("name: %v", err)
	}
	if _, err := keyencoding.New(metadata.KeyEncoding{Separator: "-"}); !errors.Is(err, gozarr.ErrInvalid) {
		t.Errorf("separator: %v", err)
	}
}
