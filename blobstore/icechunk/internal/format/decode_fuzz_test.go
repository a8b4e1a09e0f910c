package format_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// FuzzDecode gives a file to every decoder. Most seeds are decompressed, so that changes reach
// the flatbuffers.
func FuzzDecode(f *testing.F) {
	archive, err := zip.OpenReader("../../testdata/repositories.zip")
	if err != nil {
		f.Fatal(err)
	}
	defer archive.Close()
	for _, member := range archive.File {
		file, _ := fs.ReadFile(archive, member.Name) // A folder gives nothing.
		name := path.Base(member.Name)
		if name == format.ConfigKey || name == format.RepoKey {
			f.Add(name, file)
		}
		if !bytes.HasPrefix(file, []byte(format.Magic)) || path.Base(path.Dir(member.Name)) == "transactions" {
			continue
		}
		_, body, err := format.Unpack(file, format.FileType(file[format.HeaderSize-2]))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(name, slices.Concat(file[:format.HeaderSize-1], []byte{format.Uncompressed}, body))
	}
	f.Fuzz(func(t *testing.T, name string, file []byte) {
		sound := func(err error) bool {
			if err != nil && !errors.Is(err, gozarr.ErrCorrupt) && !errors.Is(err, gozarr.ErrUnsupported) && !errors.Is(err, gozarr.ErrTooLarge) {
				t.Fatalf("an error of no kind: %v", err)
			}
			return err == nil
		}
		checkMetadata := func(items []format.MetadataItem, spec uint8) {
			for _, item := range items {
				if text, err := item.JSON(spec); sound(err) && !json.Valid(text) {
					t.Fatalf("%q is not JSON", text)
				}
			}
		}
		id, isID := format.ParseID(name)
		if !isID {
			_, err := format.DecodeContainers(file, 1)
			sound(err)
		}
		if repo, err := format.DecodeRepo(file); sound(err) {
			_, err = format.DecodeContainers(repo.Config, 2)
			sound(err)
			for _, s := range repo.Snapshots {
				checkMetadata(repo.Snapshot(s.ID).Metadata, 2)
			}
		}
		if s, err := format.DecodeSnapshot(file, id); sound(err) {
			checkMetadata(s.Metadata, s.Spec)
			for _, node := range s.Nodes {
				if s.Node(node.Path) == nil {
					t.Fatalf("%q is not found", node.Path)
				}
			}
		}
		if m, err := format.DecodeManifest(file, id); sound(err) {
			for _, a := range m.Arrays {
				for i := 0; i < a.Len(); i += 1 + i/8 {
					if _, found, err := m.Array(a.Node).Find(a.AppendIndex(nil, i)); sound(err) && !found {
						t.Fatalf("reference %d is not found", i)
					}
				}
			}
		}
	})
}
