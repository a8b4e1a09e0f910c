package split

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
)

// vector is a case recorded from TensorFlow Datasets.
type vector struct {
	Splits        map[string][]int
	SplitOrder    []string `json:"split_order"`
	Spec          string
	NumExamples   int `json:"num_examples"`
	Instructions  []Instruction
	Error         errorKind
	N             int
	DropRemainder bool `json:"drop_remainder"`
	Parts         [][]Instruction
	Recommended   string
}

func (v vector) infos() []Info {
	order := v.SplitOrder
	if order == nil {
		order = slices.Sorted(maps.Keys(v.Splits))
	}
	var infos []Info
	for _, name := range order {
		infos = append(infos, Info{Name: name, ShardLengths: v.Splits[name]})
	}
	return infos
}

type vectors struct {
	Cases  []vector
	Even   []vector `json:"even_splits"`
	Quirks []vector `json:"tfds_quirks"`
}

func loadVectors(t testing.TB) vectors {
	t.Helper()
	data, err := os.ReadFile("testdata/vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	var v vectors
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	if len(v.Cases) == 0 || len(v.Even) == 0 || len(v.Quirks) == 0 {
		t.Fatal("a section of the vectors is empty")
	}
	return v
}

func kindOf(err error) errorKind {
	if e, ok := errors.AsType[*SpecError](err); ok {
		return e.kind
	}
	if err != nil {
		return errorKind(err.Error())
	}
	return ""
}

func taken(instructions []Instruction) int {
	total := 0
	for _, in := range instructions {
		total += in.Take
	}
	return total
}

func TestResolveVectors(t *testing.T) {
	for _, v := range loadVectors(t).Cases {
		got, err := Resolve(v.Spec, v.infos())
		if kindOf(err) != v.Error || !slices.Equal(got, v.Instructions) || taken(got) != v.NumExamples {
			t.Errorf("%q: got %v, %v; want %v, %q", v.Spec, got, err, v.Instructions, v.Error)
		}
	}
}

func TestEvenVectors(t *testing.T) {
	for _, v := range loadVectors(t).Even {
		got, err := Even(v.Spec, v.infos(), v.N, v.DropRemainder)
		if err != nil || !slices.EqualFunc(got, v.Parts, slices.Equal) {
			t.Errorf("%q in %d: got %v, %v; want %v", v.Spec, v.N, got, err, v.Parts)
		}
	}
}

func TestQuirksGetTheRecommendedAnswer(t *testing.T) {
	answers := map[string]errorKind{"empty result": "", "syntax error": badSyntax}
	for _, v := range loadVectors(t).Quirks {
		want, known := answers[v.Recommended]
		if got, err := Resolve(v.Spec, v.infos()); !known || len(got) != 0 || kindOf(err) != want {
			t.Errorf("%q: got %v, %v; want %s", v.Spec, got, err, v.Recommended)
		}
	}
}

var sample = []Info{{"train", []int{20, 0, 13}}, {"test", []int{7}}, {"vide", nil}}

func TestErrorsPointAtThePlace(t *testing.T) {
	for _, c := range []struct {
		spec string
		kind error
		text string
	}{
		{"train[1:5:2]", gozarr.ErrInvalid, `column 10 (":2]"): expected "]"`},
		{"train[:8", gozarr.ErrInvalid, "at the end"},
		{"été+tset[x]", gozarr.ErrInvalid, `column 10 ("x]")`},
		{"train+tset", gozarr.ErrNotFound, `column 7 ("tset"): unknown split "tset"; the splits are [train, test, vide]`},
		{"test[:8]", gozarr.ErrBounds, `split "test" has 7 rows`},
		{"test[-99999999999999999999:]", gozarr.ErrBounds, "column 6"},
		{"nope+test[:101%]", gozarr.ErrBounds, "101% is outside"},
		{"test[:101%]+train[", gozarr.ErrBounds, "column 7"},
	} {
		if _, err := Resolve(c.spec, sample); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%q: got %v; want %v with %q", c.spec, err, c.kind, c.text)
		}
	}
}

func TestBadArguments(t *testing.T) {
	for _, c := range []struct {
		splits []Info
		n      int
		kind   error
	}{
		{[]Info{{Name: "a"}, {Name: "a"}}, 1, gozarr.ErrExists},
		{[]Info{{Name: "all"}}, 1, gozarr.ErrInvalid},
		{[]Info{{Name: "a/b"}}, 1, gozarr.ErrInvalid},
		{[]Info{{"a", []int{-1}}}, 1, gozarr.ErrInvalid},
		{[]Info{{"a", []int{math.MaxInt, 1}}}, 1, gozarr.ErrInvalid},
		{sample, 0, gozarr.ErrInvalid},
		{sample, math.MaxInt, gozarr.ErrTooLarge},
	} {
		if _, err := Even("all", c.splits, c.n, false); !errors.Is(err, c.kind) {
			t.Errorf("%v in %d: got %v, want %v", c.splits, c.n, err, c.kind)
		}
	}
}

func TestWarnings(t *testing.T) {
	for spec, want := range map[string]int{
		"train[-1%:]": 1, "train[-1:-1%]": 2, "train[-2%:]": 0, "train[-0%:]": 0, "train[-1:]": 0, "vide[-1%:]": 0, "all": 0, "[": 0,
	} {
		if got := Warnings(spec, sample); len(got) != want {
			t.Errorf("%q: got %q, want %d warnings", spec, got, want)
		}
	}
}

func TestDiff(t *testing.T) {
	for want, other := range map[string][]Info{
		"":                          sample,
		"only in the first":         sample[:2],
		"only in the second":        append(sample[:3:3], Info{Name: "x"}),
		"7 rows in the first and 8": {sample[0], {"test", []int{8}}, sample[2]},
		"[7] in the first and [3 4": {sample[0], {"test", []int{3, 4}}, sample[2]},
		"order":                     {sample[1], sample[0], sample[2]},
	} {
		got := Diff(sample, other)
		if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzSpec(f *testing.F) {
	for i, v := range loadVectors(f).Cases {
		f.Add(v.Spec, uint8(i))
	}
	f.Fuzz(func(t *testing.T, spec string, parts uint8) {
		whole, err := Resolve(spec, sample)
		if err != nil {
			if e, ok := errors.AsType[*SpecError](err); !ok || e.Offset > len(spec) || !strings.Contains(e.Error(), e.Reason) {
				t.Fatalf("the error has no place: %#v", err)
			}
			return
		}
		divided, err := Even(spec, sample, int(parts)+1, false)
		if err != nil {
			t.Fatal(err)
		}
		if !maps.Equal(countRows(t, whole), countRows(t, slices.Concat(divided...))) {
			t.Fatalf("the parts %v are not the rows %v", divided, whole)
		}
	})
}

func countRows(t *testing.T, instructions []Instruction) map[Instruction]int {
	counts := map[Instruction]int{}
	for _, in := range instructions {
		info, _ := find(sample, in.Split)
		if in.Skip < 0 || in.Take < 1 || in.Skip+in.Take > info.ShardLengths[in.Shard] {
			t.Fatalf("%v is outside its shard", in)
		}
		for row := range in.Take {
			counts[Instruction{in.Split, in.Shard, in.Skip + row, 1}]++
		}
	}
	return counts
}
