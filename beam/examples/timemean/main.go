// Timemean averages a float32 array over its first axis, block by block, on a Beam runner.
// NaNs are left out.
//
//	timemean [Beam's flags] SRC DST
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/beam/zarrio"
	_ "github.com/gozarr/gozarr/blobstore/gcs"
	_ "github.com/gozarr/gozarr/blobstore/s3"
	"github.com/gozarr/gozarr/dtype"
)

func init() {
	beam.RegisterType(reflect.TypeFor[tile]())
	beam.RegisterFunction(sumBlock)
	beam.RegisterFunction(addTiles)
	beam.RegisterFunction(divide)
}

func main() {
	flag.Parse()
	beam.Init()
	if flag.NArg() != 2 {
		log.Fatal("usage: timemean [Beam's flags] SRC DST")
	}
	if err := run(context.Background(), flag.Arg(0), flag.Arg(1)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, src, dst string) error {
	pipeline, s := beam.NewPipelineWithRoot()
	blocks, source, err := zarrio.Read(ctx, s, src)
	if err != nil {
		return err
	}
	if source.Type() != dtype.Float32 || len(source.Shape()) == 0 {
		return fmt.Errorf("%s is not a float32 array with a time axis", src)
	}
	result, err := array.Spec{Shape: source.Shape()[1:], Type: dtype.Float32}.Metadata()
	if err != nil {
		return err
	}
	sums := beam.CombinePerKey(s, addTiles, beam.ParDo(s, sumBlock, blocks))
	if _, err := zarrio.Write(ctx, s, dst, result, beam.ParDo(s, divide, sums)); err != nil {
		return err
	}
	return beamx.Run(ctx, pipeline)
}

// A tile is a part of the result: for each element, the sum of some values and their number.
type tile struct {
	Start, Shape []int
	Sums         []float64
	Counts       []int64
}

// sumBlock gives the blocks that lie above one another the same key.
func sumBlock(b zarrio.Block) (string, tile, error) {
	values, err := zarrio.Values[float32](b)
	if err != nil {
		return "", tile{}, err
	}
	region := b.Region()
	size := len(values) / region.Shape[0]
	t := tile{region.Start[1:], region.Shape[1:], make([]float64, size), make([]int64, size)}
	for step := range slices.Chunk(values, size) {
		for i, value := range step {
			if !math.IsNaN(float64(value)) {
				t.Sums[i] += float64(value)
				t.Counts[i]++
			}
		}
	}
	return fmt.Sprint(t.Start), t, nil
}

func addTiles(a, b tile) tile {
	sum := tile{a.Start, a.Shape, slices.Clone(a.Sums), slices.Clone(a.Counts)}
	for i := range b.Sums {
		sum.Sums[i] += b.Sums[i]
		sum.Counts[i] += b.Counts[i]
	}
	return sum
}

func divide(_ string, t tile) (zarrio.Block, error) {
	means := make([]float32, len(t.Sums))
	for i, sum := range t.Sums {
		means[i] = float32(sum / float64(t.Counts[i]))
	}
	return zarrio.NewBlock(array.Region{Start: t.Start, Shape: t.Shape}, means)
}
