package format

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
)

// A Repo is the content of the repo file of spec 2. Times are microseconds since 1970.
type Repo struct {
	Spec           uint8
	Tags, Branches []Ref
	DeletedTags    []string
	Snapshots      []SnapshotInfo // sorted by id
	Status         Status
	Metadata       []MetadataItem
	Updates        []Update // newest first
	BeforeUpdates  string   // names the earlier repo file in which the log goes on
	Config         []byte   // FlexBuffers
	EnabledFlags   []uint16
	DisabledFlags  []uint16
	Extra          []byte
	Raw            flat.Table
}

// A Ref is a branch or a tag. The file gives its snapshot by position.
type Ref struct {
	Name     string
	Snapshot ID
	Raw      flat.Table
}

// A SnapshotInfo is a snapshot's place in the history. The file gives its parent by position.
type SnapshotInfo struct {
	ID        ID
	Parent    ID // zero if there is none
	FlushedAt uint64
	Message   string
	Metadata  []MetadataItem
	// PrunedLogs names the transaction logs of expired ancestors, oldest first.
	PrunedLogs []ID
	Raw        flat.Table
}

// A MetadataItem has a value in MessagePack in a file of spec 1, and in FlexBuffers in spec 2.
type MetadataItem struct {
	Name  string
	Value []byte
	Raw   flat.Table
}

// An Availability says what may be done with a repository.
type Availability uint8

// The availabilities.
const (
	Online Availability = iota
	ReadOnly
	Offline
)

// A Status is a repository's availability, since when and why.
type Status struct {
	Availability Availability
	SetAt        uint64
	Reason       string
	Raw          flat.Table
}

// Why returns the reason as the end of an error's text, or "" if there is none.
func (s Status) Why() string {
	if s.Reason == "" {
		return ""
	}
	return fmt.Sprintf(": %.500q", s.Reason)
}

// An UpdateKind is the type of an entry in the log of operations.
type UpdateKind uint8

// The kinds of update, numbered as in the schema's union.
const (
	RepoInitialized UpdateKind = iota + 1
	RepoMigrated
	ConfigChanged
	MetadataChanged
	TagCreated
	TagDeleted
	BranchCreated
	BranchDeleted
	BranchReset
	NewCommit
	CommitAmended
	NewDetachedSnapshot
	GCRan
	ExpirationRan
	FeatureFlagChanged
	RepoStatusChanged
)

// An Update is an entry in the log of operations. Each kind uses only some of the fields, and a
// kind of a later revision of the spec uses none.
type Update struct {
	Kind       UpdateKind
	UpdatedAt  uint64
	BackupPath string

	Name               string // of the branch or tag
	Previous, New      ID
	FromSpec, ToSpec   uint8
	Flag               uint16
	FlagValue, FlagSet bool
	Status             *Status

	Raw     flat.Table
	RawKind flat.Table // the union's value
}

// Snapshot returns what the file says of a snapshot, or nil.
func (r *Repo) Snapshot(id ID) *SnapshotInfo {
	if i := r.position(id); i < len(r.Snapshots) && r.Snapshots[i].ID == id {
		return &r.Snapshots[i]
	}
	return nil
}

// position returns where a snapshot is in the list, or where it belongs.
func (r *Repo) position(id ID) int {
	i, _ := slices.BinarySearchFunc(r.Snapshots, id, func(s SnapshotInfo, id ID) int { return s.ID.Compare(id) })
	return i
}

// DecodeRepo decodes a repo file, with its header.
func DecodeRepo(file []byte) (*Repo, error) {
	_, body, err := Unpack(file, RepoFile)
	if err != nil {
		return nil, err
	}
	r := flat.NewReader(body)
	t := r.Root()
	if spec := t.Uint8(0); spec > LatestSpec {
		return nil, newerSpec(spec)
	}
	t.Require("the repo file", 1, 2, 3, 4, 5, 7)
	repo := &Repo{
		Spec:          t.Uint8(0),
		Snapshots:     flat.Map(t.Vector(4), decodeSnapshotInfo),
		Status:        decodeStatus(t.Table(5)),
		Metadata:      flat.Map(t.Vector(6), decodeMetadataItem),
		Updates:       flat.Map(t.Vector(7), decodeUpdate),
		BeforeUpdates: t.String(8),
		Config:        t.Bytes(9),
		EnabledFlags:  structs(t, 10, 2, binary.LittleEndian.Uint16),
		DisabledFlags: structs(t, 11, 2, binary.LittleEndian.Uint16),
		Extra:         t.Bytes(12),
		Raw:           t,
	}
	snapshotAt := func(position uint32) ID {
		if int64(position) >= int64(len(repo.Snapshots)) {
			r.Fail("it refers to snapshot number %d of %d", position, len(repo.Snapshots))
			return ID{}
		}
		return repo.Snapshots[position].ID
	}
	for i := range repo.Snapshots {
		s := &repo.Snapshots[i]
		if parent := s.Raw.Uint32(1); int32(parent) != -1 {
			s.Parent = snapshotAt(parent)
		}
		if i > 0 && repo.Snapshots[i-1].ID.Compare(s.ID) >= 0 {
			r.Fail("its snapshots are out of order at %v", s.ID)
		}
	}
	decodeRefs := func(field int) []Ref {
		seen := map[string]bool{}
		return flat.Map(t.Vector(field), func(t flat.Table) Ref {
			t.Require("a branch or tag", 0)
			ref := Ref{Name: t.String(0), Snapshot: snapshotAt(t.Uint32(1)), Raw: t}
			if seen[ref.Name] {
				r.Fail("it lists %s twice", quote(ref.Name))
			}
			seen[ref.Name] = true
			return ref
		})
	}
	repo.Tags, repo.Branches = decodeRefs(1), decodeRefs(2)
	deleted := t.Vector(3)
	for i := 0; i < deleted.Len() && r.Err() == nil; i++ {
		repo.DeletedTags = append(repo.DeletedTags, deleted.String(i))
	}
	if err := r.Err(); err != nil {
		return nil, err
	}
	return repo, nil
}

// quote shows the start of some text from a file.
func quote(text string) string { return fmt.Sprintf("%.200q", text) }

// structs decodes a vector of numbers or structs, each of the given size.
func structs[T any](t flat.Table, field, size int, decode func([]byte) T) []T {
	data := t.Structs(field, size)
	all := slices.Grow([]T(nil), len(data)/size)
	for element := range slices.Chunk(data, size) {
		all = append(all, decode(element))
	}
	return all
}

func idField(t flat.Table, field int) ID { return idOf(t.Struct(field, len(ID{}))) }

func decodeSnapshotInfo(t flat.Table) SnapshotInfo {
	t.Require("a snapshot's entry", 0, 3)
	return SnapshotInfo{
		ID:         idField(t, 0),
		FlushedAt:  t.Uint64(2),
		Message:    t.String(3),
		Metadata:   flat.Map(t.Vector(4), decodeMetadataItem),
		PrunedLogs: structs(t, 5, len(ID{}), idOf),
		Raw:        t,
	}
}

func decodeMetadataItem(t flat.Table) MetadataItem {
	t.Require("an item of metadata", 0, 1)
	return MetadataItem{Name: t.String(0), Value: t.Bytes(1), Raw: t}
}

func decodeStatus(t flat.Table) Status {
	return Status{Availability: Availability(t.Uint8(0)), SetAt: t.Uint64(1), Reason: t.String(2), Raw: t}
}

func decodeUpdate(t flat.Table) Update {
	t.Require("an entry of the log", 0, 1)
	body := t.Table(1)
	u := Update{Kind: UpdateKind(t.Uint8(0)), UpdatedAt: t.Uint64(2), BackupPath: t.String(3), Raw: t, RawKind: body}
	switch u.Kind {
	case RepoMigrated:
		u.FromSpec, u.ToSpec = body.Uint8(0), body.Uint8(1)
	case TagCreated, BranchCreated:
		u.Name = body.String(0)
	case TagDeleted, BranchDeleted, BranchReset:
		u.Name, u.Previous = body.String(0), idField(body, 1)
	case NewCommit:
		u.Name, u.New = body.String(0), idField(body, 1)
	case CommitAmended:
		u.Name, u.Previous, u.New = body.String(0), idField(body, 1), idField(body, 2)
	case NewDetachedSnapshot:
		u.New = idField(body, 0)
	case FeatureFlagChanged:
		u.Flag, u.FlagValue, u.FlagSet = body.Uint16(0), body.Uint8(1) != 0, body.Uint8(2) != 0
	case RepoStatusChanged:
		if body.Has(0) {
			u.Status = new(decodeStatus(body.Table(0)))
		}
	}
	return u
}
