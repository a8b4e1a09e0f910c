package node_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
)

const (
	undeclared = ``
	dots       = `, "dimension_separator": "."`
	slashes    = `, "dimension_separator": "/"`
)

// cubeKeys returns the keys of a v2 array of three dimensions, whose path has a dot in it.
func cubeKeys(t *testing.T, separator string) *node.ChunkKeys {
	t.Helper()
	zarray := `{"zarr_format": 2, "shape": [4, 4, 4], "chunks": [1, 1, 1], "dtype": "|i1", "order": "C",
		"fill_value": 0, "compressor": null, "filters": null` + separator + `}`
	m, err := metadata.ParseV2Array([]byte(zarray), nil)
	if err != nil {
		t.Fatal(err)
	}
	keys, err := node.NewChunkKeys("a.b", m)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func storeWith(t *testing.T, keys ...string) *blobstore.Store {
	t.Helper()
	st := faultstore.New(true).Open(nil)
	for _, key := range keys {
		if err := st.Put(t.Context(), key, []byte{1}); err != nil {
			t.Fatal(err)
		}
	}
	return st
}

func TestFindTriesNestedKeysUntilADottedOneIsFound(t *testing.T) {
	keys := cubeKeys(t, undeclared)
	answers := map[string]error{"a.b/0/0/1": nil, "a.b/0.0.2": gozarr.ErrCorrupt, "a.b/0.0.3": nil}
	for _, step := range []struct {
		last  int
		tried []string
		err   error
	}{
		{1, []string{"a.b/0.0.1", "a.b/0/0/1"}, nil},
		{2, []string{"a.b/0.0.2"}, gozarr.ErrCorrupt},
		{0, []string{"a.b/0.0.0", "a.b/0/0/0"}, gozarr.ErrNotFound},
		{3, []string{"a.b/0.0.3"}, nil},
		{0, []string{"a.b/0.0.0"}, gozarr.ErrNotFound},
	} {
		var tried []string
		err := keys.Find(keys.Key([]int{0, 0, step.last}), func(key string) error {
			tried = append(tried, key)
			if err, known := answers[key]; known {
				return err
			}
			return gozarr.ErrNotFound
		})
		if !errors.Is(err, step.err) || !slices.Equal(tried, step.tried) {
			t.Errorf("tried %q and got %v, want %q and %v", tried, err, step.tried, step.err)
		}
	}
}

func TestParseAcceptsExactlyTheSpellings(t *testing.T) {
	coords := []int{1, 2, 3}
	for separator, want := range map[string][]string{
		undeclared: {"a.b/1.2.3", "a.b/1/2/3"},
		dots:       {"a.b/1.2.3"},
		slashes:    {"a.b/1/2/3"},
	} {
		keys := cubeKeys(t, separator)
		if got := keys.Spellings(coords); !slices.Equal(got, want) {
			t.Errorf("%q: spellings %q, want %q", separator, got, want)
		}
		for _, key := range []string{"a.b/1.2.3", "a.b/1/2/3", "a.b/1/2.3", "a.b/1.2", "1.2.3", "a.bc/1.2.3", "a.b/.zarray"} {
			got, ok := keys.Parse(key)
			if ok != slices.Contains(want, key) || ok && !slices.Equal(got, coords) {
				t.Errorf("%q: Parse(%q) = %v, %v", separator, key, got, ok)
			}
		}
	}
}

func TestTheStoreShowsWhetherKeysAreNested(t *testing.T) {
	for _, c := range []struct {
		separator string
		stored    []string
		nested    bool
	}{
		{undeclared, nil, false},
		{undeclared, []string{"a.b/0.0.0", "a.b/notes/0"}, false},
		{undeclared, []string{"a.b/1/0/0"}, true},
		{dots, []string{"a.b/1/0/0"}, false},
		{slashes, []string{"a.b/1/0/0"}, false},
	} {
		keys, st := cubeKeys(t, c.separator), storeWith(t, c.stored...)
		if nested, err := keys.StoredNested(t.Context(), st); nested != c.nested || err != nil {
			t.Errorf("%v: StoredNested = %v, %v", c, nested, err)
		}
		var refusal error
		if c.nested {
			refusal = gozarr.ErrUnsupported
		}
		if err := keys.CheckWritable(t.Context(), st); !errors.Is(err, refusal) {
			t.Errorf("%v: CheckWritable = %v", c, err)
		}
	}
	mixed := storeWith(t, "a.b/0.0.0", "a.b/1/0/0")
	if _, err := cubeKeys(t, undeclared).StoredNested(t.Context(), mixed); !errors.Is(err, gozarr.ErrCorrupt) {
		t.Errorf("chunks of both kinds: %v", err)
	}
}
