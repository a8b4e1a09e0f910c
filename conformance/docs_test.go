package conformance

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
)

// documented returns, sorted, the names in code style in one column of a section's table in docs/formats.md.
func documented(t *testing.T, heading string, column int) []string {
	t.Helper()
	page, err := os.ReadFile("../docs/formats.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var names []string
	inCode := regexp.MustCompile("`([^`]+)`")
	for line := range strings.Lines(section) {
		if row, ok := strings.CutPrefix(line, "|"); ok {
			cell := strings.Split(strings.ReplaceAll(row, `\|`, "\x00"), "|")[column]
			for _, match := range inCode.FindAllStringSubmatch(cell, -1) {
				names = append(names, strings.ReplaceAll(match[1], "\x00", "|"))
			}
		}
	}
	slices.Sort(names)
	return names
}

func TestTheCodecTableMatchesTheRegistry(t *testing.T) {
	if got := documented(t, "Codecs", 0); !slices.Equal(got, codec.Names()) {
		t.Errorf("the table has\n%q\nand the registry\n%q", got, codec.Names())
	}
	var ids []string
	for _, name := range codec.Names() {
		if id, ok := strings.CutPrefix(name, "numcodecs."); ok {
			ids = append(ids, id)
		}
	}
	if got := documented(t, "Codecs", 1); !slices.Equal(got, ids) {
		t.Errorf("the table has the v2 ids\n%q\nand the registry\n%q", got, ids)
	}
}

// Run shows that the fixtures' types work, so the table must list just those.
func TestTheTypeTableMatchesTheFixtures(t *testing.T) {
	names := map[string]bool{}
	for _, f := range loadManifest(t).designed() {
		if f.Recipe.Format == 3 {
			var named struct{ Name string }
			if json.Unmarshal(f.Recipe.Type, &named.Name) != nil {
				must(t, json.Unmarshal(f.Recipe.Type, &named))
			}
			names[named.Name] = true
		}
	}
	if got, want := documented(t, "Data types", 0), slices.Sorted(maps.Keys(names)); !slices.Equal(got, want) {
		t.Errorf("the table has\n%q\nand the fixtures\n%q", got, want)
	}
	for _, name := range documented(t, "Data types", 1) {
		parsed, _, err := dtype.ParseNumPy(json.RawMessage(`"` + strings.Trim(name, `"`) + `"`))
		if err != nil || !parsed.Known() && name != "|O" {
			t.Errorf("the v2 type %s is not supported: %v", name, err)
		}
	}
}
