// Package intent is the record of an append to all the arrays of a group. It is one object in the
// group's folder, which only ever changes by compare-and-swap:
//
//	none -> Writing -> Committed -> none
//	           |
//	           +-----> Abandoned -> none
//
// Nothing in it expires. Whoever has the same values may write them while it is Writing, and
// anyone may finish it after that.
package intent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/wording"
)

// Name is that of the object. Zarr reserves names that start with two underscores.
const Name = "__gozarr_append"

// A State is how far an append has come.
type State string

const (
	// None is the state of an absent record, and of the one that a remote store keeps in its
	// place: there a late request to delete it could remove the record of the next append.
	None State = ""
	// Writing means that chunks are being written beyond the arrays' shapes.
	Writing State = "writing"
	// Committed means that all chunks are written, and the metadata is being changed.
	Committed State = "committed"
	// Abandoned means that the chunks are being cleared again.
	Abandoned State = "abandoned"
)

// ErrMoved reports that another process has changed the record.
var ErrMoved = fmt.Errorf("%w: another process finished or abandoned the append", gozarr.ErrConflict)

// An Intent describes one append.
type Intent struct {
	State State `json:"state,omitempty"`
	// ID is random, and new with every change, so that the object never has the same bytes twice.
	ID        string `json:"id"`
	Dimension string `json:"dimension,omitempty"`
	// From and To are the dimension's length before and after.
	From int `json:"from,omitempty"`
	To   int `json:"to,omitempty"`
	// Axes has the dimension's axis in each array that grows.
	Axes map[string]int `json:"axes,omitempty"`
	// Digest identifies the values, as they are to be stored.
	Digest string `json:"digest,omitempty"`
	// Temporary is set if the group has consolidated metadata only for the time of the append.
	Temporary bool `json:"temporary,omitempty"`
}

// Describe tells a user of an unfinished append, and what to do about it.
func (in Intent) Describe() string {
	return fmt.Sprintf("an append of %s along %q is running or was interrupted; wait for it, run it again, or abandon it with %s",
		wording.Count(in.To-in.From, "step"), in.Dimension, wording.AbandonAppend)
}

// Read returns the record in a group's folder, or the zero Intent.
func Read(ctx context.Context, folder *blobstore.Store) (Intent, error) {
	data, err := node.Read(ctx, folder, Name)
	if data == nil {
		return Intent{}, err
	}
	return parse(folder, data)
}

func parse(folder *blobstore.Store, data []byte) (in Intent, _ error) {
	err := json.Unmarshal(data, &in)
	sound := in.State == None || (in.State == Writing || in.State == Committed || in.State == Abandoned) &&
		0 <= in.From && in.From < in.To && len(in.Axes) > 0
	for name, axis := range in.Axes {
		clean, _ := node.Clean(name)
		sound = sound && axis >= 0 && name != "" && clean == name
	}
	if err != nil || !sound || in.ID == "" {
		return Intent{}, fmt.Errorf("%w: %s in %s is not the record of an append; delete it once no append is running", gozarr.ErrCorrupt, Name, folder.URL())
	}
	return in, nil
}

// Check returns ErrMoved unless the stored record is still this one. Called between the read and
// the write of a compare-and-swap, it keeps a process that has fallen behind from undoing later work.
func (in Intent) Check(ctx context.Context, folder *blobstore.Store) error {
	stored, err := Read(ctx, folder)
	if err == nil && stored.ID != in.ID {
		return ErrMoved
	}
	return err
}

// Replace stores next in place of this record and returns it, or returns ErrMoved.
func (in Intent) Replace(ctx context.Context, folder *blobstore.Store, next Intent) (Intent, error) {
	if next.State == None {
		next = Intent{}
	}
	next.ID = rand.Text()
	data, err := json.Marshal(next)
	if err != nil {
		return Intent{}, err
	}
	err = folder.Update(ctx, Name, jsondoc.MaxBytes, func(old []byte, exists bool) (_ blobstore.Change, err error) {
		var stored Intent
		if exists {
			stored, err = parse(folder, old)
		}
		if err == nil && stored.ID != in.ID {
			err = ErrMoved
		}
		return blobstore.Change{Data: data, Delete: next.State == None, NeverRepeats: true}, err
	})
	if errors.Is(err, gozarr.ErrOutcomeUnknown) && next.Check(ctx, folder) == nil {
		err = nil
	}
	return next, err
}

// Advance is Replace with the same record in another state.
func (in Intent) Advance(ctx context.Context, folder *blobstore.Store, state State) (Intent, error) {
	next := in
	next.State = state
	return in.Replace(ctx, folder, next)
}
