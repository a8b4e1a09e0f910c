package rechunk_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/rechunk"
)

// writeRow is a worker. It needs only the store and the ticket, so it can run on any machine.
func writeRow(ctx context.Context, st *blobstore.Store, ticket string, row int) error {
	draft, err := rechunk.JoinDraft(st, ticket)
	if err != nil {
		return err
	}
	a, err := draft.Array()
	if err != nil {
		return err
	}
	if published, err := draft.Check(ctx); published || err != nil {
		return err
	}
	return array.Fill(ctx, a, int32(row+1), array.At(row))
}

func ExampleDraft() {
	ctx, st := context.Background(), blobstore.NewMemory()
	m, err := array.Spec{Shape: []int{3, 2}, Chunks: []int{1, 2}, Type: dtype.Int32}.Metadata()
	if err != nil {
		log.Fatal(err)
	}

	draft, err := rechunk.BeginDraft(ctx, st, m)
	if err != nil {
		log.Fatal(err)
	}
	for row := range 3 {
		if err := writeRow(ctx, st, draft.Ticket(), row); err != nil {
			log.Fatal(err)
		}
	}
	if err := draft.Publish(ctx); err != nil {
		log.Fatal(err)
	}

	a, err := array.Open(ctx, st, "")
	if err != nil {
		log.Fatal(err)
	}
	values, err := array.Read[int32](ctx, a)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(values.Data)
	// Output: [1 1 2 2 3 3]
}
