// Copy times re-encoding copies against TensorStore's, or measures the memory of large writes.
//
//	GOZARR_TENSORSTORE_PYTHON=/path/to/python go run ./bench/copy
//	go run ./bench/copy -memory
//
// Both sides copy the same array on local disk to the same metadata, from a warm page cache,
// opening included and syncing off. It fails if a copy's values differ or a target is missed.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/rechunk"
)

// The two sides take turns, so that a slow spell of the machine falls on both. In each
// round, each copies twice.
const rounds = 3

//go:embed peer.py
var peerScript string

var source = array.Spec{Shape: []int{256, 512, 512}, Chunks: []int{16, 128, 128}, Compression: "blosc"}

var copies = []struct {
	name string
	spec rechunk.Spec
}{
	{"blosc to zstd", rechunk.Spec{Compression: "zstd"}},
	{"to shards, zstd", rechunk.Spec{Compression: "zstd", Chunks: lengths(32, 32, 32), Shards: lengths(64, 256, 256)}},
	{"to series, blosc", rechunk.Spec{Chunks: lengths(256, 32, 32)}},
}

func lengths(n ...int) rechunk.Lengths { return rechunk.Lengths{ByPosition: n} }

func main() {
	memory := flag.Bool("memory", false, "report the peak memory of two copies and of a row writer; needs 12 GiB of disk")
	frames := flag.String("frames", "", "only write frames to a new array in this folder, as -memory has another process do")
	flag.Parse()
	log.SetFlags(0)
	if *frames != "" {
		if err := writeFrames(context.Background(), *frames); err != nil {
			log.Fatal(err)
		}
		return
	}
	dir, err := os.MkdirTemp("", "gozarr-copy-")
	if err != nil {
		log.Fatal(err)
	}
	run := compareSpeed
	if *memory {
		run = measureMemory
	}
	if err := errors.Join(run(context.Background(), dir), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func compareSpeed(ctx context.Context, dir string) (failure error) {
	python := os.Getenv("GOZARR_TENSORSTORE_PYTHON")
	if python == "" {
		return errors.New("set GOZARR_TENSORSTORE_PYTHON to a Python interpreter that has TensorStore")
	}
	src, ours, theirs := filepath.Join(dir, "source"), filepath.Join(dir, "ours"), filepath.Join(dir, "theirs")
	if err := writeField(ctx, src, source); err != nil {
		return err
	}
	fmt.Printf("%-18s %12s %8s %6s\n", "256 MiB", "TensorStore", "gozarr", "ratio")
	for _, c := range copies {
		best, peer := math.Inf(1), math.Inf(1)
		for range rounds {
			own, err := timeCopy(ctx, src, ours, c.spec)
			if err != nil {
				return err
			}
			other, err := timePeer(ctx, python, src, filepath.Join(ours, "zarr.json"), theirs)
			if err != nil {
				return err
			}
			best, peer = min(best, own), min(peer, other)
		}
		if err := errors.Join(checkField(ctx, ours), checkField(ctx, theirs)); err != nil {
			return err
		}
		fmt.Printf("%-18s %10.3f s %6.3f s %6.2f\n", c.name, peer, best, peer/best)
		if best > peer {
			failure = errors.Join(failure, fmt.Errorf("%s is slower than TensorStore", c.name))
		}
	}
	return failure
}

func timeCopy(ctx context.Context, from, to string, spec rechunk.Spec) (best float64, err error) {
	best = math.Inf(1)
	for range 2 {
		if err := os.RemoveAll(to); err != nil {
			return 0, err
		}
		start := time.Now()
		if err := copyFolder(ctx, from, to, spec); err != nil {
			return 0, err
		}
		best = min(best, time.Since(start).Seconds())
	}
	return best, nil
}

func timePeer(ctx context.Context, python, from, document, to string) (float64, error) {
	cmd := exec.CommandContext(ctx, python, "-c", peerScript, from, document, to)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return 0, fmt.Errorf("TensorStore: %w", err)
	}
	return strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
}

func copyFolder(ctx context.Context, from, to string, spec rechunk.Spec) error {
	src, err := blobstore.Open(ctx, from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := blobstore.Open(ctx, to, blobstore.WithoutSync())
	if err != nil {
		return err
	}
	return errors.Join(rechunk.Copy(ctx, src, dst, spec), dst.Close())
}
