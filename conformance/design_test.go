package conformance

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/codec"
)

type level = [2]string // a factor and one of its levels

func pairsMet(m *manifest) map[[2]level]bool {
	met := map[[2]level]bool{}
	for _, f := range m.Fixtures {
		for a, x := range f.Levels {
			for b, y := range f.Levels {
				met[[2]level{{a, x}, {b, y}}] = true
			}
		}
	}
	return met
}

func TestEveryPossiblePairIsCovered(t *testing.T) {
	m := loadManifest(t)
	met, impossible := pairsMet(m), map[[2]level]bool{}
	for _, pair := range m.Impossible {
		impossible[pair], impossible[[2]level{pair[1], pair[0]}] = true, true
	}
	var levels []level
	for factor, names := range m.Factors {
		for _, name := range names {
			levels = append(levels, level{factor, name})
		}
	}
	covered := 0
	for i, a := range levels {
		if !met[[2]level{a, a}] {
			t.Errorf("no fixture has %v", a)
		}
		for _, b := range levels[:i] {
			switch pair := [2]level{a, b}; {
			case a[0] == b[0]:
			case met[pair] == impossible[pair]:
				t.Errorf("%v: met is %v and impossible is %v", pair, met[pair], impossible[pair])
			case met[pair]:
				covered++
			}
		}
	}
	t.Logf("%d pairs covered, %d impossible", covered, len(m.Impossible))
}

// The generator says what is impossible, so a rule that is too broad would go unseen.
func TestFactorsThatAlwaysCombine(t *testing.T) {
	m := loadManifest(t)
	met := pairsMet(m)
	require := func(a level, factor string) {
		for _, name := range m.Factors[factor] {
			if b := (level{factor, name}); !met[[2]level{a, b}] {
				t.Errorf("no fixture has %v with %v", a, b)
			}
		}
	}
	for _, compressor := range m.Factors["compressor"] {
		for _, factor := range []string{"type", "filter", "wrapper", "sharding", "shape", "keys", "format", "grid", "variant"} {
			require(level{"compressor", compressor}, factor)
		}
	}
	for _, factor := range []string{"type", "filter", "wrapper", "sharding"} {
		for _, a := range []level{{"order", "F"}, {"written", "part"}, {"shape", "edge"}, {"shape", "empty"}} {
			require(a, factor)
		}
	}
	require(level{"shape", "scalar"}, "type")
	require(level{"grid", "rectilinear"}, "sharding")
}

func TestEveryRegisteredCodecHasAFixture(t *testing.T) {
	var v2, v3 []byte
	for _, f := range loadManifest(t).Fixtures {
		if f.Shape != nil {
			v2, v3 = append(v2, f.objects[".zarray"]...), append(v3, f.objects["zarr.json"]...)
		}
	}
	for _, name := range codec.Names() {
		id, inV2 := strings.CutPrefix(name, "numcodecs.")
		if !bytes.Contains(v3, []byte(`"`+name+`"`)) && (!inV2 || !bytes.Contains(v2, []byte(`"`+id+`"`))) {
			t.Errorf("no fixture uses %s", name)
		}
	}
}

func TestThePeersWroteEveryCommonFeature(t *testing.T) {
	m := loadManifest(t)
	written := map[level]bool{}
	for _, f := range m.Fixtures {
		for factor, name := range f.Levels {
			written[level{factor, name}] = written[level{factor, name}] || f.Writer != "specification"
		}
	}
	required := maps.Clone(m.Factors)
	required["type"], required["serializer"] = nil, []string{"plain"}
	for _, core := range coreTypes {
		required["type"] = append(required["type"], core.String())
	}
	for factor, names := range required {
		for _, name := range names {
			if !written[level{factor, name}] && (factor != "filter" || strings.HasPrefix(name, "numcodecs.")) {
				t.Errorf("no peer wrote a fixture with the %s %s", factor, name)
			}
		}
	}
}
