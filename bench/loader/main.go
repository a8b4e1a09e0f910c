// Loader times shuffled batches of the example dataset against TensorStore, and measures the
// loader's peak memory at two sizes of that dataset.
//
//	GOZARR_TENSORSTORE_PYTHON=/path/to/python go run ./bench/loader
//
// Both sides read the same rows of the fixed-shape columns from a warm page cache, opening
// included. It fails if their values differ or a target is missed.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/internal/testing/pictures"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

const (
	timedBatches = 100
	rounds       = 3 // in which the two sides take turns, as a machine's speed drifts
	repeats      = 3 // in a round; each side's best time of all counts
	leastRatio   = 1.5
)

var spec = dataset.LoaderSpec{BatchSize: 256, Shuffle: dataset.FullShuffle, Seed: 1, Workers: 2}

//go:embed peer.py
var peerScript string

func main() {
	rows := flag.Int("rows", 10_000, "rows in the smaller dataset; the larger, which is the one timed, has ten times as many")
	peakOf := flag.String("peak-of", "", "only print the peak memory of loading the dataset in this folder")
	shuffle := flag.String("shuffle", string(spec.Shuffle), "the shuffle for -peak-of")
	flag.Parse()
	log.SetFlags(0)
	var err error
	if *peakOf != "" {
		err = printPeak(context.Background(), *peakOf, dataset.Shuffle(*shuffle), 10**rows)
	} else {
		err = run(context.Background(), *rows)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, rows int) error {
	python := os.Getenv("GOZARR_TENSORSTORE_PYTHON")
	if python == "" {
		return errors.New("set GOZARR_TENSORSTORE_PYTHON to a Python interpreter that has TensorStore")
	}
	dir, err := os.MkdirTemp("", "gozarr-loader-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	small, large := filepath.Join(dir, "small"), filepath.Join(dir, "large")
	if err := errors.Join(build(ctx, small, rows), build(ctx, large, 10*rows)); err != nil {
		return err
	}
	return errors.Join(compareSpeed(ctx, python, large), compareMemory(ctx, small, large, rows))
}

func build(ctx context.Context, dir string, rows int) error {
	st, err := blobstore.Open(ctx, dir, blobstore.WithoutSync())
	if err != nil {
		return err
	}
	return errors.Join(pictures.Build(ctx, st, rows, 0), st.Close())
}

// load opens a dataset and passes its batches to use, over as many epochs as it takes to get most.
func load[B any](ctx context.Context, dir string, spec dataset.LoaderSpec, most int, use func(B)) error {
	st, err := blobstore.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer st.Close()
	ds, err := dataset.Open(ctx, st, "")
	if err != nil {
		return err
	}
	defer ds.Close()
	view, err := ds.Select("train")
	if err != nil {
		return err
	}
	loader, err := dataset.NewLoader[B](view, spec)
	if err != nil {
		return err
	}
	for {
		for batch, err := range loader.Batches(ctx) {
			if err != nil {
				return err
			}
			use(batch)
			if most--; most == 0 {
				return nil
			}
		}
	}
}

type fixedBatch struct {
	Images array.Block[uint8] `zarr:"image"`
	Labels []int64            `zarr:"label"`
}

type timing struct {
	Seconds  float64 `json:"seconds"`
	Checksum uint32  `json:"checksum"`
}

func compareSpeed(ctx context.Context, python, dir string) error {
	ourBest, theirBest := math.Inf(1), math.Inf(1)
	for range rounds {
		ours, err := timeLoader(ctx, dir)
		if err != nil {
			return err
		}
		theirs, err := timePeer(ctx, python, dir)
		if err != nil {
			return err
		}
		if ours.Checksum != theirs.Checksum {
			return fmt.Errorf("the values differ: CRC-32 %08x against TensorStore's %08x", ours.Checksum, theirs.Checksum)
		}
		ourBest, theirBest = min(ourBest, ours.Seconds), min(theirBest, theirs.Seconds)
	}
	ratio := theirBest / ourBest
	fmt.Printf("%d shuffled batches of %d: gozarr %.3f s, TensorStore %.3f s, ratio %.2f (values agree)\n", timedBatches, spec.BatchSize, ourBest, theirBest, ratio)
	if ratio < leastRatio {
		return fmt.Errorf("the ratio is under %.1f", leastRatio)
	}
	return nil
}

func timeLoader(ctx context.Context, dir string) (timing, error) {
	t := timing{Seconds: math.Inf(1)}
	err := load(ctx, dir, spec, timedBatches, func(b fixedBatch) {
		t.Checksum = crc32.Update(crc32.Update(t.Checksum, crc32.IEEETable, b.Images.Data), crc32.IEEETable, unsafecast.Bytes(b.Labels))
	})
	for i := 0; i < repeats && err == nil; i++ {
		start := time.Now()
		err = load(ctx, dir, spec, timedBatches, func(fixedBatch) {})
		t.Seconds = min(t.Seconds, time.Since(start).Seconds())
	}
	return t, err
}

func timePeer(ctx context.Context, python, dir string) (t timing, err error) {
	batches, err := shuffledRows(ctx, dir)
	if err != nil {
		return t, err
	}
	listing, err := json.Marshal(batches)
	if err != nil {
		return t, err
	}
	file := filepath.Join(filepath.Dir(dir), "batches.json")
	if err := os.WriteFile(file, listing, 0o666); err != nil {
		return t, err
	}
	err = runJSON(ctx, &t, python, "-c", peerScript, filepath.Join(dir, "train"), file, strconv.Itoa(spec.Workers), strconv.Itoa(repeats))
	return t, err
}

// shuffledRows finds the rows of the timed batches by their ids.
func shuffledRows(ctx context.Context, dir string) (batches [][]int, err error) {
	type ids struct {
		IDs []uint64 `zarr:"_id"`
	}
	rowOf := map[uint64]int{}
	err = load(ctx, dir, dataset.LoaderSpec{BatchSize: 1 << 30}, 1, func(all ids) {
		for row, id := range all.IDs {
			rowOf[id] = row
		}
	})
	if err != nil {
		return nil, err
	}
	err = load(ctx, dir, spec, timedBatches, func(b ids) {
		rows := make([]int, len(b.IDs))
		for i, id := range b.IDs {
			rows[i] = rowOf[id]
		}
		batches = append(batches, rows)
	})
	return batches, err
}

func runJSON(ctx context.Context, result any, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	return json.Unmarshal(out, result)
}
