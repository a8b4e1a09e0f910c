// Dataset builds a dataset of images, labels, captions and boxes, and runs two epochs over it,
// stopping in the middle of the first and resuming from a checkpoint.
//
//	go run ./examples/dataset [URL]
//
// Without a URL the dataset is kept in memory.
//
// The schema, and the code that writes the rows, are in internal/testing/pictures, which the
// benchmark shares.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/internal/testing/pictures"
)

// Batch is what a training step gets.
type Batch struct {
	Images   array.Block[uint8]      `zarr:"image"`
	Labels   []int64                 `zarr:"label"`
	Captions []string                `zarr:"caption"`
	Boxes    dataset.Padded[float32] `zarr:"boxes"`
	IDs      []uint64                `zarr:"_id"`
}

func main() {
	url := "mem://"
	if len(os.Args) > 1 {
		url = os.Args[1]
	}
	if err := run(context.Background(), url, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string, out io.Writer) error {
	st, err := blobstore.Open(ctx, url)
	if err != nil {
		return err
	}
	defer st.Close()
	if err := pictures.Build(ctx, st, 2000, 200); err != nil {
		return err
	}

	var rows [2]int
	ids := [2]map[uint64]bool{{}, {}}
	step := func(epoch int, batch Batch) {
		for _, id := range batch.IDs {
			rows[epoch]++
			ids[epoch][id] = true
		}
	}
	checkpoint, err := train(ctx, st, nil, 10, step)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "stopped after %d rows, with a checkpoint of %d bytes\n", rows[0], len(checkpoint))
	if _, err := train(ctx, st, checkpoint, 1000, step); err != nil {
		return err
	}
	for epoch := range rows {
		fmt.Fprintf(out, "epoch %d: %d rows, %d different\n", epoch, rows[epoch], len(ids[epoch]))
	}
	return nil
}

// train is one run of a job, which ends after two epochs or a number of steps.
func train(ctx context.Context, st *blobstore.Store, checkpoint []byte, steps int, step func(int, Batch)) ([]byte, error) {
	ds, err := dataset.Open(ctx, st, "")
	if err != nil {
		return nil, err
	}
	defer ds.Close()
	view, err := ds.Select("train[:90%]")
	if err != nil {
		return nil, err
	}
	loader, err := dataset.NewLoader[Batch](view, dataset.LoaderSpec{BatchSize: 64, Shuffle: dataset.FullShuffle, Seed: 7})
	if err != nil {
		return nil, err
	}
	if checkpoint != nil {
		var state dataset.State
		if err := json.Unmarshal(checkpoint, &state); err != nil {
			return nil, err
		}
		if err := loader.Restore(state); err != nil {
			return nil, err
		}
	}
	for loader.Epoch() < 2 {
		for batch, err := range loader.Batches(ctx) {
			if err != nil {
				return nil, err
			}
			step(loader.Epoch(), batch)
			if steps--; steps == 0 {
				return json.Marshal(loader.State())
			}
		}
	}
	return json.Marshal(loader.State())
}
