package icechunk

import (
	"fmt"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// A SnapshotID names one version of a repository for ever. The zero SnapshotID names none.
type SnapshotID [12]byte

// ParseSnapshotID reads the twenty characters of an id, in either case.
func ParseSnapshotID(text string) (SnapshotID, error) {
	id, ok := format.ParseID(text)
	if !ok {
		return SnapshotID{}, fmt.Errorf("%w: %.200q is not a snapshot id, such as %v", gozarr.ErrInvalid, text, format.FirstSnapshot)
	}
	return SnapshotID(id), nil
}

// String returns the id as Icechunk shows it.
func (id SnapshotID) String() string { return format.ID(id).String() }

// MarshalText returns the id as Icechunk shows it.
func (id SnapshotID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText is [ParseSnapshotID].
func (id *SnapshotID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseSnapshotID(string(text))
	return err
}

// The kinds of name that a snapshot can have, as addresses and the folders of spec 1 spell them.
const (
	branchKind = "branch"
	tagKind    = "tag"
)

// A Version picks a snapshot: by a branch, by a tag or by its id. The zero Version is the branch "main".
type Version struct {
	kind     string // empty for a snapshot id, and in the zero Version
	name     string
	snapshot SnapshotID
	exact    bool // it is a snapshot id
}

// Branch picks the snapshot that a branch is at when the Version is used.
func Branch(name string) Version {
	if name == "main" {
		return Version{}
	}
	return Version{kind: branchKind, name: name}
}

// Tag picks the snapshot that a tag names.
func Tag(name string) Version { return Version{kind: tagKind, name: name} }

// Snapshot picks a snapshot by its id.
func Snapshot(id SnapshotID) Version { return Version{snapshot: id, exact: true} }

// ParseVersion reads "branch.NAME", "tag.NAME" or a snapshot id. The name is not percent-encoded.
func ParseVersion(text string) (Version, error) {
	switch kind, name, _ := strings.Cut(text, "."); {
	case kind == branchKind && name != "":
		return Branch(name), nil
	case kind == tagKind && name != "":
		return Tag(name), nil
	}
	id, err := ParseSnapshotID(text)
	if err != nil {
		return Version{}, fmt.Errorf("%w: the version %.200q is not branch.NAME, tag.NAME or a snapshot id of 20 characters", gozarr.ErrInvalid, text)
	}
	return Snapshot(id), nil
}

// ref returns the kind and the name of a Version that is not exact.
func (v Version) ref() (kind, name string) {
	if v == (Version{}) {
		return branchKind, "main"
	}
	return v.kind, v.name
}

// Branch returns the name of the branch, if the Version is one.
func (v Version) Branch() (name string, ok bool) {
	if kind, name := v.ref(); kind == branchKind {
		return name, true
	}
	return "", false
}

// String is the reverse of [ParseVersion].
func (v Version) String() string {
	if v.exact {
		return v.snapshot.String()
	}
	kind, name := v.ref()
	return kind + "." + name
}
