package node_test

import (
	"errors"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
)

// Creating, deleting and racing are tested through package group.

func vector(t *testing.T, format, length int) metadata.Node {
	m, err := metadata.NewArray(metadata.ArraySpec{Format: format, Shape: []int{length}, Type: dtype.Int8, Grid: metadata.Grid{Chunks: []int{1}}})
	if err != nil {
		t.Fatal(err)
	}
	return metadata.Node{Array: m}
}

func TestKey(t *testing.T) {
	if got := node.Key("", "x") + " " + node.Key("a/b", "x") + " " + node.Key("a", "") + " " + node.Key("", ""); got != "x a/b/x a/ " {
		t.Errorf("got %q", got)
	}
}

func TestPublishIsRepeatableAndMakesNoParents(t *testing.T) {
	for format := 2; format <= 3; format++ {
		ctx, st := t.Context(), faultstore.New(true).Open(nil)
		n := vector(t, format, 4)
		err := errors.Join(st.Put(ctx, "g/a/"+n.Array.ChunkKey([]int{0}), []byte{1}), node.Publish(ctx, st, "g/a", n), node.Publish(ctx, st, "g/a", n))
		if err != nil {
			t.Fatal(err)
		}
		if err := node.Publish(ctx, st, "g/a", vector(t, format, 5)); !errors.Is(err, gozarr.ErrExists) {
			t.Errorf("another array: %v", err)
		}
		if _, err := node.Load(ctx, st, "g"); !errors.Is(err, gozarr.ErrNotFound) {
			t.Errorf("the parent: %v", err)
		}
	}
}

// A change to both v2 documents is applied once to each, though another writer gets
// in between the two swaps.
func TestUpdateOfBothV2Documents(t *testing.T) {
	ctx, faults := t.Context(), faultstore.New(true)
	other := faults.Open(nil)
	if err := node.Create(ctx, other, "", vector(t, 2, 4), false); err != nil {
		t.Fatal(err)
	}
	st := faults.Open(func(op faultstore.Op) error {
		if op.Kind == "write" && op.Key == node.Zarray && op.After {
			return other.Put(ctx, node.Zattrs, []byte(`{"theirs":1}`))
		}
		return nil
	})
	_, err := node.UpdateArray(ctx, st, "", 2, func(m *metadata.Array) (*metadata.Array, error) {
		attributes, _ := m.Attributes().With("ours", 2)
		return m.WithAttributes(attributes).WithShape([]int{m.Shape()[0] + 1})
	})
	if err != nil {
		t.Fatal(err)
	}
	n, err := node.Load(ctx, other, "")
	if err != nil {
		t.Fatal(err)
	}
	if n.Array.Shape()[0] != 5 || n.Attributes().String() != `{"theirs":1,"ours":2}` {
		t.Errorf("shape %v, attributes %s", n.Array.Shape(), n.Attributes())
	}
}

// A denied .zattrs must not read as no attributes, nor a denied zarr.json as v2.
func TestLoadReportsEveryFailedReadThatMatters(t *testing.T) {
	ctx, faults, denied := t.Context(), faultstore.New(true), errors.New("denied")
	if err := node.Create(ctx, faults.Open(nil), "", vector(t, 2, 4), false); err != nil {
		t.Fatal(err)
	}
	for key, matters := range map[string]bool{node.ZarrJSON: true, node.Zarray: true, node.Zattrs: true, node.Zgroup: false} {
		_, err := node.Load(ctx, faults.Open(func(op faultstore.Op) error { return map[string]error{key: denied}[op.Key] }), "")
		if errors.Is(err, denied) != matters || errors.Is(err, gozarr.ErrNotFound) {
			t.Errorf("%s: %v", key, err)
		}
	}
}
