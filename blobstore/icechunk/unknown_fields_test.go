package icechunk_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/internal/testing/icetest"
)

// A futureWriter builds files as a later release of Icechunk might, straight from the schema. Every
// table has further fields from number futureField on: two numbers, of which one looks like an
// offset, and with deep set a table that holds the table's label.
type futureWriter struct {
	*flatbuffers.Builder
	deep bool
}

const futureField = 14

type fbOffset = flatbuffers.UOffsetT

// table takes each field's value, by its Go type. A []byte is a struct.
func (w futureWriter) table(label string, fields ...any) fbOffset {
	var inner fbOffset
	if w.deep {
		text := w.CreateString(label)
		w.StartObject(1)
		w.PrependUOffsetTSlot(0, text, 0)
		inner = w.EndObject()
	}
	w.StartObject(futureField + 3)
	w.PrependUint64Slot(futureField, 0xfedcba9876543210, 0)
	if w.deep {
		w.PrependUint32Slot(futureField+1, 8, 0)
		w.PrependUOffsetTSlot(futureField+2, inner, 0)
	}
	for i, field := range fields {
		switch v := field.(type) {
		case fbOffset:
			w.PrependUOffsetTSlot(i, v, 0)
		case uint8:
			w.PrependUint8Slot(i, v, 0)
		case uint16:
			w.PrependUint16Slot(i, v, 0)
		case int:
			w.PrependInt32Slot(i, int32(v), 0)
		case uint64:
			w.PrependUint64Slot(i, v, 0)
		case []byte:
			for _, b := range slices.Backward(v) {
				w.PrependByte(b)
			}
			w.Slot(i)
		}
	}
	return w.EndObject()
}

func (w futureWriter) list(tables ...fbOffset) fbOffset { return w.CreateVectorOfTables(tables) }
func (w futureWriter) text(s string) fbOffset           { return w.CreateString(s) }

// vector holds n elements, given as bytes.
func (w futureWriter) vector(n int, data ...byte) fbOffset {
	w.StartVector(1, len(data), 8)
	for _, b := range slices.Backward(data) {
		w.PlaceByte(b)
	}
	return w.EndVector(n)
}

func (w futureWriter) file(kind format.FileType, root fbOffset) []byte {
	w.FinishWithFileIdentifier(root, []byte("Ichk"))
	defer w.Reset()
	return append(append(fmt.Appendf(nil, "%s%24s", format.Magic, "future"), 2, byte(kind), 0), w.FinishedBytes()...)
}

var futureTip, futureManifest, futureNode = format.ID{0xf0}, format.ID{0xf1}, format.NodeID{1}

func (w futureWriter) repo(unknownKind bool) []byte {
	first, tip, other := format.FirstSnapshot[:], futureTip[:], format.ID{7}
	status := func(label string) fbOffset { return w.table(label, nil, uint64(5), w.text("all is well")) }
	item := func(label string) fbOffset { return w.list(w.table(label, w.text("name"), w.vector(3, 7, 4, 1))) }
	name := w.text("name")
	kinds := [][]any{
		{}, {uint8(1), uint8(2)}, {}, {}, {name}, {name, tip}, {name}, {name, tip}, {name, tip}, {name, tip}, {name, first, tip}, {tip}, {}, {},
		{uint16(3), uint8(1), uint8(1)}, {status("status in log")}, {},
	}
	if !unknownKind {
		kinds = kinds[:16]
	}
	var log []fbOffset
	for i, fields := range slices.Backward(kinds) {
		var backup fbOffset
		if len(log) > 0 {
			backup = w.text(fmt.Sprint("repo.", i))
		}
		log = append(log, w.table(fmt.Sprint("entry ", i+1), uint8(i+1), w.table(fmt.Sprint("kind ", i+1), fields...), uint64(i+1), backup))
	}
	return w.file(format.RepoFile, w.table("repo", uint8(2),
		w.list(w.table("tag", w.text("start"), 0)),
		w.list(w.table("branch", w.text("main"), 1)),
		w.list(w.text("gone")),
		w.list(w.table("first", first, -1, uint64(1), w.text("first")),
			w.table("tip", tip, 0, uint64(2), w.text("tip"), item("tip's item"), w.vector(1, other[:]...))),
		status("status"), item("repo's item"), w.list(log...), w.text("repo.earlier"), nil,
		w.vector(1, 3, 0), w.vector(2, 9, 0, 10, 0), w.text("repo's extra")))
}

func (w futureWriter) snapshot() []byte {
	array := w.table("array", w.vector(0), w.list(w.table("name", w.text("x"))),
		w.list(w.table("manifest", futureManifest[:], w.vector(1, 0, 0, 0, 0, 2, 0, 0, 0))), w.list(w.table("dimension", uint64(2), 2)))
	nodes := w.list(
		w.table("/", []byte("the root"), w.text("/"), w.text(groupJSON("")), uint8(2), w.table("group")),
		w.table("/a", futureNode[:], w.text("/a"), w.text(arrayJSON("", 2)), uint8(1), array, w.text("node's extra")))
	return w.file(format.SnapshotFile, w.table("snapshot", futureTip[:], nil, nodes, uint64(2), w.text("tip"), w.list(), w.vector(0),
		w.list(w.table("file", futureManifest[:], uint64(999), 2, w.text("file's extra"))), w.text("snapshot's extra")))
}

func (w futureWriter) manifest() []byte {
	refs := w.list(w.table("chunk 0", w.vector(1, 0, 0, 0, 0), w.text("0")),
		w.table("chunk 1", w.vector(1, 1, 0, 0, 0), w.text("1"), nil, nil, nil, nil, nil, nil, nil, w.text("chunk's extra")))
	array := w.table("refs", futureNode[:], refs, w.text("refs' extra"))
	return w.file(format.ManifestFile, w.table("manifest file", futureManifest[:], w.list(array), nil, nil, w.text("manifest's extra")))
}

func (w futureWriter) fill(t testing.TB, st *blobstore.Store, unknownKind bool) *icechunk.Repository {
	repo := createIn(t, st)
	expect.NoError(t, st.Put(t.Context(), format.RepoKey, w.repo(unknownKind)))
	expect.NoError(t, st.Put(t.Context(), format.SnapshotKey(futureTip), w.snapshot()))
	expect.NoError(t, st.Put(t.Context(), format.ManifestKey(futureManifest), w.manifest()))
	return repo
}

// futureOf reads a table's further fields with the FlatBuffers module.
func futureOf(raw flat.Table) string {
	t := flatbuffers.Table{Bytes: raw.Buffer(), Pos: fbOffset(raw.Position())}
	slot := func(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }
	at := t.Pos + fbOffset(t.Offset(slot(futureField)))
	text := fmt.Sprintf("%x aligned=%v %d", t.GetUint64Slot(slot(futureField), 0), at%8 == 0, t.GetUint32Slot(slot(futureField+1), 0))
	if offset := t.Offset(slot(futureField + 2)); offset != 0 {
		t.Pos = t.Indirect(t.Pos + fbOffset(offset))
		text += " " + t.String(t.Pos+fbOffset(t.Offset(slot(0))))
	}
	return text
}

// heldBy describes all that the future writer put into a repository and that a commit must keep.
func heldBy(t *testing.T, st *blobstore.Store) map[string]string {
	r := repoFileOf(t, st, format.RepoKey)
	s := snapshotOf(t, st, icechunk.SnapshotID(r.Branches[0].Snapshot))
	node, tip := s.Node("/a"), r.Snapshot(futureTip)
	file, err := st.Get(t.Context(), format.ManifestKey(node.Array.Manifests[0].ID), 1<<30)
	expect.NoError(t, err)
	m, err := format.DecodeManifest(file, node.Array.Manifests[0].ID)
	expect.NoError(t, err)
	ref, err := m.Arrays[0].Ref(1)
	expect.NoError(t, err)
	held := map[string]string{
		"repo":   fmt.Sprint(r.DeletedTags, r.Status.SetAt, r.Status.Reason, string(r.Metadata[0].Value), r.BeforeUpdates, r.EnabledFlags, r.DisabledFlags),
		"tip":    fmt.Sprint(tip.Parent, tip.FlushedAt, tip.Message, string(tip.Metadata[0].Value), tip.PrunedLogs, r.Tags[0].Snapshot),
		"extras": fmt.Sprintf("%s", [][]byte{r.Extra, s.Extra, node.Extra, m.Extra, m.Arrays[0].Extra, ref.Extra, ref.Data}),
	}
	tables := []flat.Table{
		r.Raw, r.Tags[0].Raw, r.Branches[0].Raw, r.Status.Raw, r.Metadata[0].Raw, tip.Raw, tip.Metadata[0].Raw, r.Snapshot(format.FirstSnapshot).Raw,
		s.Raw, s.Nodes[0].Raw, s.Nodes[0].RawData, node.Raw, node.RawData, node.Array.Shape[0].Raw, m.Raw, m.Arrays[0].Raw, ref.Raw,
	}
	for _, u := range r.Updates {
		if u.UpdatedAt <= 17 {
			tables = append(tables, u.Raw, u.RawKind)
			held[fmt.Sprint("entry ", u.Kind)] = fmt.Sprint(u.UpdatedAt, u.Name, u.Previous, u.New, u.FromSpec, u.ToSpec, u.Flag, u.FlagValue, u.FlagSet)
		}
		if u.Status != nil {
			tables = append(tables, u.Status.Raw)
		}
	}
	for i, table := range tables {
		held[fmt.Sprint("table ", i)] = futureOf(table)
	}
	return held
}

func TestAllThatARepositoryHoldsSurvivesCommits(t *testing.T) {
	for _, deep := range []bool{false, true} {
		st := blobstore.NewMemory()
		repo := futureWriter{flatbuffers.NewBuilder(0), deep}.fill(t, st, true)
		want := heldBy(t, st)
		if all := strings.Join(slices.Collect(maps.Values(want)), "\n"); strings.Contains(all, "fedcba9876543210 aligned=true 8 kind 17") != deep {
			t.Fatalf("the repository starts with %s", all)
		}
		original := len(repoFileOf(t, st, format.RepoKey).Raw.Buffer())
		var sizes []int
		for i := range 60 {
			s := snapshotOf(t, st, finish(t, begin(t, repo, fmt.Sprint("a/c/0=", i), "a/zarr.json="+arrayJSON("", 2+i%2))))
			sameTexts(t, heldBy(t, st), want)
			sizes = append(sizes, len(repoFileOf(t, st, format.RepoKey).Raw.Buffer())+len(s.Raw.Buffer()))
		}
		// A commit adds under 200 bytes of its own. Two tables get a copy of the first file when they must first be renumbered.
		if growth := sizes[59] - sizes[0]; growth > 60*200+2*(original+100) {
			t.Errorf("the files grow by %d bytes: %v", growth, sizes)
		}
	}
}

func TestTheBindingReadsFilesThatCarryUnknownFields(t *testing.T) {
	binding, dir := icetest.Start(t), t.TempDir()
	st := expect.Open(t, dir, blobstore.WithoutSync())
	repo := futureWriter{flatbuffers.NewBuilder(0), true}.fill(t, st, false)
	for range 2 {
		finish(t, begin(t, repo, "a/c/0=x"))
	}
	peer := binding.Open(icetest.Place{Dir: dir})
	if got := peer.Dump(icetest.Main); string(got["a/c/0"])+string(got["a/c/1"]) != "x1" || len(peer.Ancestry(icetest.Main)) != 4 {
		t.Errorf("the binding reads %q", got)
	}
	peer.CreateTag("theirs", futureTip.String())
}

func TestUnknownFieldsThatCannotBeKeptStopACommit(t *testing.T) {
	st := blobstore.NewMemory()
	w := futureWriter{flatbuffers.NewBuilder(0), true}
	repo := w.fill(t, st, false)
	// The unknown fields may lead to any of this, and keeping a copy of it would be too much.
	w.CreateByteVector(make([]byte, 33<<20))
	expect.NoError(t, st.Put(t.Context(), format.RepoKey, w.repo(false)))
	before := textsIn(t, st)
	_, err := begin(t, repo, "a/c/0=x").Commit(t.Context(), "")
	expect.Error(t, err, gozarr.ErrUnsupported, "cannot be kept")
	sameTexts(t, textsIn(t, st), before)
}

// FuzzRewrite decodes what only a writer reads, and writes again whatever can be decoded.
func FuzzRewrite(f *testing.F) {
	for _, deep := range []bool{false, true} {
		w := futureWriter{flatbuffers.NewBuilder(0), deep}
		f.Add(w.repo(true)[format.HeaderSize:])
		f.Add(w.snapshot()[format.HeaderSize:])
		st := blobstore.NewMemory()
		w.fill(f, st, true)
		configure(f, st, `{"inline_chunk_threshold_bytes":1,"manifest":{"splitting":{"split_sizes":[["any_array",[{"condition":"Any","num_chunks":1}]]]}}}`)
		f.Add(repoFileOf(f, st, format.RepoKey).Raw.Buffer())
	}
	var chunks format.Indices
	chunks.Add([]uint32{1, 2})
	chunks.Add([]uint32{3, 4})
	log, err := format.EncodeTransaction(&format.Transaction{ID: futureTip, NewArrays: []format.NodeID{{1}}, Chunks: map[format.NodeID]format.Indices{{1}: chunks}})
	expect.NoError(f, err)
	_, body, err := format.Unpack(log, format.TransactionFile)
	expect.NoError(f, err)
	f.Add(body)
	f.Fuzz(func(t *testing.T, body []byte) {
		file := func(kind format.FileType) []byte {
			return append(append(fmt.Appendf(nil, "%s%24s", format.Magic, ""), 2, byte(kind), 0), body...)
		}
		_, _ = format.DecodeTransaction(file(format.TransactionFile), futureTip)
		if r, err := format.DecodeRepo(file(format.RepoFile)); err == nil {
			if settings, err := format.DecodeSettings(r.Config); err == nil {
				settings.SplitSizes(&format.Node{Path: "/a", Array: &format.Array{Shape: make([]format.Dimension, 2)}})
			}
			r.Record(format.Update{Kind: format.GCRan}, "backup", 1000)
			if encoded, err := format.EncodeRepo(r); err == nil {
				if again, err := format.DecodeRepo(encoded); err != nil || len(again.Updates) != len(r.Updates) || len(again.Snapshots) != len(r.Snapshots) {
					t.Fatalf("the rewritten repo file reads as %+v, %v", again, err)
				}
			}
		}
		if s, err := format.DecodeSnapshot(file(format.SnapshotFile), futureTip); err == nil {
			if encoded, err := format.EncodeSnapshot(s, s); err == nil {
				if again, err := format.DecodeSnapshot(encoded, futureTip); err != nil || len(again.Nodes) != len(s.Nodes) {
					t.Fatalf("the rewritten snapshot reads as %+v, %v", again, err)
				}
			}
		}
	})
}
