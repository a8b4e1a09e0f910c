package metadata_test

import (
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/metadata"
)

func groupWith(nodes string) string {
	return `{"zarr_format":3,"node_type":"group","attributes":{},
		"consolidated_metadata":{"kind":"inline","must_understand":false,"metadata":{` + nodes + `}}}`
}

var (
	inlineGroup = groupWith(`"a-b":` + v3("") + `,"/a":` + groupWith(`"x":`+v3("")) + `,"bad":` + v3(`"shape":null`))
	zmetadata   = `{"zarr_consolidated_format":1,"metadata":{".zgroup":{"zarr_format":2},".zattrs":{"r":1},
		"a/.zgroup":{"zarr_format":2},"a/.zattrs":{},"a/x/.zarray":` + v2("") + `,"a/x/.zattrs":{"u":2.0}}}`
)

func TestConsolidatedV3(t *testing.T) {
	g := must(metadata.ParseV3([]byte(inlineGroup))).Group
	g = reparse(t, metadata.Node{Group: g.WithAttributes(attributes(`{"new":1}`))}).Group
	c := g.Consolidated()
	if want := []string{"a", "a/x", "a-b", "bad"}; !slices.Equal(c.Paths(), want) {
		t.Errorf("got %v, want %v", c.Paths(), want)
	}
	if must(c.Node("a/x")).Array == nil || must(c.Node("a")).Group.Consolidated() != nil {
		t.Error("the nested copy was not flattened")
	}
	_, err := c.Node("bad")
	wantError(t, err, gozarr.ErrCorrupt, "bad/zarr.json")
	_, err = c.Node("absent")
	wantError(t, err, gozarr.ErrNotFound, "absent")
	if want := []string{"a-b", "bad"}; !slices.Equal(c.Without("a").Paths(), want) || c.Without("a/y") != c {
		t.Errorf("without a: %v", c.Without("a").Paths())
	}
	wantJSON(t, string(must(g.WithConsolidated(nil).Documents())[0].Data), `{"zarr_format":3,"node_type":"group","attributes":{"new":1}}`)
}

func TestUnusableInlineCopyIsIgnoredAndKept(t *testing.T) {
	const start = `{"zarr_format":3,"node_type":"group","attributes":{},"consolidated_metadata":`
	for _, doc := range []string{start + `{"kind":"external","must_understand":false}}`, start + `null}`, groupWith(`"../up":` + v3(""))} {
		g := must(metadata.ParseV3([]byte(doc))).Group
		if g.Consolidated() != nil {
			t.Errorf("used %s", doc)
		}
		wantJSON(t, string(must(g.Documents())[0].Data), doc)
	}
	_, err := metadata.ParseV3([]byte(start + `{"kind":"external"}}`))
	wantError(t, err, gozarr.ErrUnsupported, "external")
}

func TestConsolidatedV2(t *testing.T) {
	g := must(metadata.ParseV2Consolidated([]byte(zmetadata)))
	nodes := map[string]metadata.Node{}
	for _, path := range g.Consolidated().Paths() {
		nodes[path] = must(g.Consolidated().Node(path))
	}
	docs := must(g.WithConsolidated(must(metadata.NewConsolidated(nodes))).Documents())
	if len(docs) != 3 || docs[1].Name != ".zmetadata" || docs[2].Name != ".zgroup" {
		t.Fatalf("got %s", docs)
	}
	wantJSON(t, string(docs[1].Data), zmetadata)

	_, err := must(g.ToFormat(3)).WithConsolidated(g.Consolidated()).Documents()
	wantError(t, err, gozarr.ErrUnsupported, "other format")
	_, err = metadata.NewConsolidated(map[string]metadata.Node{"../a": {Group: g}})
	wantError(t, err, gozarr.ErrInvalid, "../a")
}
