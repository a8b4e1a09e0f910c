package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"os"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/dtype"
)

// mostGrowth is how much longer one change may take in ten times as many chunks.
const mostGrowth = 1.5

// An emptyPlace returns an address at which nothing is stored, and a function that removes it.
type emptyPlace func() (address string, remove func(), err error)

func (b *bench) emptyFolder() (string, func(), error) {
	dir, err := os.MkdirTemp(b.dir, "")
	return dir, func() { _ = os.RemoveAll(dir) }, err
}

func emptyBucket() (string, func(), error) {
	backend := s3mem.New()
	server := httptest.NewUnstartedServer(gofakes3.New(backend).Server())
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // It complains of each hedged read that is cancelled.
	server.Start()
	return s3URL(server.URL, "data"), server.Close, backend.CreateBucket(bucket)
}

// writeLarge writes an array as plain Zarr, and into a new repository with its commit.
func writeLarge(ctx context.Context, b *bench) error {
	const turns = 3
	fields, err := b.largeFields(ctx)
	if err != nil {
		return err
	}
	fmt.Println("| Large write | Store | Plain Zarr, s | Icechunk, s | Icechunk ÷ plain |\n|---|---|--:|--:|--:|")
	for _, f := range fields {
		for _, place := range []struct {
			name  string
			empty emptyPlace
		}{{"Disk", b.emptyFolder}, {"S3", emptyBucket}} {
			best, err := race(turns, f.writer(ctx, place.empty, writePlain, ""), f.writer(ctx, place.empty, writeRepository, mainBranch))
			if err != nil {
				return err
			}
			b.printAgainstPlain(f.Name, place.name, best[0], best[1])
		}
	}
	return nil
}

// writer writes the field, and then reads it back from the same address with an adapter.
func (f field) writer(ctx context.Context, empty emptyPlace, write writer, adapter string) side {
	return func() (float64, error) {
		address, remove, err := empty()
		defer remove()
		if err != nil {
			return 0, err
		}
		seconds, err := timed(func() error {
			return withStore(ctx, address, func(st *blobstore.Store) error { return write(ctx, f, st) })
		})
		if err == nil {
			_, err = f.reader(ctx, address+adapter)()
		}
		return seconds, err
	}
}

// changeOne commits one chunk of an array, in repositories of two sizes.
func changeOne(ctx context.Context, b *bench) error {
	const turns, across, chunkLength = 20, 1000, 16
	var sides []side
	var fields []field
	moved := make([]blobstore.Stats, 2) // by the last commit
	for i, rows := range []int{100, 1000} {
		f := field{Stem: b.path(fmt.Sprint(rows)), Shape: []int{rows, across * chunkLength}, Chunks: []int{1, chunkLength}}
		f.values = dtype.NewBuffer(dtype.Uint8, f.Shape)
		random := rand.NewChaCha8([32]byte{byte(i)})
		_, _ = random.Read(f.values.Bytes)
		if err := withStore(ctx, f.Stem, func(st *blobstore.Store) error { return writeRepository(ctx, f, st) }); err != nil {
			return err
		}
		fields, sides = append(fields, f), append(sides, func() (float64, error) {
			number := rand.New(random).IntN(rows * across)
			chunk, from := f.values.Bytes[number*chunkLength:][:chunkLength], number%across*chunkLength
			_, _ = random.Read(chunk)
			return timed(func() error {
				return withStore(ctx, f.Stem, func(st *blobstore.Store) error {
					defer func() { moved[i] = st.Stats() }()
					return commitValues(ctx, st, chunk, array.At(number/across), array.Range(from, from+chunkLength))
				})
			})
		})
	}
	best, err := race(turns, sides...)
	if err != nil {
		return err
	}
	fmt.Println("| One chunk changed, of | ms | Ratio | Requests | KiB written |\n|--:|--:|--:|--:|--:|")
	for i, f := range fields {
		if _, err := f.reader(ctx, f.Stem+mainBranch)(); err != nil {
			return err
		}
		fmt.Printf("| %d | %.1f | %.2f | %d | %d |\n", f.Shape[0]*across, 1000*best[i], best[i]/best[0], moved[i].Requests, moved[i].BytesWritten>>10)
	}
	b.expect(best[1]/best[0] <= mostGrowth, "a change to ten times the chunks takes over %g times as long", mostGrowth)
	return nil
}

func commitValues(ctx context.Context, st *blobstore.Store, values []uint8, sel ...array.Selector) error {
	repo, err := icechunk.Open(ctx, st)
	if err != nil {
		return err
	}
	return commit(ctx, repo, func(session *blobstore.Store) error {
		a, err := array.Open(ctx, session, "v")
		if err != nil {
			return err
		}
		return array.Write(ctx, a, values, sel...)
	})
}
