package format

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
)

// NewBackupName returns a name for a copy of the repo file. Later names sort first.
func NewBackupName(now time.Time) string {
	end := time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC)
	return fmt.Sprintf("%s.%014d.%v", RepoKey, end.UnixMilli()-now.UnixMilli(), NewID())
}

// BackupKey returns the key of a copy of the repo file.
func BackupKey(name string) string { return "overwritten/" + name }

// Timestamp returns the present in microseconds, or the first moment after an earlier timestamp if
// the clock is behind that. Icechunk requires its times to ascend.
func Timestamp(earlier uint64) uint64 { return max(uint64(time.Now().UnixMicro()), earlier+1) }

// AddSnapshot lists a new snapshot.
func (r *Repo) AddSnapshot(s SnapshotInfo) {
	r.Snapshots = slices.Insert(r.Snapshots, r.position(s.ID), s)
}

// Record adds an entry to the log. The repo file as it was before has been copied to backup. Past
// keep entries, the log goes on in the copy in which the first that is dropped was the newest.
func (r *Repo) Record(u Update, backup string, keep int) {
	if len(r.Updates) == 0 {
		u.UpdatedAt, r.BeforeUpdates = Timestamp(0), backup
	} else {
		u.UpdatedAt, r.Updates[0].BackupPath = Timestamp(r.Updates[0].UpdatedAt), backup
	}
	r.Updates = slices.Insert(r.Updates, 0, u)
	// Entries that a migration made up have no copy, and must stay.
	for i := max(keep, 1); i < len(r.Updates); i++ {
		if name := r.Updates[i].BackupPath; name != "" {
			r.Updates, r.BeforeUpdates = r.Updates[:i], name
			return
		}
	}
}

// EncodeRepo returns a repo file, with its header.
func EncodeRepo(r *Repo) ([]byte, error) {
	return pack(RepoFile, DecodeRepo, func(w *flat.Writer) flat.Offset {
		return w.ChangedTable(r.Raw,
			flat.Uint8(r.Spec),
			r.writeRefs(w, r.Tags),
			r.writeRefs(w, r.Branches),
			w.Strings(slices.Sorted(slices.Values(r.DeletedTags))),
			flat.Tables(w, r.Snapshots, r.writeSnapshotInfo),
			writeStatus(w, &r.Status),
			flat.Tables(w, r.Metadata, writeMetadataItem),
			flat.Tables(w, r.Updates, writeUpdate),
			w.OptionalString(r.BeforeUpdates),
			w.Bytes(r.Config),
			writeFlags(w, r.EnabledFlags),
			writeFlags(w, r.DisabledFlags),
			w.Bytes(r.Extra))
	})
}

func (r *Repo) writeRefs(w *flat.Writer, refs []Ref) flat.Field {
	refs = slices.SortedFunc(slices.Values(refs), func(a, b Ref) int { return strings.Compare(a.Name, b.Name) })
	return flat.Tables(w, refs, func(w *flat.Writer, ref *Ref) flat.Offset {
		return w.Table(ref.Raw, w.String(ref.Name), flat.Uint32(uint32(r.position(ref.Snapshot))))
	})
}

func (r *Repo) writeSnapshotInfo(w *flat.Writer, s *SnapshotInfo) flat.Offset {
	parent := uint32(math.MaxUint32)
	if s.Parent != (ID{}) {
		parent = uint32(r.position(s.Parent))
	}
	var metadata, pruned flat.Field
	if len(s.Metadata) > 0 {
		metadata = flat.Tables(w, s.Metadata, writeMetadataItem)
	}
	if len(s.PrunedLogs) > 0 {
		var ids []byte
		for _, id := range s.PrunedLogs {
			ids = append(ids, id[:]...)
		}
		pruned = w.Structs(ids, len(ID{}))
	}
	return w.Table(s.Raw, flat.Struct(s.ID[:]), flat.Uint32(parent), flat.Uint64(s.FlushedAt), w.String(s.Message), metadata, pruned)
}

func writeMetadataItem(w *flat.Writer, item *MetadataItem) flat.Offset {
	return w.Table(item.Raw, w.String(item.Name), w.Bytes(item.Value))
}

func writeStatus(w *flat.Writer, s *Status) flat.Field {
	if s == nil {
		return flat.Field{}
	}
	return flat.To(w.Table(s.Raw, flat.Uint8(uint8(s.Availability)), flat.Uint64(s.SetAt), w.OptionalString(s.Reason)))
}

func writeFlags(w *flat.Writer, flags []uint16) flat.Field {
	var data []byte
	for _, flag := range flags {
		data = le.AppendUint16(data, flag)
	}
	return ifAny(len(flags), w.Structs(data, 2))
}

func writeUpdate(w *flat.Writer, u *Update) flat.Offset {
	var fields []flat.Field
	previous, next := flat.Struct(u.Previous[:]), flat.Struct(u.New[:])
	switch u.Kind {
	case RepoMigrated:
		fields = []flat.Field{flat.Uint8(u.FromSpec), flat.Uint8(u.ToSpec)}
	case TagCreated, BranchCreated:
		fields = []flat.Field{w.String(u.Name)}
	case TagDeleted, BranchDeleted, BranchReset:
		fields = []flat.Field{w.String(u.Name), previous}
	case NewCommit:
		fields = []flat.Field{w.String(u.Name), next}
	case CommitAmended:
		fields = []flat.Field{w.String(u.Name), previous, next}
	case NewDetachedSnapshot:
		fields = []flat.Field{next}
	case FeatureFlagChanged:
		fields = []flat.Field{flat.Uint16(u.Flag), flat.Bool(u.FlagValue), flat.Bool(u.FlagSet)}
	case RepoStatusChanged:
		fields = []flat.Field{writeStatus(w, u.Status)}
	}
	body := w.Table(u.RawKind, fields...)
	return w.Table(u.Raw, flat.Uint8(uint8(u.Kind)), flat.To(body), flat.Uint64(u.UpdatedAt), w.OptionalString(u.BackupPath))
}
