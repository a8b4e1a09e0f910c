package conformance

import (
	"archive/tar"
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// packedFixtures is the output of generate/generate.py.
//
//go:embed fixtures.tar.zst
var packedFixtures []byte

type manifest struct {
	Factors    map[string][]string // the levels of each factor of the design
	Impossible [][2][2]string      // pairs of (factor, level) that no array can have
	Fixtures   []*fixture
}

type fixture struct {
	Name   string
	Writer string            // "zarr-python", "tensorstore" or "specification"
	Levels map[string]string // its place in the design; nil for an oddity
	Shape  []int             // nil if it must be refused
	Error  string            // what a refusal must name; "" if it must be read
	Recipe *recipe           // nil for an oddity
	Unread map[string]string // why each peer that cannot read it cannot

	number   int
	objects  map[string][]byte
	expected []byte // raw elements of the whole array
	written  []byte // raw elements given to the writer, before any lossy codec
}

// designed returns the fixtures that are no oddities, and so can be written.
func (m *manifest) designed() []*fixture {
	return slices.DeleteFunc(slices.Clone(m.Fixtures), func(f *fixture) bool { return f.Recipe == nil })
}

func loadManifest(t *testing.T) *manifest {
	t.Helper()
	m, err := unpackedManifest()
	if err != nil {
		t.Fatalf("unpacking the fixtures: %v", err)
	}
	return m
}

var unpackedManifest = sync.OnceValues(func() (*manifest, error) {
	files, err := unpack(packedFixtures)
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(files["manifest.json"], &m); err != nil {
		return nil, err
	}
	byName := map[string]*fixture{}
	for i, f := range m.Fixtures {
		f.number, f.objects = i, map[string][]byte{}
		f.expected, f.written = files["expected/"+f.Name], files["written/"+f.Name]
		byName[f.Name] = f
	}
	for path, data := range files {
		if rest, ok := strings.CutPrefix(path, "stores/"); ok {
			name, key, _ := strings.Cut(rest, "/")
			byName[name].objects[key] = data
		}
	}
	return &m, nil
})

// unpack returns the files of a zstd-compressed tar archive by their paths.
func unpack(archive []byte) (map[string][]byte, error) {
	stream, err := zstd.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	files := map[string][]byte{}
	for members := tar.NewReader(stream); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err != nil {
			return nil, err
		}
		if files[header.Name], err = io.ReadAll(members); err != nil {
			return nil, err
		}
	}
}
