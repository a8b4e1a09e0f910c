package metadata_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/metadata"
)

// shardConfig gives a sound configuration with more members. The last of two counts.
func shardConfig(members string) json.RawMessage {
	return []byte(extended(`{"chunk_shape":[2,5],"codecs":["bytes","unheard-of"],"index_codecs":["bytes"]`, members))
}

func TestShardingKeepsUnknownMembers(t *testing.T) {
	s := must(metadata.ParseSharding(shardConfig(`"chunk_shape":[2.0,5e0],"index_location":"start","note":{"a":1.0}`)))
	if !slices.Equal(s.ChunkShape, []int{2, 5}) || !s.IndexAtStart || len(s.Codecs) != 2 || len(s.IndexCodecs) != 1 {
		t.Fatalf("parsed %+v", s)
	}
	s.ChunkShape, s.IndexAtStart = []int{1, 5}, false
	wantJSON(t, string(must(s.Codec()).Config), `{"chunk_shape":[1,5],"codecs":[{"name":"bytes"},{"name":"unheard-of"}],
		"index_codecs":[{"name":"bytes"}],"index_location":"end","note":{"a":1.0}}`)
}

var badShardMembers = map[string]string{
	`"chunk_shape":[2.5,5]`:     "chunk_shape[0]",
	`"chunk_shape":[2,-5]`:      "chunk_shape[1]",
	`"index_location":"middle"`: `index_location is "middle"`,
	`"index_location":1`:        "index_location is 1",
	`"codecs":[]`:               "codecs",
	`"index_codecs":[7]`:        "index_codecs: codec",
}

func TestMalformedShardingIsReadAsFarAsPossible(t *testing.T) {
	for member, text := range badShardMembers {
		s, err := metadata.ParseSharding(shardConfig(member))
		wantError(t, err, gozarr.ErrInvalid, text)
		if !strings.HasPrefix(member, `"chunk_shape"`) && !slices.Equal(s.ChunkShape, []int{2, 5}) {
			t.Errorf("with %s, the chunk shape is %v", member, s.ChunkShape)
		}
	}
	_, err := metadata.ParseSharding([]byte(`{"chunk_shape":[1],"codecs":["bytes"]}`))
	wantError(t, err, gozarr.ErrInvalid, "index_codecs is missing")
	_, err = metadata.Sharding{Codecs: []metadata.Codec{{Name: "gzip", Config: []byte("{")}}}.Codec()
	wantError(t, err, gozarr.ErrInvalid, `codec "gzip"`)
}

func TestNewArraySpellsInnerChunkShapesPlainly(t *testing.T) {
	nested := func(outer, inner string) string {
		return `[{"name":"sharding_indexed","configuration":{"chunk_shape":` + outer + `,"note":1.0,"index_codecs":["bytes"],"codecs":
			[{"name":"sharding_indexed","configuration":{"chunk_shape":` + inner + `,"codecs":["bytes"],"index_codecs":["bytes"]}}]}}]`
	}
	odd := must(parse(v3(`"codecs":` + nested("[2.0,5]", "[1,5.0]"))))
	fresh := must(metadata.NewArray(odd.Spec()))
	wantJSON(t, string(must(json.Marshal(fresh.Codecs()))), nested("[2,5]", "[1,5]"))
}

// FuzzSharding checks that whatever is parsed can be written, and then parses as the same.
func FuzzSharding(f *testing.F) {
	f.Add([]byte(shardConfig(`"index_location":"start","chunk_shape":8.0,"x":NaN`)))
	for member := range badShardMembers {
		f.Add([]byte(shardConfig(member)))
	}
	names := func(s metadata.Sharding) (list []string) {
		for _, c := range slices.Concat(s.Codecs, []metadata.Codec{{}}, s.IndexCodecs) {
			list = append(list, string([]rune(c.Name))) // Writing replaces each byte that is not UTF-8.
		}
		return list
	}
	f.Fuzz(func(t *testing.T, config []byte) {
		first, err := metadata.ParseSharding(config)
		if err != nil {
			if !errors.Is(err, gozarr.ErrInvalid) && !errors.Is(err, gozarr.ErrTooLarge) {
				t.Fatalf("an error of no expected kind: %v", err)
			}
			return
		}
		second := must(metadata.ParseSharding(must(first.Codec()).Config))
		if !slices.Equal(first.ChunkShape, second.ChunkShape) || first.IndexAtStart != second.IndexAtStart || !slices.Equal(names(first), names(second)) {
			t.Fatalf("%+v was read back as %+v", first, second)
		}
	})
}
