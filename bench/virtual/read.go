package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/gozarr/gozarr/blobstore"
	_ "github.com/gozarr/gozarr/blobstore/kerchunk"
)

const (
	mostOverPlain   = 1.2 // a repository's time, as a multiple of plain Zarr's
	leastOverPython = 2

	mainBranch = "|icechunk:"
)

// readNative reads the same encoded chunks from a repository and from plain Zarr.
func readNative(ctx context.Context, b *bench) error {
	fields, err := b.largeFields(ctx)
	if err != nil {
		return err
	}
	fields = append(fields, inSmallTiles(fields[0]))
	fmt.Println("| Whole array | Store | Plain Zarr, s | Icechunk, s | Icechunk ÷ plain |\n|---|---|--:|--:|--:|")
	for _, f := range fields {
		plain, repo := f.Stem+".zarr", f.Stem+".repo"
		if err := errors.Join(
			withStore(ctx, b.path(plain), func(st *blobstore.Store) error { return writePlain(ctx, f, st) }),
			withStore(ctx, b.path(repo), func(st *blobstore.Store) error { return writeRepository(ctx, f, st) }),
		); err != nil {
			return err
		}
		for _, place := range []struct {
			name    string
			address func(string) string
		}{
			{"Disk", b.path}, {"HTTP", b.server.url}, {"S3", func(name string) string { return s3URL(b.server.URL, name) }},
		} {
			best, err := race(rounds, f.reader(ctx, place.address(plain)), f.reader(ctx, place.address(repo)+mainBranch))
			if err != nil {
				return err
			}
			b.printAgainstPlain(f.Name, place.name, best[0], best[1])
		}
	}
	return nil
}

// inSmallTiles returns the first rows of a repeated map in chunks of 4 KiB. The smaller the chunks,
// the more the search for their references shows.
func inSmallTiles(f field) field {
	const rows, side = 768, 32
	f.Name, f.Stem = f.Name+" in small tiles", f.Stem+"-small"
	f.Shape, f.Chunks = []int{rows, f.Shape[len(f.Shape)-1]}, []int{side, side}
	f.values.Shape, f.values.Bytes = f.Shape, f.values.Bytes[:4*rows*f.Shape[1]]
	return f
}

func (b *bench) printAgainstPlain(field, place string, plain, repo float64) {
	fmt.Printf("| %s | %s | %.3f | %.3f | %.2f |\n", field, place, plain, repo, repo/plain)
	b.expect(repo/plain <= mostOverPlain, "%s, %s: a repository takes over %g times as long as plain Zarr", field, place, mostOverPlain)
}

// readNetCDF reads NetCDF4 files through the sets that kerchunk makes of them.
func readNetCDF(ctx context.Context, b *bench) error {
	const turns = 2 // Python starts slowly, so each of its turns has several passes.
	fields, err := b.fields(ctx, b.server.url(""))
	if err != nil {
		return err
	}
	fmt.Println("| NetCDF4 | Store | zarr-python, ms | gozarr, ms | Ratio |\n|---|---|--:|--:|--:|")
	for _, f := range fields {
		for _, place := range [][2]string{{"Disk", b.path(f.Stem + ".disk.json")}, {"HTTP", b.server.url(f.Stem + ".http.json")}} {
			name, set := place[0], place[1]
			theirs := func() (float64, error) {
				return askPython[float64](ctx, "time", set, b.path(f.Stem+".raw"), strconv.Itoa(rounds))
			}
			ours := func() (float64, error) {
				best, err := race(rounds, f.reader(ctx, set))
				if err != nil {
					return 0, err
				}
				return best[0], nil
			}
			best, err := race(turns, theirs, ours)
			if err != nil {
				return err
			}
			fmt.Printf("| %s | %s | %.1f | %.1f | %.1f |\n", f.Name, name, 1000*best[0], 1000*best[1], best[0]/best[1])
			b.expect(best[0]/best[1] >= leastOverPython, "%s, %s: under %d times zarr-python's speed", f.Name, name, leastOverPython)
		}
	}
	return nil
}
