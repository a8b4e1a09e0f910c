package zarrio_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/beam/zarrio"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

func init() { beam.RegisterFunction(toCelsius) }

func toCelsius(b zarrio.Block) (zarrio.Block, error) {
	values, err := zarrio.Values[float32](b)
	if err != nil {
		return b, err
	}
	for i := range values {
		values[i] -= 273.15
	}
	return zarrio.NewBlock(b.Region(), values)
}

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	st := must(blobstore.Open(ctx, dir))
	defer st.Close()
	kelvin := must(array.Create(ctx, st, "kelvin", array.Spec{Shape: []int{3}, Chunks: []int{2}, Type: dtype.Float32}))
	if err := array.Write(ctx, kelvin, []float32{273.15, 293.15, 373.15}); err != nil {
		log.Fatal(err)
	}
	src, dst := filepath.Join(dir, "kelvin"), filepath.Join(dir, "celsius")

	pipeline, s := beam.NewPipelineWithRoot()
	blocks, m, err := zarrio.Read(ctx, s, src)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := zarrio.Write(ctx, s, dst, m, beam.ParDo(s, toCelsius, blocks)); err != nil {
		log.Fatal(err)
	}
	if _, err := prism.Execute(ctx, pipeline); err != nil {
		log.Fatal(err)
	}

	fmt.Println(must(array.Read[float32](ctx, must(array.Open(ctx, st, "celsius")))).Data)
	// Output: [0 20 100]
}
