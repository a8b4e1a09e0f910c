package main

import (
	"encoding/json"
	"hash/crc32"
	"os"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/bench/internal/workload"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

func selections(kind, picksFile string) (all [][]array.Selector) {
	var picks struct {
		Windows, Series, Batches [][]int
		Row                      []int
	}
	check(json.Unmarshal(must(os.ReadFile(picksFile)), &picks))
	switch kind {
	case "windows":
		for _, corner := range picks.Windows {
			all = append(all, array.Region{Start: corner, Shape: []int{64, 64, 64}}.Selectors())
		}
	case "series":
		for _, point := range picks.Series {
			all = append(all, []array.Selector{array.All(), array.At(point[0]), array.At(point[1])})
		}
	case "batches":
		for _, rows := range picks.Batches {
			all = append(all, []array.Selector{array.Indices(rows...)})
		}
	case "row":
		for _, row := range picks.Row {
			all = append(all, []array.Selector{array.At(row)})
		}
	default:
		all = append(all, nil)
	}
	return all
}

func measure[T any](j job) workload.Result {
	readAll := func(use func([]T)) {
		st, a := open(j.source, false)
		defer st.Close()
		for _, sel := range j.selections {
			use(must(array.Read[T](ctx, a, sel...)).Data)
		}
	}
	if !workload.Writes(j.kind) {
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
		st, target := open(j.target, j.kind == "sync")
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

// copyToDefaultLayout stores an array again as Create lays it out when told nothing.
func copyToDefaultLayout(source, target string) {
	from, a := open(source, false)
	defer from.Close()
	to := must(blobstore.Open(ctx, target))
	defer to.Close()
	b := must(array.Create(ctx, to, "", array.Spec{Shape: a.Shape(), Type: a.Type()}, array.WithOverwrite()))
	check(b.WriteBuffer(ctx, must(a.ReadBuffer(ctx))))
}
