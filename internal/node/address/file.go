package address

import (
	"bytes"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// IsArchive reports whether a file is named like a zip archive.
func IsArchive(name string) bool { return strings.EqualFold(path.Ext(name), ".zip") || IsOZX(name) }

// IsOZX reports whether a file is named like a zipped OME-Zarr.
func IsOZX(name string) bool { return strings.EqualFold(path.Ext(name), ".ozx") }

// IsReferenceSet reports whether a file or a folder is named like a kerchunk reference set.
func IsReferenceSet(name string) bool {
	name = strings.ToLower(name)
	return name != "zarr.json" && slices.ContainsFunc([]string{".json", ".json.zst", ".json.zstd", ".json.gz", ".parq", ".parquet"}, func(suffix string) bool {
		return strings.HasSuffix(name, suffix)
	})
}

// IsParquetName reports whether a folder is named like a reference set in Parquet.
func IsParquetName(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return extension == ".parq" || extension == ".parquet"
}

// IsParquetSet reports whether a .zmetadata is that of a kerchunk set in Parquet, which also says
// how many references each file has.
func IsParquetSet(zmetadata []byte) bool {
	if !bytes.Contains(zmetadata, []byte(RecordSize)) {
		return false
	}
	whole, err := jsondoc.Parse(zmetadata)
	if err != nil {
		return false // Whoever parses it as consolidated metadata reports that.
	}
	members, _ := whole.Object()
	return members.Get(RecordSize) != nil
}

// RecordSize is the member by which [IsParquetSet] knows a set.
const RecordSize = "record_size"

// A NotStoreError reports a file that is of another kind than a store. It wraps [gozarr.ErrUnsupported].
type NotStoreError struct {
	Name string
	Kind Kind
}

func (e NotStoreError) Error() string { return e.Unwrap().Error() + ": " + e.Finding() }
func (e NotStoreError) Unwrap() error { return gozarr.ErrUnsupported }

// Finding says what the file is, and what to do with it.
func (e NotStoreError) Finding() string {
	finding := e.Name + " is " + e.Kind.name + ", not a Zarr store"
	if e.Kind.advice != "" {
		finding += "; " + e.Kind.advice + " it first"
	}
	return finding
}

// A Kind is a file format.
type Kind struct{ name, advice string }

// String returns the kind's name with its article, as in "a TIFF file".
func (k Kind) String() string { return k.name }

// MayBeReferenceSet reports whether a file of this kind and name is worth reading as a kerchunk set.
// A damaged one may be of no kind at all.
func (k Kind) MayBeReferenceSet(name string) bool {
	if k == JSON || k == zstdKind {
		return !IsArchive(name)
	}
	return IsReferenceSet(name) && (k == gzipKind || k == Unknown || k == mediaTypes["text/plain"])
}

var gzipKind, zstdKind = Kind{"a gzip file", "unpack"}, Kind{"a zstd file", "unpack"}

// The kinds that callers tell apart.
var (
	Unknown = Kind{name: "a file of an unknown kind"}
	Zip     = Kind{name: "a zip archive"}
	HTML    = Kind{name: "an HTML page"}
	JSON    = Kind{name: "a JSON file"}
)

// HeadSize is how much of a file's start [Identify] looks at.
const HeadSize = 4096

// signatures has the formats of science and of archives, most of which no MIME sniffer knows.
var signatures = []struct {
	kind    Kind
	offsets []int
	magics  []string
}{
	// A tar archive starts with a member's name, which may look like anything below.
	{Kind{"a tar archive", "unpack"}, []int{257}, []string{"ustar\x00", "ustar  \x00"}},
	{Kind{"a NetCDF classic file", "convert"}, []int{0}, []string{"CDF\x01", "CDF\x02", "CDF\x05"}},
	// A user block, such as MATLAB writes, moves the signature to a power of two.
	{Kind{"an HDF5 or NetCDF-4 file", "convert"}, []int{0, 512, 1024, 2048}, []string{"\x89HDF\r\n\x1a\n"}},
	{Kind{"an HDF4 file", "convert"}, []int{0}, []string{"\x0e\x03\x13\x01"}},
	{Kind{"a TIFF file", "convert"}, []int{0}, []string{"II*\x00", "MM\x00*"}},
	{Kind{"a BigTIFF file", "convert"}, []int{0}, []string{"II+\x00", "MM\x00+"}},
	{Kind{"a GRIB file", "convert"}, []int{0}, []string{"GRIB"}},
	{Kind{"a FITS file", "convert"}, []int{0}, []string{"SIMPLE  ="}},
	{Kind{"a DICOM file", "convert"}, []int{128}, []string{"DICM"}},
	{Kind{"a Parquet file", "convert"}, []int{0}, []string{"PAR1"}},
	{Kind{"a NumPy .npy file", "import"}, []int{0}, []string{"\x93NUMPY"}},
	{Kind{"an SQLite database", ""}, []int{0}, []string{"SQLite format 3\x00"}},
	{gzipKind, []int{0}, []string{"\x1f\x8b"}},
	{Kind{"a bzip2 file", "unpack"}, []int{0}, []string{"BZh"}},
	{Kind{"an xz file", "unpack"}, []int{0}, []string{"\xfd7zXZ\x00"}},
	{zstdKind, []int{0}, []string{"\x28\xb5\x2f\xfd"}},
	{Kind{"a 7z archive", "unpack"}, []int{0}, []string{"7z\xbc\xaf\x27\x1c"}},
	{Kind{"a RAR archive", "unpack"}, []int{0}, []string{"Rar!\x1a\x07"}},
	{Kind{"a Git LFS pointer", "fetch"}, []int{0}, []string{"version https://git-lfs"}},
}

var mediaTypes = map[string]Kind{
	"text/html":       HTML,
	"text/xml":        {name: "an XML file"},
	"text/plain":      {name: "a text file"},
	"image/png":       {name: "a PNG image"},
	"image/jpeg":      {name: "a JPEG image"},
	"application/pdf": {name: "a PDF file"},
}

// Identify tells a file's kind from its first [HeadSize] bytes, or from all of a shorter one.
func Identify(head []byte) Kind {
	const zipMagic = "PK\x03\x04"
	if len(head) == 0 {
		return Unknown
	}
	// This comes first, since a stored member may put its own signature at any offset.
	if n := min(len(head), len(zipMagic)); string(head[:n]) == zipMagic[:n] {
		return Zip
	}
	for _, s := range signatures {
		for _, offset := range s.offsets {
			for _, magic := range s.magics {
				if offset < len(head) && bytes.HasPrefix(head[offset:], []byte(magic)) {
					return s.kind
				}
			}
		}
	}
	head = bytes.TrimPrefix(head, []byte("\ufeff"))
	mediaType, _, _ := strings.Cut(http.DetectContentType(head), ";")
	if mediaType == "text/plain" && bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) {
		return JSON
	}
	if kind, ok := mediaTypes[mediaType]; ok {
		return kind
	}
	return Unknown
}
