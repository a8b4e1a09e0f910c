// Labelled times package cf against xarray: the series at a place between two dates, and a whole
// decoded variable.
//
//	GOZARR_ZARR_PYTHON=/path/to/python GOZARR_MEASURED_DATA=/path/to/data go run ./bench/labelled
//
// Both sides have opened the dataset and answered each query once before they are timed, and give
// the same type of float. It fails if their values differ or a target is missed.
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"math"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

const (
	rounds     = 3         // in which the two sides take turns, as a machine's speed drifts
	repeats    = 3         // in a round; each side's best time of all counts
	cacheBytes = 256 << 20 // as in examples/series

	leastSeriesRatio = 10
	leastWholeRatio  = 2
)

//go:embed peer.py
var peerScript string

// A workload is a dataset that xarray has written, and the queries to time on it.
type workload struct {
	Name     string `json:"name"`
	Path     string `json:"path"`
	Variable string `json:"variable"`
	Queries  []struct {
		Lat  float64 `json:"lat"`
		Lon  float64 `json:"lon"`
		From string  `json:"from"`
		To   string  `json:"to"`
	} `json:"queries"`
}

type timing struct {
	Seconds  float64 `json:"seconds"`
	Checksum uint32  `json:"checksum"` // of the values as float64
}

type timings struct {
	Series   timing `json:"series"`
	Whole    timing `json:"whole"`
	Type     string `json:"type"`
	uncached timing // the series without a cache of chunks
}

func main() {
	log.SetFlags(0)
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	measured := os.Getenv("GOZARR_MEASURED_DATA")
	if measured == "" || os.Getenv("GOZARR_ZARR_PYTHON") == "" {
		return errors.New("set GOZARR_ZARR_PYTHON to an interpreter from bench/install-peers, and GOZARR_MEASURED_DATA to a folder from bench/fetch-data")
	}
	dir, err := os.MkdirTemp("", "gozarr-labelled-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	workloads, err := askPeer[[]workload](ctx, "write", dir, measured)
	if err != nil {
		return err
	}
	fmt.Println("| Dataset | Read | xarray, ms | gozarr, ms | Ratio |\n|---|---|--:|--:|--:|")
	for _, w := range workloads {
		err = errors.Join(err, compare(ctx, w))
	}
	return err
}

// compare prints the rows of one workload.
func compare(ctx context.Context, w workload) error {
	described, err := json.Marshal(w)
	if err != nil {
		return err
	}
	rows := []struct {
		name         string
		reads        int
		leastRatio   float64
		ours, theirs float64
	}{
		{name: "Series", reads: len(w.Queries), leastRatio: leastSeriesRatio},
		{name: "Series, no cache", reads: len(w.Queries)},
		{name: "Whole variable", reads: 1, leastRatio: leastWholeRatio},
	}
	for round := range rounds {
		theirs, err := askPeer[timings](ctx, "time", string(described), strconv.Itoa(repeats))
		if err != nil {
			return err
		}
		sameType := measure[float64]
		if theirs.Type == "float32" {
			sameType = measure[float32]
		}
		ours, err := sameType(ctx, w)
		if err != nil {
			return err
		}
		for i, pair := range [][2]timing{{ours.Series, theirs.Series}, {ours.uncached, theirs.Series}, {ours.Whole, theirs.Whole}} {
			row := &rows[i]
			if pair[0].Checksum != pair[1].Checksum {
				return fmt.Errorf("%s, %s: the values differ from xarray's", w.Name, row.name)
			}
			if round == 0 {
				row.ours, row.theirs = math.Inf(1), math.Inf(1)
			}
			row.ours, row.theirs = min(row.ours, pair[0].Seconds), min(row.theirs, pair[1].Seconds)
		}
	}
	for _, row := range rows {
		scale, ratio := 1000/float64(row.reads), row.theirs/row.ours
		fmt.Printf("| %s | %s | %.3f | %.3f | %.1f |\n", w.Name, row.name, row.theirs*scale, row.ours*scale, ratio)
		if ratio < row.leastRatio {
			err = errors.Join(err, fmt.Errorf("%s, %s: the ratio is under %g", w.Name, row.name, row.leastRatio))
		}
	}
	return err
}

func measure[T float32 | float64](ctx context.Context, w workload) (t timings, err error) {
	st, err := blobstore.Open(ctx, w.Path)
	if err != nil {
		return t, err
	}
	defer st.Close()
	cache := group.WithArrayOptions(array.WithCache(array.NewCache(cacheBytes)))
	var errs [3]error
	t.Series, errs[0] = timeRead(ctx, st, w, readSeries[T], cache)
	t.uncached, errs[1] = timeRead(ctx, st, w, readSeries[T])
	t.Whole, errs[2] = timeRead(ctx, st, w, readWhole[T])
	return t, errors.Join(errs[:]...)
}

// A reader returns the values of each read of a workload.
type reader[T float32 | float64] func(context.Context, *cf.Variable, workload) ([][]T, error)

func readWhole[T float32 | float64](ctx context.Context, v *cf.Variable, _ workload) ([][]T, error) {
	values, err := cf.Read[T](ctx, v)
	return [][]T{values.Data}, err
}

func readSeries[T float32 | float64](ctx context.Context, v *cf.Variable, w workload) (all [][]T, err error) {
	for _, q := range w.Queries {
		values, err := cf.Read[T](ctx, v, cf.Nearest("lat", q.Lat), cf.Nearest("lon", q.Lon), cf.Between("time", q.From, q.To))
		if err != nil {
			return nil, err
		}
		if _, err := cf.ReadCoordinate[cf.Date](ctx, values.Variable, "time"); err != nil {
			return nil, err
		}
		all = append(all, values.Data)
	}
	return all, nil
}

func timeRead[T float32 | float64](ctx context.Context, st *blobstore.Store, w workload, read reader[T], opts ...group.Option) (timing, error) {
	t := timing{Seconds: math.Inf(1)}
	ds, err := cf.Open(ctx, st, "", opts...)
	if err != nil {
		return t, err
	}
	v, err := ds.Variable(w.Variable)
	if err != nil {
		return t, err
	}
	results, err := read(ctx, v, w)
	for _, values := range results {
		wide := make([]float64, len(values))
		for i, x := range values {
			wide[i] = float64(x)
		}
		t.Checksum = crc32.Update(t.Checksum, crc32.IEEETable, unsafecast.Bytes(wide))
	}
	for i := 0; i < repeats && err == nil; i++ {
		start := time.Now()
		_, err = read(ctx, v, w)
		t.Seconds = min(t.Seconds, time.Since(start).Seconds())
	}
	return t, err
}

func askPeer[T []workload | timings](ctx context.Context, args ...string) (answer T, err error) {
	cmd := exec.CommandContext(ctx, os.Getenv("GOZARR_ZARR_PYTHON"), append([]string{"-c", peerScript}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return answer, fmt.Errorf("xarray: %w", err)
	}
	err = json.Unmarshal(out, &answer)
	return answer, err
}
