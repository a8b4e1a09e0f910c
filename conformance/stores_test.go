package conformance

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
)

// A listedArray is an entry of the manifest.json of a folder of stores. With both a
// hash and an error, either outcome is right.
type listedArray struct {
	Store, Array string
	Select       string
	Kind         string // as NumPy names types: "f4"
	SHA256       string // of the raw elements, perhaps with every NaN made the canonical one
	Error        string // what the message must contain
}

func TestDamagedStores(t *testing.T) {
	folder := t.TempDir()
	for name, data := range unpackFile(t, "testdata/faults.tar.zst") {
		file := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, data, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	checkFolder(t, folder)
}

// The corpus is test data of other Zarr projects, kept beside the repository.
func TestCorpus(t *testing.T) {
	folder := os.Getenv("GOZARR_CORPUS")
	if folder == "" {
		folder = "../../shared/corpus"
		if _, err := os.Stat(folder); err != nil {
			t.Skip("set GOZARR_CORPUS to a folder of stores with a manifest.json")
		}
	}
	checkFolder(t, folder)
}

func unpackFile(t *testing.T, name string) map[string][]byte {
	t.Helper()
	archive, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	files, err := unpack(archive)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func checkFolder(t *testing.T, folder string) {
	listing, err := os.ReadFile(filepath.Join(folder, "manifest.json"))
	if err != nil {
		t.Fatal(err)
	}
	var entries []listedArray
	if err := json.Unmarshal(listing, &entries); err != nil || len(entries) == 0 {
		t.Fatalf("the manifest has %d entries: %v", len(entries), err)
	}
	for _, entry := range entries {
		t.Run(path.Join(entry.Store, entry.Array), func(t *testing.T) { entry.check(t, folder) })
	}
}

func (e listedArray) check(t *testing.T, folder string) {
	raw, err := e.read(t, folder)
	if err == nil {
		if hash(raw) != e.SHA256 && hash(withCanonicalNaNs(raw, e.Kind)) != e.SHA256 {
			t.Fatalf("wrong values and no error; an error would have to name %q", e.Error)
		}
		return
	}
	// The names of these stores tell what is wrong with them.
	message := strings.ReplaceAll(filepath.ToSlash(err.Error()), e.Store, "")
	if e.Array != "" {
		message = strings.ReplaceAll(message, e.Array, "")
	}
	if e.Error == "" || !strings.Contains(message, e.Error) {
		t.Fatalf("%v; want an error only if it names %q", err, e.Error)
	}
	if !errors.Is(err, gozarr.ErrCorrupt) && !errors.Is(err, gozarr.ErrUnsupported) && !errors.Is(err, gozarr.ErrTooLarge) {
		t.Errorf("%v is none of corrupt, unsupported and too large", err)
	}
}

func (e listedArray) read(t *testing.T, folder string) ([]byte, error) {
	st, err := blobstore.Open(t.Context(), filepath.Join(folder, e.Store))
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	var selectors []array.Selector
	if e.Select != "" {
		if selectors, err = array.ParseSelection(e.Select); err != nil {
			t.Fatal(err)
		}
	}
	_, values, err := readWhole(t.Context(), st, e.Array, selectors...)
	if err != nil {
		return nil, err
	}
	return rawOf(values), nil
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func withCanonicalNaNs(raw []byte, kind string) []byte {
	size := map[string]int{"f2": 2, "f4": 4, "f8": 8, "c8": 4, "c16": 8}[kind]
	if size == 0 {
		return raw
	}
	infinity := map[int]uint64{2: 0x7c00, 4: 0x7f800000, 8: 0x7ff << 52}[size]
	sign := uint64(1) << (8*size - 1)
	nan := binary.LittleEndian.AppendUint64(nil, infinity|infinity>>1)
	out := slices.Clone(raw)
	for element := range slices.Chunk(out, size) {
		var bits [8]byte
		copy(bits[:], element)
		if binary.LittleEndian.Uint64(bits[:])&^sign > infinity {
			copy(element, nan)
		}
	}
	return out
}
