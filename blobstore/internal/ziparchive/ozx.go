package ziparchive

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"
	"path"
	"slices"
	"strings"
)

// SortForOZX moves each zarr.json to the front, breadth first, as OME-NGFF's RFC-9 recommends
// for a zipped OME-Zarr. Names that rank the same keep their order.
func SortForOZX(names []string) {
	rank := func(name string) int {
		if path.Base(name) != "zarr.json" {
			return math.MaxInt
		}
		return strings.Count(name, "/")
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
}

// OZXComment returns RFC-9's archive comment, given the root's zarr.json. The comment states the
// version of OME-Zarr, so there is none if the root has no such version.
func OZXComment(rootDocument []byte) string {
	const longestVersion = 100
	var root struct {
		Attributes struct{ OME struct{ Version string } }
	}
	err := json.Unmarshal(rootDocument, &root)
	version := root.Attributes.OME.Version
	if err != nil || version == "" || len(version) > longestVersion {
		return ""
	}
	quoted, _ := json.Marshal(version) // A string always has an encoding.
	return `{"ome":{"version":` + string(quoted) + `,"zipFile":{"centralDirectory":{"jsonFirst":true}}}}`
}

// EndAsZip64 takes the directory that archive/zip has written with no comment, and adds the
// comment and the Zip64 end records. RFC-9 recommends those at any size, but archive/zip writes
// them only if it must. See sections 4.3.14 to 4.3.16 of PKWARE's APPNOTE.
func EndAsZip64(directory []byte, comment string) []byte {
	const (
		endSize, locatorSize, zip64EndSize = 22, 20, 56
		zip64Signature, locatorSignature   = "PK\x06\x06", "PK\x06\x07"
		version45                          = 45
	)
	le := binary.LittleEndian
	n := len(directory) - endSize
	out, end := directory[:n], bytes.Clone(directory[n:])
	if n < locatorSize || !bytes.HasPrefix(out[n-locatorSize:], []byte(locatorSignature)) {
		members, size, start := uint64(le.Uint16(end[10:])), uint64(le.Uint32(end[12:])), uint64(le.Uint32(end[16:]))
		out = append(out, zip64Signature...)
		out = le.AppendUint64(out, zip64EndSize-12) // the size of what follows this field
		out = le.AppendUint16(out, version45)       // made by
		out = le.AppendUint16(out, version45)       // needed
		out = le.AppendUint64(out, 0)               // this disk, and the directory's
		out = le.AppendUint64(out, members)         // on this disk
		out = le.AppendUint64(out, members)
		out = le.AppendUint64(out, size)
		out = le.AppendUint64(out, start)

		out = append(out, locatorSignature...)
		out = le.AppendUint32(out, 0) // the disk of the record above
		out = le.AppendUint64(out, start+size)
		out = le.AppendUint32(out, 1) // disks

		// These values send a reader to the Zip64 record.
		copy(end[8:20], bytes.Repeat([]byte{0xff}, 12))
	}
	le.PutUint16(end[20:], uint16(len(comment)))
	return append(append(out, end...), comment...)
}
