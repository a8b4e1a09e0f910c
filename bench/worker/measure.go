package main

import (
	"hash/crc32"
	"os"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/bench/internal/workload"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

func measure[T any](j job) workload.Result {
	readAll := func(use func([]T)) {
		st, a := open(j.source, false)
		defer st.Close()
		for _, sel := range j.selections {
			use(must(array.Read[T](ctx, a, sel...)).Data)
		}
	}
	if !j.Writes() {
		result := best(turns, func() {}, func() { readAll(func([]T) {}) })
		readAll(func(values []T) { result.Checksum = checksum(result.Checksum, values) })
		return result
	}

	source, a := open(j.source, false)
	defer source.Close()
	values := must(array.Read[T](ctx, a)).Data
	result := best(turns, func() {
		check(os.RemoveAll(j.target))
		st := must(blobstore.Open(ctx, j.target))
		defer st.Close()
		must(array.CreateFromMetadata(ctx, st, "", a.Metadata()))
	}, func() {
		st, target := open(j.target, j.Kind == "sync")
		defer st.Close()
		check(array.Write(ctx, target, values))
	})
	result.Checksum = checksum(0, values)
	return result
}

func checksum[T any](crc uint32, values []T) uint32 {
	texts, ok := any(values).([]string)
	if !ok {
		return crc32.Update(crc, crc32.IEEETable, unsafecast.Bytes(values))
	}
	for _, text := range texts {
		crc = crc32.Update(crc, crc32.IEEETable, []byte(text+"\n"))
	}
	return crc
}
