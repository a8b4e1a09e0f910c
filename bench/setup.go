package main

import (
	"cmp"
	"encoding/json"
	"log"
	"os"
	"path/filepath"

	"github.com/gozarr/gozarr/bench/internal/workload"
)

// setUp installs the peers, unless the environment names them, and builds the worker.
func (b *bench) setUp() {
	var err error
	b.dir, err = filepath.Abs(b.dir)
	check(err)
	b.data, err = filepath.Abs(cmp.Or(b.data, filepath.Join(b.dir, "data")))
	check(err)
	check(os.MkdirAll(b.dir, 0o777))
	check(os.MkdirAll(b.data, 0o777))

	b.zarr, b.tensorstore = os.Getenv("GOZARR_ZARR_PYTHON"), os.Getenv("GOZARR_TENSORSTORE_PYTHON")
	if b.zarr == "" || b.tensorstore == "" {
		log.Print("installing the peers")
		output(nil, "bench/install-peers", b.dir)
		b.zarr = cmp.Or(b.zarr, filepath.Join(b.dir, "zarr/bin/python"))
		b.tensorstore = cmp.Or(b.tensorstore, filepath.Join(b.dir, "tensorstore/bin/python"))
	}
	log.Print("building")
	output(nil, "go", "build", "-o", b.worker(), "./bench/worker")
}

func (b *bench) worker() string { return filepath.Join(b.dir, "worker") }

// workloads lists a suite, after making its stores if this is its first use.
func (b *bench) workloads(suite string) (all []workload.Workload) {
	list := filepath.Join(b.data, suite+".json")
	if _, err := os.Stat(list); err != nil {
		log.Print("making the data of the suite ", suite)
		root := filepath.Join(b.data, "packages")
		if suite != "synthetic" && suite != "extra" {
			output(nil, "bench/fetch-data", root)
		}
		output(nil, b.zarr, "bench/workloads.py", suite, b.data, root)
	}
	text, err := os.ReadFile(list)
	check(err)
	check(json.Unmarshal(text, &all))
	return all
}
