package rechunk

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/metadata"
)

// draftSource marks a claim as a draft's. It is stored where a copy's claim names its
// source, so changing it would strand the drafts that earlier releases left unfinished.
const draftSource = "the blocks of a pipeline"

// A Draft is a new array that many processes fill with values of their own, and that does
// not open until it is published. It is safe for concurrent use.
//
// One process calls [BeginDraft] and sends [Draft.Ticket] to the workers. Each of those calls
// [JoinDraft], and then [Draft.Check] before every write to [Draft.Array]. When all have
// succeeded, any process calls [Draft.Publish]. A draft does not record what was written:
// whatever is left out reads as the fill value.
type Draft struct {
	st       *blobstore.Store
	run      staging.Run
	metadata *metadata.Array
	ticket   string
}

// draftTicket is the content of a ticket, which is JSON.
type draftTicket struct {
	Run      string            `json:"run"`
	Metadata staging.Documents `json:"metadata"`
}

// BeginDraft claims the root of a store, which must be listable, for the array that m describes.
//
// The store must be empty, or hold only an unpublished draft. That draft is deleted, and its
// workers fail at their next check. Anything else gives [gozarr.ErrExists]. Groups above the
// store's root are created at the end, as for a copy, but not consolidated again: after
// publishing, package group's CheckAbove warns of those that need it.
func BeginDraft(ctx context.Context, st *blobstore.Store, m *metadata.Array) (*Draft, error) {
	if m == nil {
		return nil, fmt.Errorf("%w: a draft needs an array's metadata", gozarr.ErrInvalid)
	}
	a, err := array.FromMetadata(st, "", m)
	if err != nil {
		return nil, err
	}
	if err := a.Supported(); err != nil {
		return nil, err
	}
	if err := codec.CheckEncodable(m.Codecs(), m.Format()); err != nil {
		return nil, err
	}
	documents, err := staging.DocumentsOf(metadata.Node{Array: m})
	if err != nil {
		return nil, err
	}
	if err := clearEarlierDraft(ctx, st); err != nil {
		return nil, err
	}
	// Two starts of one copy share a run. Two drafts must not, since their values may differ,
	// so each has a plan that matches no other.
	want := staging.Claim{Source: draftSource, Plan: rand.Text()}
	held, err := staging.Begin(ctx, st, want)
	if err != nil {
		return nil, err
	}
	if held.Plan != want.Plan {
		return nil, fmt.Errorf("%w: another job has begun to write %s", gozarr.ErrExists, st.URL())
	}
	ticket, err := json.Marshal(draftTicket{Run: held.Run, Metadata: documents})
	if err != nil {
		return nil, err
	}
	return JoinDraft(st, string(ticket))
}

// clearEarlierDraft deletes an unpublished draft, and refuses a store that holds anything else.
func clearEarlierDraft(ctx context.Context, st *blobstore.Store) error {
	state, err := staging.Inspect(ctx, st)
	if err != nil {
		return err
	}
	if state.Claim == nil && !state.Occupied {
		return nil
	}
	published, err := staging.Published(ctx, st)
	if err != nil {
		return err
	}
	if published || state.Claim == nil || state.Claim.Source != draftSource {
		return fmt.Errorf("%w: %s is not empty", gozarr.ErrExists, st.URL())
	}
	return staging.Clear(ctx, st, state)
}

// JoinDraft returns the draft that a [Draft.Ticket] names. It does no I/O; [Draft.Check] finds
// out whether the store holds that draft.
func JoinDraft(st *blobstore.Store, ticket string) (*Draft, error) {
	var content draftTicket
	if err := json.Unmarshal([]byte(ticket), &content); err != nil {
		return nil, fmt.Errorf("%w: not the ticket of a draft: %v", gozarr.ErrInvalid, err)
	}
	n, err := content.Metadata.Parse()
	if err != nil || n.Array == nil {
		return nil, fmt.Errorf("%w: the ticket does not describe an array", gozarr.ErrInvalid)
	}
	run, err := staging.Join(st, content.Run)
	if err != nil {
		return nil, err
	}
	return &Draft{st: st, run: run, metadata: n.Array, ticket: ticket}, nil
}

// Ticket returns the text with which [JoinDraft] finds the draft in another process. It holds
// the array's metadata, and neither the store's address nor any credentials.
func (d *Draft) Ticket() string { return d.ticket }

// Array returns a handle for writing and reading the draft's values. Its shape and attributes
// are fixed until the draft is published. A write that covers whole chunks, or shards if there
// are any, reads nothing, and does no harm if it is repeated.
func (d *Draft) Array(opts ...array.Option) (*array.Array, error) {
	return array.FromMetadata(d.st, "", d.metadata, append([]array.Option{array.WithSoleWriter()}, opts...)...)
}

// Check tells a worker whether to go on, usually with one request. If an array has been
// published in the store, the worker is a late duplicate and must not write. If the draft was
// deleted or replaced, Check fails with [gozarr.ErrConflict].
//
// It is not a lock: a write that has passed its check goes ahead whatever happens next.
func (d *Draft) Check(ctx context.Context) (published bool, err error) {
	if err = d.run.Check(ctx); err == nil {
		return false, nil
	}
	err = d.run.Settle(ctx, err)
	return err == nil, err
}

// Publish writes the array's metadata, so that it opens, and removes the draft's claim. Calling
// it again, or from several processes, does no harm. It fails with [gozarr.ErrConflict] if the
// draft was deleted, or if an unpublished draft or a node with other metadata has taken its place.
// A published array with the same metadata is taken for this draft, whoever wrote its values.
func (d *Draft) Publish(ctx context.Context) error {
	root := metadata.Node{Array: d.metadata}
	err := d.run.Check(ctx)
	if err == nil {
		err = staging.CreateGroupsAbove(ctx, d.st, d.metadata.Format(), nil)
	}
	if err == nil {
		err = node.Publish(ctx, d.st, "", root)
	}
	if err == nil {
		return d.run.End(ctx)
	}
	if err := d.run.Settle(ctx, err); err != nil {
		return err
	}
	// Another process has published a node, which may or may not be this draft.
	if same, err := node.Holds(ctx, d.st, "", root); same || err != nil {
		return err
	}
	return fmt.Errorf("%w: %s was overwritten or changed, and is not the array of this draft", gozarr.ErrConflict, d.st.URL())
}
