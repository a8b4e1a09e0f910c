package rechunk_test

import (
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

func rowsSpec(format, rows int) array.Spec {
	return array.Spec{Format: format, Shape: []int{rows, 2}, Chunks: []int{1, 2}, Type: dtype.Int32, DimensionNames: []string{"y", "é"}}
}

func beginRows(t *testing.T, st *blobstore.Store, rows int) *rechunk.Draft {
	t.Helper()
	draft, err := rechunk.BeginDraft(t.Context(), st, must(rowsSpec(3, rows).Metadata()))
	check(t, err)
	return draft
}

func TestAPublishedDraftIsAnOrdinaryArray(t *testing.T) {
	for format := 2; format <= 3; format++ {
		ctx, st, direct := t.Context(), blobstore.NewMemory(), blobstore.NewMemory()
		want := must(array.Create(ctx, direct, "", rowsSpec(format, 3)))
		draft := must(rechunk.BeginDraft(ctx, st, want.Metadata()))
		for row := range 2 {
			check(t, array.Fill(ctx, want, int32(row+1), array.At(row)))
			check(t, writeRow(ctx, st, draft.Ticket(), row))
		}
		wantNoNode(t, st)

		var publishers sync.WaitGroup
		for range 4 {
			publishers.Go(func() {
				if err := must(rechunk.JoinDraft(st, draft.Ticket())).Publish(ctx); err != nil {
					t.Error(err)
				}
			})
		}
		publishers.Wait()
		wantContents(t, st, contents(t, direct))

		// Duplicates that run late succeed, and change nothing.
		check(t, writeRow(ctx, st, draft.Ticket(), 2))
		check(t, draft.Publish(ctx))
		wantContents(t, st, contents(t, direct))
	}
}

func TestANewDraftReplacesAnUnpublishedOne(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	old := beginRows(t, st, 3)
	check(t, writeRow(ctx, st, old.Ticket(), 0))
	current := beginRows(t, st, 2)
	wantError(t, writeRow(ctx, st, old.Ticket(), 0), gozarr.ErrConflict, "deleted or overwritten")
	wantError(t, old.Publish(ctx), gozarr.ErrConflict, "deleted or overwritten")
	wantNoNode(t, st)

	check(t, writeRow(ctx, st, current.Ticket(), 1))
	check(t, current.Publish(ctx))
	check(t, writeRow(ctx, st, old.Ticket(), 0))
	wantError(t, old.Publish(ctx), gozarr.ErrConflict, "not the array of this draft")
	wantValues(t, st, "", []int32{0, 0, 2, 2})
}

func TestADraftsHandleCannotPublishIt(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	a := must(beginRows(t, st, 3).Array(array.WithMissingChunksAsErrors()))
	_, err := a.Reserve(ctx, 0, 1)
	wantError(t, err, gozarr.ErrNotFound)
	wantNoNode(t, st)
	if _, err := array.Read[int32](ctx, a); err == nil {
		t.Error("the handle ignored its option")
	}
}

func TestBeginDraftRefusesWithoutChangingAnything(t *testing.T) {
	ctx, m := t.Context(), must(rowsSpec(3, 3).Metadata())
	unknown := m.Spec()
	unknown.Codecs = append(unknown.Codecs, metadata.Codec{Name: "mystery"})

	published, foreign, copying, drafted := blobstore.NewMemory(), blobstore.NewMemory(), blobstore.NewMemory(), blobstore.NewMemory()
	check(t, beginRows(t, published, 3).Publish(ctx))
	check(t, foreign.Put(ctx, "notes.txt", []byte("mine")))
	must(must(rechunk.NewPlan(ctx, published, rechunk.Spec{})).Start(ctx, published, copying))
	beginRows(t, drafted, 3)
	for _, c := range []struct {
		st   *blobstore.Store
		m    *metadata.Array
		kind error
	}{
		{published, m, gozarr.ErrExists},
		{foreign, m, gozarr.ErrExists},
		{copying, m, gozarr.ErrExists},
		{drafted, nil, gozarr.ErrInvalid},
		{drafted, must(metadata.NewArray(unknown)), gozarr.ErrUnsupported},
	} {
		before := contents(t, c.st)
		_, err := rechunk.BeginDraft(ctx, c.st, c.m)
		wantError(t, err, c.kind)
		wantContents(t, c.st, before)
	}
}

func TestOfTwoDraftsThatBeginTogetherOneIsRefused(t *testing.T) {
	ctx, place := t.Context(), faultstore.New(true)
	var winner *rechunk.Draft
	// The rival begins after this store was found empty, and before it is claimed.
	slow := place.Open(func(op faultstore.Op) error {
		if winner == nil && strings.HasSuffix(op.Key, "/live") {
			winner = beginRows(t, place.Open(nil), 2)
		}
		return nil
	})
	_, err := rechunk.BeginDraft(ctx, slow, must(rowsSpec(3, 2).Metadata()))
	wantError(t, err, gozarr.ErrExists, "another job")
	check(t, winner.Publish(ctx))
}

func TestPublishCanBeRepeatedAfterAnyFailure(t *testing.T) {
	for format := 2; format <= 3; format++ {
		ctx, direct := t.Context(), blobstore.NewMemory()
		m := must(array.Create(ctx, direct, "", rowsSpec(format, 3))).Metadata()
		for healthy := int64(0); ; healthy++ {
			place := faultstore.New(true)
			draft := must(rechunk.BeginDraft(ctx, place.Open(nil), m))
			var requests atomic.Int64
			failing := place.Open(func(faultstore.Op) error {
				if requests.Add(1) > healthy {
					return fs.ErrPermission
				}
				return nil
			})
			err := must(rechunk.JoinDraft(failing, draft.Ticket())).Publish(ctx)
			if err != nil && !errors.Is(err, fs.ErrPermission) {
				t.Fatalf("after %d requests: %v", healthy, err)
			}
			if err != nil {
				check(t, draft.Publish(ctx))
			}
			wantContents(t, place.Open(nil), contents(t, direct))
			if err == nil {
				break
			}
		}
	}
}

func TestJoinDraftRefusesWhatIsNotItsTicket(t *testing.T) {
	st := blobstore.NewMemory()
	ticket := beginRows(t, st, 3).Ticket()
	for _, bad := range []string{
		"", "{}", ticket[:len(ticket)/2],
		strings.Replace(ticket, `"run":"`, `"run":"../`, 1),
		`{"run": "A", "metadata": {".zgroup": "{\"zarr_format\": 2}"}}`,
	} {
		_, err := rechunk.JoinDraft(st, bad)
		wantError(t, err, gozarr.ErrInvalid)
	}
	wantError(t, writeRow(t.Context(), blobstore.NewMemory(), ticket, 0), gozarr.ErrConflict)
}
