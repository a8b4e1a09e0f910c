package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
)

// A field is measured values as float32, which every store has as the array "v".
type field struct {
	Name   string `json:"name"`
	Stem   string `json:"stem"` // of its files
	Shape  []int  `json:"shape"`
	Chunks []int  `json:"chunks"`

	values dtype.Buffer
}

func (b *bench) fields(ctx context.Context, more ...string) ([]field, error) {
	fields, err := askPython[[]field](ctx, append([]string{"fields", b.dir, os.Getenv("GOZARR_MEASURED_DATA")}, more...)...)
	for i := 0; i < len(fields) && err == nil; i++ {
		f := &fields[i]
		f.values = dtype.Buffer{Type: dtype.Float32, Shape: f.Shape}
		f.values.Bytes, err = os.ReadFile(b.path(f.Stem + ".raw"))
	}
	return fields, err
}

// largeFields returns the fields, each repeated along a new first axis until it has 128 MiB.
func (b *bench) largeFields(ctx context.Context) ([]field, error) {
	fields, err := b.fields(ctx)
	if err != nil {
		return nil, err
	}
	for i := range fields {
		f := &fields[i]
		times := (128<<20)/len(f.values.Bytes) + 1
		f.Shape, f.Chunks = append([]int{times}, f.Shape...), append([]int{1}, f.Chunks...)
		f.values.Shape, f.values.Bytes = f.Shape, bytes.Repeat(f.values.Bytes, times)
	}
	return fields, nil
}

// A writer stores a field in an empty store.
type writer func(context.Context, field, *blobstore.Store) error

func writePlain(ctx context.Context, f field, st *blobstore.Store) error {
	if _, err := group.Create(ctx, st, "", group.Spec{}); err != nil {
		return err
	}
	a, err := array.Create(ctx, st, "v", array.Spec{Shape: f.Shape, Chunks: f.Chunks, Type: f.values.Type})
	if err != nil {
		return err
	}
	return a.WriteBuffer(ctx, f.values)
}

func writeRepository(ctx context.Context, f field, st *blobstore.Store) error {
	repo, err := icechunk.Create(ctx, st)
	if err != nil {
		return err
	}
	return commit(ctx, repo, func(session *blobstore.Store) error { return writePlain(ctx, f, session) })
}

func commit(ctx context.Context, repo *icechunk.Repository, change func(*blobstore.Store) error) error {
	session, err := repo.Session(ctx, "main")
	if err != nil {
		return err
	}
	if err := change(session.Store()); err != nil {
		return errors.Join(err, session.Discard())
	}
	_, err = session.Commit(ctx, "a change")
	return err
}

// withStore opens an address for one use.
func withStore(ctx context.Context, address string, use func(*blobstore.Store) error) error {
	st, err := blobstore.Open(ctx, address, s3Credentials)
	if err != nil {
		return err
	}
	return errors.Join(use(st), st.Close())
}

// reader opens an address afresh and reads all of the field, so no manifest or set is cached.
func (f field) reader(ctx context.Context, address string) side {
	return func() (float64, error) {
		var got dtype.Buffer
		seconds, err := timed(func() error {
			return withStore(ctx, address, func(st *blobstore.Store) error {
				a, err := array.Open(ctx, st, "v")
				if err == nil {
					got, err = a.ReadBuffer(ctx)
				}
				return err
			})
		})
		if err == nil && !bytes.Equal(got.Bytes, f.values.Bytes) {
			err = fmt.Errorf("the values at %s differ from the input", address)
		}
		return seconds, err
	}
}
