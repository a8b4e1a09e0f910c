// Command bench times gozarr against TensorStore and zarr-python, on Linux. Run it from
// the repository's root, on an otherwise idle machine:
//
//	go run ./bench
//
// It installs the peers and makes the data on first use. Every program runs in a process
// of its own, and must give the same values. They take turns, a pass at a time, so that a
// slow spell of the machine falls on all alike.
package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gozarr/gozarr/bench/internal/workload"
)

// The programs that are run. The limit is the bare decompressor plus one copy.
const (
	ours        = "gozarr"
	pureGo      = "no cgo"
	limit       = "limit"
	tensorStore = "tensorstore"
	zarrPython  = "zarr"
	zarrFused   = "zarr-fused"
)

type bench struct {
	dir, data         string
	repeats           int
	brief             bool
	cores             []string // the two on which the gain of a second core is measured
	zarr, tensorstore string   // interpreters
}

// A row is one workload's results, by program.
type row struct {
	workload.Workload
	results  map[string]workload.Result
	coreGain map[string]float64 // of two cores over one
	stored   map[string]int64   // bytes written
	requests map[string]int64   // for one pass
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.dir, "dir", ".cache/bench", "folder for the peers, the data (2 GiB) and scratch files")
	flag.IntVar(&b.repeats, "repeats", 5, "passes, of which the best counts")
	flag.BoolVar(&b.brief, "brief", false, "leave out the limit, the build without cgo and the gain of a second core")
	cores := flag.String("cores", "0,1", "two processors that share no core, for the gain of two over one")
	only := flag.String("run", "", "only the workloads that match this regular expression; the scaling probes are named scaling")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	check(err)
	if b.cores = strings.Split(*cores, ","); len(b.cores) != 2 {
		log.Fatalf("-cores is %q, want two numbers such as 0,1", *cores)
	}

	b.setUp()
	var rows []row
	for _, w := range workload.All {
		if wanted.MatchString(w.Name) {
			log.Print(w.Name)
			rows = append(rows, b.measure(w))
		}
	}
	report(rows)
	if wanted.MatchString("scaling") {
		b.reportScaling()
	}
}

func (b *bench) setUp() {
	var err error
	b.dir, err = filepath.Abs(b.dir)
	check(err)
	b.data = filepath.Join(b.dir, "data")
	check(os.MkdirAll(b.data, 0o777))

	b.zarr, b.tensorstore = os.Getenv("GOZARR_ZARR_PYTHON"), os.Getenv("GOZARR_TENSORSTORE_PYTHON")
	if b.zarr == "" || b.tensorstore == "" {
		log.Print("installing the peers")
		output(nil, "bench/install-peers", b.dir)
		b.zarr = cmp.Or(b.zarr, filepath.Join(b.dir, "zarr/bin/python"))
		b.tensorstore = cmp.Or(b.tensorstore, filepath.Join(b.dir, "tensorstore/bin/python"))
	}
	log.Print("building")
	output([]string{"CGO_ENABLED=1"}, "go", "build", "-o", b.worker(), "./bench/worker")
	if !b.brief {
		output([]string{"CGO_ENABLED=0"}, "go", "build", "-o", b.worker()+"-nocgo", "./bench/worker")
	}
	if _, err := os.Stat(filepath.Join(b.data, "picks.json")); err != nil {
		log.Print("making the data")
		output(nil, b.zarr, "bench/peers.py", "make", b.data)
	}
	output(nil, b.worker(), "default-layout", filepath.Join(b.data, "field-blosc"), filepath.Join(b.data, "field-default"))
}

func (b *bench) worker() string { return filepath.Join(b.dir, "worker") }

// programs returns who can run a workload. Of the peers only TensorStore syncs, and it has no strings.
func (b *bench) programs(w workload.Workload) []string {
	kind, array, remote := w.Split()
	if remote || kind == "sync" {
		return []string{ours, tensorStore}
	}
	programs := []string{ours, zarrPython, zarrFused}
	if array != "strings" {
		programs = append(programs, tensorStore)
	}
	if !b.brief {
		programs = append(programs, pureGo, limit)
	}
	return programs
}

func run(env []string, command ...string) (result workload.Result) {
	check(json.Unmarshal(output(env, command...), &result))
	return result
}

func output(env []string, command ...string) []byte {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		check(fmt.Errorf("%v: %w", command, err))
	}
	return out
}

// eachFile visits the files under a folder, by their path relative to it.
func eachFile(dir string, visit func(path string, size int64)) {
	check(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			visit(path, info.Size())
		}
		return err
	}))
}

func folderSize(dir string) (total int64) {
	eachFile(dir, func(_ string, size int64) { total += size })
	return total
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
