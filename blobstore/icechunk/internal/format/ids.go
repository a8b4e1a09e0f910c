package format

import (
	"bytes"
	"encoding/base32"
	"strings"
)

// An ID names a snapshot, a manifest or a chunk file.
type ID [12]byte

// A NodeID names an array or a group for as long as it exists, even if it is moved.
type NodeID [8]byte

// FirstSnapshot is the id of the empty snapshot that every repository starts with.
var FirstSnapshot, _ = ParseID("1CECHNKREP0F1RSTCMT0")

var crockford = base32.NewEncoding("0123456789ABCDEFGHJKMNPQRSTVWXYZ").WithPadding(base32.NoPadding)

// String returns the id in Crockford's base 32, as in the names of files.
func (id ID) String() string { return crockford.EncodeToString(id[:]) }

func (id NodeID) String() string { return crockford.EncodeToString(id[:]) }

// Compare orders ids as the files' sorted lists do.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// Compare orders ids as the files' sorted lists do.
func (id NodeID) Compare(other NodeID) int { return bytes.Compare(id[:], other[:]) }

// ParseID reads an id's twenty characters, in either case.
func ParseID(text string) (id ID, ok bool) {
	text = strings.ToUpper(text)
	decoded, err := crockford.DecodeString(text)
	copy(id[:], decoded)
	return id, err == nil && id.String() == text
}

// idOf returns the id in a field's bytes. An absent field gives the zero id.
func idOf(field []byte) (id ID) {
	copy(id[:], field)
	return id
}

func nodeIDOf(field []byte) (id NodeID) {
	copy(id[:], field)
	return id
}

// RepoKey is the key of the one file that changes in a repository of spec 2.
const RepoKey = "repo"

// SnapshotKey returns the key of a snapshot's file.
func SnapshotKey(id ID) string { return "snapshots/" + id.String() }

// ManifestKey returns the key of a manifest's file.
func ManifestKey(id ID) string { return "manifests/" + id.String() }

// ChunkKey returns the key of a file of native chunks.
func ChunkKey(id ID) string {
	// Each read of a chunk needs one, so it takes a single allocation.
	return string(crockford.AppendEncode(append(make([]byte, 0, 32), "chunks/"...), id[:]))
}

// TransactionKey returns the key of the log of what a snapshot changed.
func TransactionKey(id ID) string { return "transactions/" + id.String() }
