package format

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
)

// maxLogSize keeps a transaction log within what the builder of flatbuffers can grow to.
const maxLogSize = 1 << 30

// A Transaction is the log of what one commit changed. A node is in at most one of its lists.
type Transaction struct {
	ID                           ID
	NewGroups, NewArrays         []NodeID
	DeletedGroups, DeletedArrays []NodeID
	UpdatedArrays, UpdatedGroups []NodeID
	// Chunks has the indices of the chunks that were written or deleted, sorted, for each array.
	Chunks map[NodeID]Indices
	// Moves has the old paths of moved nodes. It is not encoded.
	Moves []string
}

// lists returns the lists of nodes, which are the fields from number 1 on.
func (t *Transaction) lists() []*[]NodeID {
	return []*[]NodeID{&t.NewGroups, &t.NewArrays, &t.DeletedGroups, &t.DeletedArrays, &t.UpdatedArrays, &t.UpdatedGroups}
}

// DecodeTransaction decodes a transaction log's file, with its header, and checks that it has the given id.
func DecodeTransaction(file []byte, id ID) (*Transaction, error) {
	_, body, err := Unpack(file, TransactionFile)
	if err != nil {
		return nil, err
	}
	r := flat.NewReader(body)
	root := r.Root()
	root.Require("the transaction log", 0, 1, 2, 3, 4, 5, 6, 7)
	t := &Transaction{
		ID:     idField(root, 0),
		Chunks: map[NodeID]Indices{},
		Moves:  flat.Map(root.Vector(8), func(move flat.Table) string { return move.String(0) }),
	}
	if t.ID != id {
		r.Fail("it holds the log of snapshot %v", t.ID)
	}
	for i, list := range t.lists() {
		*list = structs(root, 1+i, len(NodeID{}), nodeIDOf)
	}
	flat.Each(root.Vector(7), func(array flat.Table) {
		array.Require("an array's changed chunks", 0, 1)
		node := nodeIDOf(array.Struct(0, len(NodeID{})))
		indices := t.Chunks[node]
		var index []uint32
		flat.Each(array.Vector(1), func(chunk flat.Table) {
			chunk.Require("a changed chunk", 0)
			index = appendIndex(index[:0], chunk)
			indices.Add(index)
		})
		t.Chunks[node] = indices
	})
	if err := r.Err(); err != nil {
		return nil, err
	}
	return t, nil
}

// EncodeTransaction returns a transaction log's file, with its header.
func EncodeTransaction(t *Transaction) ([]byte, error) {
	var chunks, size int
	for _, indices := range t.Chunks {
		for _, index := range indices.All() {
			chunks, size = chunks+1, size+16+4*len(index)
			if size > maxLogSize {
				return nil, fmt.Errorf("%w: one commit cannot record more than %d chunks; commit in parts", gozarr.ErrTooLarge, chunks-1)
			}
		}
	}
	decode := func(file []byte) (*Transaction, error) { return DecodeTransaction(file, t.ID) }
	return pack(TransactionFile, decode, func(w *flat.Writer) flat.Offset {
		w.Expect(size + 4096)
		fields := []flat.Field{flat.Struct(t.ID[:])}
		for _, list := range t.lists() {
			var ids []byte
			for _, id := range slices.SortedFunc(slices.Values(*list), NodeID.Compare) {
				ids = append(ids, id[:]...)
			}
			fields = append(fields, w.Structs(ids, len(NodeID{})))
		}
		arrays := flat.Tables(w, slices.SortedFunc(maps.Keys(t.Chunks), NodeID.Compare), func(w *flat.Writer, node *NodeID) flat.Offset {
			indices := t.Chunks[*node]
			chunks := w.Tables(indices.Len(), func(i int) flat.Offset { return w.Table(flat.Table{}, writeIndex(w, indices.At(i))) })
			return w.Table(flat.Table{}, flat.Struct(node[:]), chunks)
		})
		return w.Table(flat.Table{}, append(fields, arrays, w.Strings(nil))...)
	})
}
