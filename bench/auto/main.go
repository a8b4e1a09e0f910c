// Auto compares the compression that "auto" chooses with the default, on arrays of your own.
//
//	go run ./bench/auto STORE...
//
// Each store has an array at its root, which must fit in memory. It is copied both ways into
// the temporary folder, with its own chunks, shards and format and with syncing off. The two
// take turns, and the best time of each counts. The time to write is that of the whole copy,
// from uncompressed chunks in memory, and includes choosing. Ratios below 1 favour auto.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/rechunk"
)

var (
	writes = flag.Int("writes", 3, "how many times each copy is written")
	reads  = flag.Int("reads", 9, "how many times each copy is read")
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() == 0 || min(*writes, *reads) < 1 {
		log.Fatal("usage: go run ./bench/auto [-writes N] [-reads N] STORE...")
	}
	fmt.Println("| Store | Chosen | Size | Read time | Write time |\n|---|---|--:|--:|--:|")
	product := ratios{1, 1, 1}
	for _, url := range flag.Args() {
		chosen, r, err := compare(context.Background(), url)
		if err != nil {
			log.Fatalf("%s: %v", url, err)
		}
		fmt.Printf("| %s | `%s` | %s |\n", filepath.Base(url), chosen, r)
		product = ratios{product.size * r.size, product.read * r.read, product.write * r.write}
	}
	mean := func(product float64) float64 { return math.Pow(product, 1/float64(flag.NArg())) }
	fmt.Printf("| Geometric mean | | %s |\n", ratios{mean(product.size), mean(product.read), mean(product.write)})
}

// ratios are auto's figures over the default's.
type ratios struct{ size, read, write float64 }

func (r ratios) String() string { return fmt.Sprintf("%.3f | %.2f | %.2f", r.size, r.read, r.write) }

// A contender is one compression of one array, with its best times in seconds.
type contender struct {
	compression, chosen string
	store               *blobstore.Store
	read, write         float64
}

func compare(ctx context.Context, url string) (chosen string, _ ratios, _ error) {
	src, values, err := load(ctx, url)
	if err != nil {
		return "", ratios{}, err
	}
	folder, err := os.MkdirTemp("", "gozarr-auto-")
	if err != nil {
		return "", ratios{}, err
	}
	defer os.RemoveAll(folder)
	disk, err := blobstore.Open(ctx, folder, blobstore.WithoutSync())
	if err != nil {
		return "", ratios{}, err
	}
	defer disk.Close()

	never := math.Inf(1)
	standard := &contender{compression: "zstd", read: never, write: never}
	auto := &contender{compression: array.AutoCompression, read: never, write: never}
	turns := []*contender{standard, auto}
	for i := range len(turns) * *writes {
		c := turns[i%len(turns)]
		c.store = disk.Sub(fmt.Sprint(i))
		note := rechunk.WithChosenCompression(func(_, compression string) { c.chosen = compression })
		err := keepBest(&c.write, func() error { return rechunk.Copy(ctx, src, c.store, rechunk.Spec{Compression: c.compression}, note) })
		if err != nil {
			return "", ratios{}, err
		}
	}
	for i := range len(turns) * *reads {
		c := turns[i%len(turns)]
		if err := keepBest(&c.read, func() error { return c.readInto(ctx, values) }); err != nil {
			return "", ratios{}, err
		}
	}
	autoSize, autoErr := auto.size(ctx)
	standardSize, standardErr := standard.size(ctx)
	return auto.chosen, ratios{autoSize / standardSize, auto.read / standard.read, auto.write / standard.write}, errors.Join(autoErr, standardErr)
}

// load returns an uncompressed copy of an array in memory, and a buffer to read it into.
func load(ctx context.Context, url string) (*blobstore.Store, dtype.Buffer, error) {
	st, err := blobstore.Open(ctx, url)
	if err != nil {
		return nil, dtype.Buffer{}, err
	}
	defer st.Close()
	a, err := array.Open(ctx, st, "")
	if err != nil {
		return nil, dtype.Buffer{}, err
	}
	plain := blobstore.NewMemory()
	return plain, dtype.NewBuffer(a.Type(), a.Shape()), rechunk.Copy(ctx, st, plain, rechunk.Spec{Compression: "none"})
}

// keepBest times some work, and lowers best to that.
func keepBest(best *float64, work func() error) error {
	runtime.GC()
	start := time.Now()
	err := work()
	*best = min(*best, time.Since(start).Seconds())
	return err
}

func (c *contender) readInto(ctx context.Context, values dtype.Buffer) error {
	a, err := array.Open(ctx, c.store, "")
	if err != nil {
		return err
	}
	return a.ReadBufferInto(ctx, values)
}

// size returns the bytes stored, metadata included.
func (c *contender) size(ctx context.Context) (total float64, _ error) {
	for entry, err := range c.store.List(ctx, "") {
		if err != nil {
			return 0, err
		}
		total += float64(entry.Size)
	}
	return total, nil
}
