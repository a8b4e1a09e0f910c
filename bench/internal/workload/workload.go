// Package workload lists what the benchmark runs, and what a run reports.
package workload

import "strings"

// A Workload is named "kind:array", with "s3/" before an array that is read from the
// delayed S3 server.
type Workload struct {
	Name string
	// Floor is the least acceptable ratio of the fastest peer's time to ours. The
	// workloads that have one make up the geometric mean.
	Floor float64
}

// All is every workload, in the order of the report.
var All = []Workload{
	{"all:cube-raw", 2},
	{"all:cube-zstd", 2},
	{"all:cube-shard", 1.5},
	{"all:field-blosc", 1.2},
	{"all:field-bitshuffle", 1.1},
	{"all:field-gzip", 1},
	{"all:tiles", 1.3},
	{"windows:cube-shard", 1.1},
	{"series:field-blosc", 1.3},
	{"batches:vectors-zstd", 1.1},
	{"batches:vectors-raw", 15},
	{"row:vectors-zstd", 3},
	{"write:cube-zstd", 1.1},
	{"write:cube-shard", 1.3},
	{"write:field-blosc", 1},
	{"write:tiles", 1.3},

	{"all:strings", 0},
	{"write:strings", 0},
	{"all:field-default", 0},
	{"write:field-default", 0},
	{"sync:field-default", 0},
	{"sync:cube-shard", 0},
	{"all:s3/field-default", 0},
	{"all:s3/cube-shard", 0},
	{"batches:s3/vectors-zstd", 0},
}

// Split returns the workload's kind and array, and whether the array is on the S3 server.
func (w Workload) Split() (kind, array string, remote bool) {
	kind, array, _ = strings.Cut(w.Name, ":")
	array, remote = strings.CutPrefix(array, "s3/")
	return kind, array, remote
}

// Writes reports whether a kind of workload writes. "sync" is "write" with syncing on.
func Writes(kind string) bool { return kind == "write" || kind == "sync" }

// A Result is what one program prints, as JSON, for one workload.
type Result struct {
	Seconds   float64   // the best pass
	Passes    []float64 // all, in order; gozarr only
	PeakBytes int64
	Checksum  uint32 // CRC-32 of all the values read, or of those to be written
}
